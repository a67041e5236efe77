"""The runs of jobs, and those that wrote a dataset, as lists."""

from collections.abc import Collection
from typing import NamedTuple

from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document
from wakeline_store.mongo.paging import MAX_SKIP, aggregated, look_up_each

_IS_RUN: Document = {"runId": {"$exists": True}}
_IS_COMPLETE = {"$eq": ["$state", "COMPLETE"]}


class RunTotals(NamedTuple):
    runs: int
    first: EventOrder
    first_completion: EventOrder | None


class RunLists:
    def __init__(self, generation: Generation) -> None:
        self._runs = generation.runs
        self._lineages = generation.lineages

    async def latest_of_jobs(self, jobs: list[Key], limit: int) -> dict[Key, list[Run]]:
        """Newest first, by their last events."""
        stages: list[Document] = [{"$match": _IS_RUN}, {"$sort": {"last": -1}}, {"$limit": limit}]
        found = await look_up_each(self._runs.collection, "subject", [([job], b"") for job in jobs], stages)
        return {job: [*map(self._runs.from_document, rows)] for job, rows in zip(jobs, found, strict=True)}

    async def of_job(self, job: Key, offset: int, limit: int) -> tuple[int, list[Run]]:
        """The last to start come first, and those without a start last."""
        match = {"subject": job} | _IS_RUN
        total = await self._runs.collection.count_documents(match, maxTimeMS=QUERY_TIMEOUT_MS)
        return total, await self._page(match, [("started", -1), ("first", -1)], offset, limit)

    async def of_lineages(self, lineages: list[Key], offset: int, limit: int) -> list[Run]:
        """Newest first, by their first events."""
        return await self._page({"lineage": {"$in": lineages}} | _IS_RUN, [("first", -1)], offset, limit)

    async def totals(self, lineages: list[Key]) -> RunTotals | None:
        group = {
            "_id": None,
            "runs": {"$sum": 1},
            "first": {"$min": "$first"},
            "rank": {"$min": {"$cond": [_IS_COMPLETE, "$rank", None]}},
        }
        stages: list[Document] = [{"$match": {"lineage": {"$in": lineages}} | _IS_RUN}, {"$group": group}]
        rows = await aggregated(self._runs.collection, stages)
        return next((RunTotals(r["runs"], r["first"], r["rank"] and r["rank"][1:]) for r in rows), None)

    async def settled_lineages(self, job: Key, limit: int) -> list[tuple[EventOrder, Key]]:
        """Of a job's ended or streaming runs, for each lineage: its first event, and its latest run."""
        group = {
            "_id": "$lineage",
            "first": {"$min": "$first"},
            "latest": {"$max": {"last": "$last", "run": "$_id"}},
        }
        stages: list[Document] = [
            {"$match": {"subject": job, "$or": [{"ending": {"$exists": True}}, {"streaming.1": True}]}},
            {"$group": group},
            {"$sort": {"latest": -1}},
            {"$limit": limit},
        ]
        return [
            (row["first"], row["latest"]["run"]) for row in await aggregated(self._runs.collection, stages)
        ]

    async def was_read(self, datasets: Collection[Key], before: EventOrder | None) -> bool:
        early = {} if before is None else {"first": {"$lt": before}}
        match = {"sources": {"$in": list(datasets)}} | early
        return bool(await self._lineages.documents(match, projection=["_id"], limit=1))

    async def reading_structures(self, datasets: list[Key], most: int) -> set[Key]:
        """Of each dataset's latest readers that still read it."""
        stages: list[Document] = [
            {"$match": {"open": True}},
            {"$sort": {"rank": -1}},
            {"$limit": most},
            {"$project": {"shapes": True}},
        ]
        found = await look_up_each(
            self._lineages.collection, "sources", [([k], b"") for k in datasets], stages
        )
        return {key for rows in found for row in rows for key in row.get("shapes", ())}

    async def _page(
        self, match: Document, order: list[tuple[str, int]], offset: int, limit: int
    ) -> list[Run]:
        if not limit:  # which to MongoDB means all
            return []
        rows = await self._runs.documents(match, sort=order, skip=min(offset, MAX_SKIP), limit=limit)
        return [*map(self._runs.from_document, rows)]
