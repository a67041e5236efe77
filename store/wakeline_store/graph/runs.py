"""The `runs` collection. It also holds each JobEvent and DatasetEvent that declares lineage."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, get_args

import msgspec
from pymongo import IndexModel

from wakeline_lineage.rules.current import Group, as_baseline
from wakeline_lineage.rules.run import Run, SeenInRun
from wakeline_schemas.ids import Key, comparable_run_id, parse_public_id
from wakeline_schemas.kinds import RunState
from wakeline_schemas.queries import Paging, RunQuery
from wakeline_schemas.times import EventOrder, start_of
from wakeline_store.graph.collection import StateCollection
from wakeline_store.mongo.codec import Codec, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document, Session
from wakeline_store.mongo.paging import sparse_index
from wakeline_store.mongo.window import ALWAYS, Window

_CODEC = Codec(Run, key="_id", main_asset="subject", is_active="active", level="tier", is_long="long")
_Seen = tuple[dict[Key, SeenInRun], dict[int, tuple[EventOrder, EventOrder]] | None]
_encode_seen, _decode_seen = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(_Seen).decode
_BY_PARENT = [("parentRunId", 1), ("subject", 1), ("lineage", 1)]
BY_RANK = [("lineage", 1), ("rank", 1)]
_HAS_LINEAGE = {"tier": {"$gt": 0}}


class Runs(StateCollection[Run]):
    INDEXES: ClassVar = [
        IndexModel(["subject", "last", "first"]),
        IndexModel(["state", "first"]),
        IndexModel("runId"),
        sparse_index("parentRunId", "subject", "lineage"),
        sparse_index("rootRunId", "first"),
        IndexModel(["parentRunId", "first"], name="failures", partialFilterExpression={"hasFailed": True}),
        sparse_index("lineage", "last"),
        sparse_index("lineage", "rank"),
        IndexModel(["subject", "baselineRank"], partialFilterExpression={"baselineRank": {"$exists": True}}),
    ]

    def to_document(self, run: Run) -> Document:
        baseline = as_baseline(run)
        special = {
            "state": run.run_id and run.state,
            "parent": run.parent and [run.parent.order, run.parent.root_run_id],
            "parentRunId": run.parent_run_id,
            "rootRunId": run.parent and run.parent.root_run_id,
            "seen": _encode_seen(
                ({} if run.is_long else _sorted(run.structures), run.kinds and _sorted(run.kinds))
            ),
            "lineage": run.lineage,
            "rank": run.writer_rank() if run.level else None,
            "baselineRank": baseline and baseline.rank,
        }
        return _CODEC.document(run, special | {"structures": None, "kinds": None})

    def from_document(self, document: Document) -> Run:
        parent = document.get("parent")
        parent = parent and [parent[0], document.get("parentRunId"), parent[1]]
        run = _CODEC.state(document, run_id=document.get("runId"), parent=parent)
        if "seen" in document:
            run.structures, run.kinds = _decode_seen(document["seen"])
        return run

    async def top_of_lineages(
        self, lineages: list[Key], field: Literal["last", "rank"], session: Session
    ) -> list[Run]:
        return await self._top_of_each({"lineage": {"$in": lineages}}, "lineage", field, session)

    async def best_baselines(self, main_assets: list[Key], session: Session) -> list[Run]:
        match = {"subject": {"$in": main_assets}, "baselineRank": {"$gte": bytes(25)}}
        return await self._top_of_each(match, "subject", "baselineRank", session)

    async def has_any(self, main_asset: Key, group: Group, lineage: Key, session: Session) -> bool:
        members = {"_id": group.run} if group.run else {"parentRunId": stored(group.parent_run_id)}
        match = members | {"subject": main_asset, "lineage": lineage}
        return await self.collection.find_one(match, ["_id"], session=session) is not None

    async def lineages_under(
        self, parents: dict[Key, str], after: Key, limit: int, session: Session
    ) -> list[tuple[Key, Key]]:
        """Of the jobs' runs under these parent runs: each one's job and lineage, in the order of lineages."""
        match = {
            "parentRunId": {"$in": stored(set(parents.values()))},
            "subject": {"$in": list(parents)},
            "lineage": {"$gt": after},
        }
        fields = {"_id": False, "parentRunId": True, "subject": True, "lineage": True}
        order = [("parentRunId", 1), ("subject", 1), ("lineage", 1)]
        rows = await self.documents(match, projection=fields, sort=order, limit=limit, session=session)
        # A job can also have runs under another job's parent. Those count towards the limit, and no more.
        return [
            (row["subject"], row["lineage"] if row["parentRunId"] == stored(parents[row["subject"]]) else b"")
            for row in rows
        ]

    async def with_lineage(
        self, main_assets: Iterable[Key], window: Window = ALWAYS, session: Session | None = None
    ) -> list[Run]:
        """Those that overlap the window."""
        match = {"subject": {"$in": list(main_assets)}, **_HAS_LINEAGE}
        return await self._find(match | _overlapping(window), session=session)

    async def under_way_at(self, jobs: list[Key], time: int) -> list[Run]:
        return await self._find({"subject": {"$in": jobs}} | _overlapping(Window(time, time)))

    async def latest_of_each(
        self, jobs: list[Key], before: int | None = None, session: Session | None = None
    ) -> list[Run]:
        match: Document = {"subject": {"$in": jobs}, "runId": {"$exists": True}}
        if before is not None:
            match["last"] = {"$lt": start_of(before)}
        return await self._top_of_each(match, "subject", "last", session)

    async def latest_of_lineages(self, lineages: list[Key], before: int) -> list[Run]:
        match = {"lineage": {"$in": lineages}, "last": {"$lt": start_of(before)}}
        return await self._top_of_each(match, "lineage", "last", None)

    async def with_run_ids(self, run_ids: set[str], limit: int) -> list[Run]:
        return await self._find({"runId": {"$in": stored(run_ids)}}, limit=limit)

    async def children_of(self, run_ids: set[str], limit: int) -> list[Run]:
        return await self._find({"parentRunId": {"$in": stored(run_ids)}}, limit=limit, hint=_BY_PARENT)

    async def failures_under(self, parents: set[str], known: Window, limit: int) -> list[Run]:
        """The children that had a FAIL event, whatever their state."""
        return await self._find(_failures(parents, known), limit=limit, hint="failures")

    async def count_failures_under(self, parent: str, known: Window, limit: int) -> int:
        return await self.collection.count_documents(
            _failures({parent}, known), limit=limit, hint="failures", maxTimeMS=QUERY_TIMEOUT_MS
        )

    async def _top_of_each(self, match: Document, each: str, by: str, session: Session | None) -> list[Run]:
        pipeline: list[Document] = [
            {"$match": match},
            {"$sort": {each: -1, by: -1}},
            {"$group": {"_id": f"${each}", "run": {"$first": "$$ROOT"}}},
        ]
        cursor = self.collection.aggregate(pipeline, maxTimeMS=QUERY_TIMEOUT_MS, session=session)
        return [self.from_document(row["run"]) for row in await cursor.to_list(None)]

    async def identified_by(self, text: str) -> list[Run]:
        """The run with this id, or else the runs with this `runId`."""
        if key := parse_public_id("run", text):
            return await self._find({"_id": key, "runId": {"$exists": True}})
        return await self._find({"runId": stored(comparable_run_id(text))})

    async def search(self, match: Document, paging: Paging) -> tuple[int, list[Run]]:
        """Newest first, by each run's first event."""
        return await self._page(match, [("first", -1)], paging)

    async def under_way_among(self, match: Document, time: int) -> list[Run]:
        return await self._find(stored({"$and": [match, _overlapping(Window(time, time))]}))


