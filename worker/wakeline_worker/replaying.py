"""The loop that runs replays: note a batch in the job, run it like any other, count it."""

import asyncio
import time
import traceback
from dataclasses import dataclass

import structlog

from wakeline_schemas.confinement import Patterns
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.ids import Key, public_id
from wakeline_schemas.patches import PatchDoesNotApplyError, patched
from wakeline_service.ingest.ingestor import Ingestor, Message
from wakeline_store.events.failures import Outcome
from wakeline_store.events.replays import BATCH_BYTES, Replay
from wakeline_store.events.rows import Arrival, Correction, StoredEvent
from wakeline_store.events.superseding import gets_further
from wakeline_store.mongo.connection import is_passing
from wakeline_store.store import Store
from wakeline_worker.fold_loop import FoldLoop
from wakeline_worker.waiting import pause

log = structlog.get_logger()

_IDLE_SECONDS = 0.25
_LEASE_SECONDS = 5
# Jobs share a few leases, so that finished ones leave none behind.
_LEASES = 16
# Jobs share the time, so that one event need not wait for a million.
_SLICE_SECONDS = 2
# Beside live ingest, a replay rests this many times as long as it works.
_REST_FACTOR = 2
_LONGEST_REST_SECONDS = 2
_ERASED = ("ERASED", "The corrected event is one that was erased, and it stays erased.")


@dataclass
class ReplayLoop:
    store: Store
    ingestor: Ingestor
    fold_loop: FoldLoop

    async def run(self, stopping: asyncio.Event) -> None:
        await self.ingestor.retry.until_stored(self.store.failures.supersede_earlier_corrections)
        while not stopping.is_set():
            if not await self.ingestor.retry.until_stored(lambda: self._advance_all(stopping)):
                await pause(stopping, _IDLE_SECONDS)

    async def _advance_all(self, stopping: asyncio.Event) -> bool:
        has_worked = False
        for key in await self.store.replays.unfinished():
            if stopping.is_set():
                break
            async with self.store.leases.hold(f"replay-{key[0] % _LEASES}", _LEASE_SECONDS) as lease:
                deadline = time.monotonic() + _SLICE_SECONDS
                while lease and not lease.is_lost and not stopping.is_set() and time.monotonic() < deadline:
                    has_worked = True
                    replay = await self.store.replays.get(key)
                    if replay is None or replay.is_finished:
                        break
                    await self._step_or_give_up(replay, stopping)
        return has_worked

    async def _step_or_give_up(self, replay: Replay, stopping: asyncio.Event) -> None:
        try:
            await self._step(replay, stopping)
        except Exception as error:
            if is_passing(error) or isinstance(error, WakelineError):
                raise
            # A stored job that ended the process would end every worker that resumed it.
            fault, trace = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
            log.error("replay stopped", replay_id=public_id("replay", replay.key), fault=fault, trace=trace)
            message = f"A fault in wakeline ({fault}) stopped this replay. The worker's log has the details."
            await self.store.replays.finish(replay, message)

    async def _step(self, replay: Replay, stopping: asyncio.Event) -> None:
        replays = self.store.replays
        if replay.state == "queued" and replay.cancelled_by is None:
            await replays.begin(replay)
        elif replay.state == "running" and replay.batch:
            started, writes = time.monotonic(), self.fold_loop.writes
            await replays.count_batch(replay, await self._run_batch(replay))
            is_ingesting, spent = self.fold_loop.writes > writes, time.monotonic() - started
            if not replay.dry_run:
                await self.fold_loop.after_write([], more_is_waiting=replay.matched > len(replay.batch))
            if is_ingesting and replay.event is None:
                await pause(stopping, min(_REST_FACTOR * spent, _LONGEST_REST_SECONDS))
        elif replay.cancelled_by is not None or not await replays.take_batch(
            replay, await self.store.generations.active()
        ):
            await replays.finish(replay)
            counts = {"processed": replay.processed, "failed": replay.failed, "dry_run": replay.dry_run}
            log.info("replay done", replay_id=public_id("replay", replay.key), **counts)

    async def _run_batch(self, replay: Replay) -> list[Outcome]:
        """An event that was erased or pruned meanwhile has no outcome."""
        correction = await self.store.replays.correction(replay)
        if correction is None and replay.kind != "plain":
            return []
        outcomes: list[Outcome] = []
        gathered: list[tuple[StoredEvent, bytes]] = []
        size = 0
        for event in await self.store.events.with_payloads(replay.batch):
            raw = correction or event.raw
            if replay.kind == "patch":
                await asyncio.sleep(0)
                try:
                    raw = patched(event.raw, raw)
                except PatchDoesNotApplyError as error:
                    outcomes.append(Outcome(event.key, obstacle=("PATCH_FAILED", str(error))))
                    continue
            gathered.append((event, raw))
            size += len(raw)
            if size >= BATCH_BYTES:  # a patch can make a batch far larger than it was
                outcomes += await self._run_events(replay, gathered)
                gathered, size = [], 0
        outcomes += await self._run_events(replay, gathered)
        if not replay.dry_run:
            await self.store.failures.record(outcomes, replay.key, replay.created_by)
        return outcomes

    async def _run_events(self, replay: Replay, raws: list[tuple[StoredEvent, bytes]]) -> list[Outcome]:
        """`raws` holds the bytes to run, each beside the event that they stand for."""
        if not raws:
            return []
        arrivals = await self.ingestor.parse(
            [Message(raw, None, replay.created_by, self._confinement(original)) for original, raw in raws]
        )
        statuses = await self.store.events.statuses([arrival.parsed.key for arrival in arrivals])
        failures = {arrival.parsed.key: arrival.parsed.failure for arrival in arrivals}
        pairs = [(original, arrival) for (original, _), arrival in zip(raws, arrivals, strict=True)]
        wanted = [(original, each) for original, each in pairs if _is_worth_writing(original, each, statuses)]
        if not replay.dry_run:
            for original, arrival in wanted:
                if arrival.parsed.key != original.key:
                    arrival.correction = Correction(original.key, replay.key)
            written = await self.ingestor.write([arrival for _, arrival in wanted])
            failures |= {each.parsed.key: each.parsed.failure for each in written}
        kept = statuses.keys() | {arrival.parsed.key for _, arrival in wanted}
        outcomes = []
        for original, arrival in pairs:
            key = arrival.parsed.key
            corrected, status, failure = (
                None if key == original.key else key,
                statuses.get(key),
                failures[key],
            )
            if failure and key not in kept:
                outcomes.append(Outcome(original.key, obstacle=(failure.code, failure.message)))
            elif status != "erased":
                outcomes.append(Outcome(original.key, corrected, None if status == "processed" else failure))
            elif corrected:
                outcomes.append(Outcome(original.key, corrected, obstacle=_ERASED))
        return outcomes

    def _confinement(self, event: StoredEvent) -> Patterns | None:
        """Today's setting for its topic, or else what held when it failed."""
        if event.status == "processed":
            return None
        return self.ingestor.confinement(event.origin, event.confined_to)


def _is_worth_writing(original: StoredEvent, arrival: Arrival, statuses: dict[Key, str]) -> bool:
    status, failure = statuses.get(arrival.parsed.key), arrival.parsed.failure
    if status is None and failure:
        # A mistaken correction would only be one more failure, and the next patch would make two events.
        return gets_further(original.failure, failure)
    # A status only rises, so stricter settings do not fail a processed event.
    return status != "erased" and not (status == "processed" and failure)
