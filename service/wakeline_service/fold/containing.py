"""Finds the job whose work makes a fold fail, and sets that work aside so that all other work goes on."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import structlog

from wakeline_schemas.ids import Key, public_id
from wakeline_service.fold.folder import Choice, Folder, WorkError
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.lock import FoldLock
from wakeline_store.mongo.connection import Session

log = structlog.get_logger()

_SMALLER_SHARES = (1 / 8, 1 / 64)


@dataclass
class Containment:
    folder: Folder
    lock: FoldLock
    generation: Generation
    share: float
    _entry_ids: list[Any] = field(default_factory=list)
    _jobs: dict[Key, Key] = field(default_factory=dict)  # by structure

    async def run(self, error: WorkError) -> None:
        """Afterwards `share` is one at which the work got through."""
        entries = await self.generation.outbox.oldest(None, self.share)
        self._entry_ids = list(entries)
        occurrences = [each for entry in entries.values() for each in entry.occurrences]
        self._jobs = await self.generation.structures.main_assets({each.structure for each in occurrences})
        jobs = {self._jobs.get(each.structure, b"") for each in occurrences}
        for entry in entries.values():
            jobs.update((task.job for task in entry.tasks), [b""] if entry.rejections else [])
        # A job that has work set aside already is the likely one.
        suspects = jobs & await self.generation.set_aside.jobs()
        if suspects and len(jobs) > 1:
            await self._fold_apart([sorted(jobs - suspects), *([job] for job in suspects)])
        elif jobs:
            await self._narrow(sorted(jobs), error)

    async def _fold_apart(self, groups: list[list[Key]]) -> None:
        for jobs in filter(None, groups):
            if error := await self._try(jobs, self.share, most_entries=None):
                await self._narrow(jobs, error)

    async def _narrow(self, jobs: list[Key], error: WorkError) -> None:
        if len(jobs) > 1:
            await self._fold_apart([jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]])
            return
        for share in _SMALLER_SHARES:
            if (failure := await self._try(jobs, share, most_entries=1)) is None:
                self.share = min(self.share, share)
                return
            error = failure
        async with self.lock.transaction() as transaction:
            session = await transaction.session()
            own, rest = await self._choose(jobs, None, session)
            await self.generation.set_aside.add(jobs[0], list(own.values()), str(error), session)
            await self.generation.outbox.replace(rest, session)
        log.error(
            "a job's work is set aside",
            job=public_id("asset", jobs[0]) if jobs[0] else None,
            reason=str(error),
        )

    async def _try(self, jobs: list[Key], share: float, most_entries: int | None) -> WorkError | None:
        try:
            await self.folder.fold(
                self.lock, self.generation, share, partial(self._choose, jobs, most_entries)
            )
        except WorkError as error:
            log.warning("a fold failed, and is tried in parts", jobs=len(jobs), reason=str(error))
            return error
        return None

    async def _choose(self, jobs: list[Key], most_entries: int | None, session: Session) -> Choice:
        entries, wanted = await self.generation.outbox.with_ids(self._entry_ids, session), set(jobs)
        parts = [(key, *entry.split(wanted.__contains__, self._jobs)) for key, entry in entries.items()]
        parts = [(key, own, rest) for key, own, rest in parts if own][:most_entries]
        return {key: own for key, own, _ in parts}, {key: rest for key, _, rest in parts}
