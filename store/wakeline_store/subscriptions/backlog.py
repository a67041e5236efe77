"""The entries that a subscription wants and has yet to pass."""

from collections.abc import Set
from dataclasses import dataclass

from wakeline_schemas.subscriptions.model import Subscription
from wakeline_store.changes import Entry
from wakeline_store.connection import QUERY_TIMEOUT_MS, Document
from wakeline_store.store import Store
from wakeline_store.subscriptions.matching import Matcher

_BATCH = 500


@dataclass(frozen=True)
class Backlog:
    store: Store
    subscription: Subscription
    current: int
    latest: int

    async def everything(self, limit: int, skip: int) -> list[Entry]:
        """Whatever the filters say, the newest first."""
        return await self.store.changes.find(self._up_to(self.latest - skip), limit, newest_first=True)

    async def relevant(
        self, limit: int = 0, skip: int = 0, without: Set[int] = frozenset()
    ) -> tuple[int, list[Entry]]:
        """How many pass the filters, and a window of those, the newest first."""
        changes, resource = self.store.changes, self.subscription.resource
        of_resource: Document = {} if resource == "all" else {"entityType": resource}
        if not self.subscription.rules:
            match = of_resource | self._up_to(self.latest)
            match["_id"]["$nin"] = list(without)
            count = await changes.collection.count_documents(match, maxTimeMS=QUERY_TIMEOUT_MS)
            return count, await changes.find(match, limit, skip=skip, newest_first=True)
        matcher, count, highest = Matcher(self.store, self.subscription), 0, self.latest
        window: list[Entry] = []
        while batch := await changes.find(of_resource | self._up_to(highest), _BATCH, newest_first=True):
            wanted = [entry for entry in await matcher.select(batch) if entry.offset not in without]
            window += wanted[max(skip - count, 0) : max(skip + limit - count, 0)]
            count, highest = count + len(wanted), batch[-1].offset - 1
        return count, window

    def _up_to(self, highest: int) -> Document:
        return {"_id": {"$gt": self.current, "$lte": highest}}
