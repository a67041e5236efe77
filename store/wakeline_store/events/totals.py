"""Exact totals of all events, or of all processed ones, mostly without counting them."""

from wakeline_store.events.rows import STATUSES
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Database

_ALL_STATUSES = [*STATUSES, "erased"]


class EventTotals:
    """MongoDB keeps a running total, which is wrong after a crash and on a sharded cluster.

    So it is used only once a count has confirmed it, and only while the same server process answers.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._events = database["events"]
        self._confirmed_by: object = None

    async def with_statuses(self, wanted: list[str]) -> int:
        """For statuses that nearly all rows have. It is the other rows that are counted."""
        server, rows = await self._server(), await self._events.estimated_document_count()
        others = await self._count([status for status in _ALL_STATUSES if status not in wanted])
        if server is not None and server == self._confirmed_by:
            return max(0, rows - others)
        counted = await self._count(wanted)
        if counted + others == rows == await self._events.estimated_document_count():
            self._confirmed_by = server
        return counted

    async def _server(self) -> object:
        """It changes with a restart and with an election. None on a sharded cluster."""
        hello = await self._database.command("hello")
        return (hello["topologyVersion"]["processId"], hello["electionId"]) if "electionId" in hello else None

    async def _count(self, statuses: list[str]) -> int:
        match = {"status": {"$in": statuses}}
        return await self._events.count_documents(match, hint="status", maxTimeMS=QUERY_TIMEOUT_MS)