def matching(query: RunQuery, jobs: list[Key] | None, asset: Key | None, using: set[Key]) -> Document:
    """By what is stored of whole runs. `using` are the lineages that read or write `asset`."""
    # Naming every state lets one index serve the list with and without this filter.
    clauses: list[Document] = [{"state": query.state or {"$in": get_args(RunState)}}]
    run_ids = {"runId": query.run_id, "parentRunId": query.parent_run_id, "rootRunId": query.root_run_id}
    for name, run_id in run_ids.items():
        if run_id is not None:
            clauses.append({name: comparable_run_id(run_id)})
    known_end = None if query.as_of is None else query.as_of + 1
    for operator, time in (("$gte", query.start), ("$lt", query.end), ("$lt", known_end)):
        if time is not None:
            clauses.append({"first": {operator: start_of(time)}})
    if jobs is not None:
        clauses.append({"subject": {"$in": jobs}})
    if asset is not None:
        clauses.append({"$or": [{"subject": asset}, {"lineage": {"$in": using}}]})
    return {"$and": clauses}


def ended_or_among(match: Document, time: int, others: list[Key]) -> Document:
    """The matching runs that have no event from `time` on, and `others`."""
    return {"$or": [{"$and": [match, {"last": {"$lt": start_of(time)}}]}, {"_id": {"$in": others}}]}


def _failures(parents: set[str], known: Window) -> Document:
    return {"parentRunId": {"$in": stored(parents)}, "hasFailed": True} | _overlapping(known)


def _overlapping(window: Window) -> Document:
    """MongoDB orders binary values of one length byte by byte, as event orders compare."""
    bounds = (("first", "$lt", window.end), ("last", "$gte", window.start))
    return {field: {operator: start_of(time)} for field, operator, time in bounds if time is not None}


def _sorted(items: dict[Any, Any]) -> dict[Any, Any]:
    """So that a run's document is the same in any order of arrival."""
    return dict(sorted(items.items()))
