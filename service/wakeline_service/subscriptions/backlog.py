"""The entries that a subscription wants and has yet to pass."""

from collections.abc import Set
from dataclasses import dataclass

from wakeline_schemas.subscriptions.model import Subscription
from wakeline_service.subscriptions.matching import Matcher
from wakeline_store.changes.blocks import Entry
from wakeline_store.changes.log import ChangeLog, OffsetRange
from wakeline_store.graph.generations import Generations

_BATCH = 500


@dataclass(frozen=True)
class Backlog:
    changes: ChangeLog
    generations: Generations
    subscription: Subscription
    current: int
    latest: int

    async def everything(self, limit: int, skip: int) -> list[Entry]:
        """Whatever the filters say, the newest first."""
        return await self.changes.find(
            OffsetRange(self.current, self.latest - skip), limit, newest_first=True
        )

    async def relevant(
        self, limit: int = 0, skip: int = 0, without: Set[int] = frozenset()
    ) -> tuple[int, list[Entry]]:
        """How many pass the filters, and a window of those, the newest first."""
        changes, resource = self.changes, self.subscription.resource
        offsets = OffsetRange(
            self.current, self.latest, None if resource == "all" else {"entityType": resource}
        )
        matcher, count, total = Matcher(self.generations, self.subscription), 0, None
        if not self.subscription.rules:  # MongoDB can count these, so reading ends with the window
            left_out = await changes.at(
                {offset for offset in without if self.current < offset <= self.latest}
            )
            total = await changes.count(offsets) - len(await matcher.select(list(left_out.values())))
        window: list[Entry] = []
        while (total is None or (len(window) < limit and skip < total)) and (
            batch := await changes.find(offsets, _BATCH, newest_first=True)
        ):
            wanted = [entry for entry in await matcher.select(batch) if entry.offset not in without]
            window += wanted[max(skip - count, 0) : max(skip + limit - count, 0)]
            count, offsets = count + len(wanted), offsets._replace(up_to=batch[-1].offset - 1)
        return count if total is None else total, window
