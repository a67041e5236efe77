"""Exact totals of all events, or of all processed ones, mostly without counting them."""

from pymongo.read_concern import ReadConcern

from wakeline_store.events.rows import STATUSES
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Database

_ALL_STATUSES = [*STATUSES, "erased"]
_TRIES = 3


class EventTotals:
    """MongoDB keeps a running total, which is wrong after a crash and on a sharded cluster.

    So it is used only once a count has confirmed it, and only while the same server process answers.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        # The running total does not wait for the majority. If the counts did, a pending or failed
        # event that is on its way there would pass for a processed one.
        self._events = database.get_collection("events", read_concern=ReadConcern("local"))
        self._confirmed_by: object = None

    async def with_statuses(self, wanted: list[str]) -> int:
        """For statuses that nearly all rows have. It is the other rows that are counted."""
        unwanted = [status for status in _ALL_STATUSES if status not in wanted]
        if confirmed_by := self._confirmed_by:
            total = await self._all_but(unwanted)
            # Asked afterwards, since the driver repeats a read on a server that has restarted.
            if await self._server() == confirmed_by:
                return await self._count(wanted) if total is None else total
        server = await self._server()
        if server is None:
            return await self._count(wanted)
        before, counted = await self._all_but(unwanted), await self._count(wanted)
        if before == counted == await self._all_but(unwanted):
            self._confirmed_by = server
        return counted

    async def _all_but(self, statuses: list[str]) -> int | None:
        """The two numbers are of one moment if either is the same before and after the other is read."""
        rows, others = await self._events.estimated_document_count(), await self._count(statuses)
        for _ in range(_TRIES):
            rows_before, rows = rows, await self._events.estimated_document_count()
            if rows == rows_before:
                return max(0, rows - others)
            others_before, others = others, await self._count(statuses)
            if others == others_before:
                return max(0, rows - others)
        return None

    async def _server(self) -> object:
        """It changes with a restart and with an election. None on a sharded cluster."""
        hello = await self._database.command("hello")
        return (hello["topologyVersion"]["processId"], hello["electionId"]) if "electionId" in hello else None

    async def _count(self, statuses: list[str]) -> int:
        match = {"status": {"$in": statuses}}
        return await self._events.count_documents(match, hint="status", maxTimeMS=QUERY_TIMEOUT_MS)
