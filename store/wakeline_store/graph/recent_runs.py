"""The latest runs of many lineages or jobs at once. No query here reads more as runs accumulate."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from wakeline_lineage.answers.freshness import Write
from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder, start_of, time_of
from wakeline_store.graph.collection import DOCUMENTS_PER_BATCH
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.runs import BY_RANK
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document

_SEEKS_PER_QUERY = 190  # a pipeline may have 1,000 stages, but only 200 in a debug build of MongoDB
_MOST_MERGED = 200  # MongoDB reads an `$in` of more values out of order, and sorts all that it finds
_COMPLETED, _OTHER = b"\1", b"\0"  # how a run's rank begins

Stages = list[Document]


class Span(NamedTuple):
    """The latest `limit` runs of some lineages, before a time."""

    lineages: frozenset[Key]
    before: int | None
    limit: int


async def seek_each(collection: Collection, seeks: Sequence[Stages]) -> list[list[Any]]:
    """Runs many small pipelines in few round trips. Each ends by naming its `value`."""

    def marked(number: int) -> Stages:
        return [*seeks[number], {"$addFields": {"seek": number}}]

    async def some(start: int) -> list[Document]:
        others = range(start + 1, min(len(seeks), start + _SEEKS_PER_QUERY))
        unions = [{"$unionWith": {"coll": collection.name, "pipeline": marked(at)}} for at in others]
        options = {"batchSize": DOCUMENTS_PER_BATCH, "maxTimeMS": QUERY_TIMEOUT_MS}
        return await collection.aggregate([*marked(start), *unions], **options).to_list(None)

    found: list[list[Any]] = [[] for _ in seeks]
    for rows in await asyncio.gather(*map(some, range(0, len(seeks), _SEEKS_PER_QUERY))):
        for row in rows:
            found[row["seek"]].append(row["value"])
    return found


def seek(match: Document, order: Document, limit: int, value: object) -> Stages:
    return [
        {"$match": match},
        {"$sort": order},
        {"$limit": limit},
        {"$project": {"_id": False, "value": value}},
    ]


def ranks(start: int | None = None, end: int | None = None, *, completed: bool = True) -> Document:
    """Those of the runs that completed in this time, or else of the others."""
    kind = _COMPLETED if completed else _OTHER
    lowest, highest = (
        bytes(24) if start is None else start_of(start),
        b"\xff" * 24 if end is None else start_of(end),
    )
    return {"$gte": kind + lowest, "$lt": kind + highest}


class RecentRuns:
    def __init__(self, generation: Generation) -> None:
        self._runs = generation.runs

    async def writes(self, spans: Iterable[Span], *, with_pipelines: bool = False) -> dict[Span, list[Write]]:
        """Of completed runs, oldest first. Without their pipelines, only an index is read."""
        value = ["$rank", {"$ifNull": ["$rootRunId", "$parentRunId"]}] if with_pipelines else "$rank"
        found = await self._latest(spans, value, as_one_row=True)
        return {
            span: sorted(
                (_write(*each) if with_pipelines else _write(each) for row in rows for each in row),
                key=lambda write: write.order,
            )[-span.limit :]
            for span, rows in found.items()
        }

    async def completed(self, spans: Iterable[Span]) -> dict[Span, list[Run]]:
        """Newest first."""
        return {
            span: sorted(map(self._runs.from_document, rows), key=Run.writer_rank, reverse=True)[: span.limit]
            for span, rows in (await self._latest(spans, "$$ROOT")).items()
        }

    async def completed_from(self, starts: dict[Span, EventOrder]) -> dict[Span, list[Run]]:
        """As `completed`, at a fifth of its cost, where the completion of each span's oldest run is known."""
        bounds = {span: ranks(end=span.before) | {"$gte": _COMPLETED + starts[span]} for span in starts}
        clauses = [{"lineage": {"$in": sorted(span.lineages)}, "rank": bounds[span]} for span in starts]
        by_lineage = defaultdict[Key, list[tuple[bytes, Run]]](list)
        for row in await self._runs.documents({"$or": clauses}, hint=BY_RANK) if clauses else ():
            by_lineage[row["lineage"]].append((row["rank"], self._runs.from_document(row)))
        found = {}
        for span, bound in bounds.items():
            own = {rank: run for key in span.lineages for rank, run in by_lineage[key] if rank < bound["$lt"]}
            found[span] = [own[rank] for rank in sorted(own, reverse=True)[: span.limit]]
        return found

    async def not_completed(self, spans: Iterable[Span]) -> dict[Span, list[Run]]:
        """Those that failed or have not ended, by their last events."""
        return {
            span: [self._runs.from_document(row) for row in rows]
            for span, rows in (await self._latest(spans, "$$ROOT", completed=False)).items()
        }

    async def first_writes(
        self, asked: Iterable[tuple[frozenset[Key], int]]
    ) -> dict[tuple[frozenset[Key], int], int]:
        """For some lineages and a time, when a run of theirs next completed."""
        parts = [(each, some) for each in set(asked) for some in _slices(each[0])]
        seeks = [
            seek({"lineage": {"$in": some}, "rank": ranks(time + 1)}, {"rank": 1}, 1, "$rank")
            for (_, time), some in parts
        ]
        found = defaultdict[tuple[frozenset[Key], int], list[bytes]](list)
        for (each, _), rows in zip(parts, await seek_each(self._runs.collection, seeks), strict=True):
            found[each] += rows
        return {each: time_of(min(rows)[1:]) for each, rows in found.items() if rows}

    async def of_jobs(self, jobs: Iterable[Key], before: int | None, limit: int) -> dict[Key, list[Run]]:
        """Newest first, by their last events."""
        keys, early = list(jobs), {} if before is None else {"last": {"$lt": start_of(before)}}
        seeks = [seek({"subject": job} | early, {"last": -1}, limit, "$$ROOT") for job in keys]
        return {
            job: [self._runs.from_document(row) for row in rows if "runId" in row]
            for job, rows in zip(keys, await seek_each(self._runs.collection, seeks), strict=True)
        }

    async def under_parents(self, since: dict[tuple[Key, str], int], limit: int) -> list[Run]:
        """For each job and parent run, its runs with an event from that time on."""
        seeks: list[Stages] = [
            [
                {"$match": {"parentRunId": stored(parent), "subject": job}},
                {"$sort": {"lineage": 1}},  # which only the index by parent gives
                {"$match": {"last": {"$gte": start_of(time)}}},
                {"$limit": limit},
                {"$project": {"_id": False, "value": "$$ROOT"}},
            ]
            for (job, parent), time in since.items()
        ]
        found = await seek_each(self._runs.collection, seeks)
        return [self._runs.from_document(row) for rows in found for row in rows]

    async def child_run_ids(self, parents: Iterable[str], limit: int) -> dict[str, list[str]]:
        stages: Stages = [
            {"$match": {"parentRunId": {"$in": stored(set(parents))}}},
            {"$limit": limit},
            {"$group": {"_id": "$parentRunId", "children": {"$push": "$runId"}}},
        ]
        cursor = self._runs.collection.aggregate(
            stages, batchSize=DOCUMENTS_PER_BATCH, maxTimeMS=QUERY_TIMEOUT_MS
        )
        return {
            loaded(row["_id"], str): loaded(row["children"], list[str]) for row in await cursor.to_list(None)
        }

    async def _latest(
        self, spans: Iterable[Span], value: object, *, completed: bool = True, as_one_row: bool = False
    ) -> dict[Span, list[Any]]:
        found: dict[Span, list[Any]] = {span: [] for span in spans}
        parts = [(span, some) for span in found for some in _slices(span.lineages)]
        gathering: Stages = [{"$group": {"_id": None, "value": {"$push": "$value"}}}] if as_one_row else []
        seeks = [
            seek(
                {"lineage": {"$in": some}, "rank": ranks(end=span.before, completed=completed)},
                {"rank": -1},
                span.limit,
                value,
            )
            + gathering
            for span, some in parts
        ]
        for (span, _), rows in zip(parts, await seek_each(self._runs.collection, seeks), strict=True):
            found[span] += rows
        return found


def _write(rank: bytes, pipeline: str | bytes | None = None) -> Write:
    return Write(time_of(order := rank[1:]), pipeline, order)


def _slices(lineages: frozenset[Key]) -> list[list[Key]]:
    keys = sorted(lineages)
    return [keys[start : start + _MOST_MERGED] for start in range(0, len(keys), _MOST_MERGED)]
