"""The `runs` collection. It also holds each JobEvent and DatasetEvent that declares lineage."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, ClassVar, get_args

from pymongo import IndexModel

from wakeline_lineage.rules.current import Condition
from wakeline_lineage.rules.run import Run
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key, comparable_run_id, parse_public_id
from wakeline_schemas.kinds import RunState
from wakeline_schemas.queries import RunQuery
from wakeline_schemas.times import start_of
from wakeline_store.graph.collection import StateCollection
from wakeline_store.mongo.codec import Codec, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document, Session
from wakeline_store.mongo.paging import sparse_index
from wakeline_store.mongo.window import ALWAYS, Window

_CODEC = Codec(Run, key="_id", main_asset="subject", is_active="active", level="tier", structures="shapes")
_FIELDS = {"key": "_id", "last": "last", "parent_run_id": "parentRunId"}
_HAS_LINEAGE = {"tier": {"$gt": 0}}
_CLAUSES_PER_QUERY = 500


class Runs(StateCollection[Run]):
    INDEXES: ClassVar = [
        IndexModel(["subject", "last"]),
        IndexModel(["state", "first"]),
        IndexModel("runId"),
        sparse_index("parentRunId", "subject"),
    ]

    def to_document(self, run: Run) -> Document:
        parent = run.parent and [run.parent.order, run.parent.root_run_id]
        special = {"state": run.run_id and run.state, "parent": parent, "parentRunId": run.parent_run_id}
        return _CODEC.document(run, special)

    def from_document(self, document: Document) -> Run:
        parent = document.get("parent")
        parent = parent and [parent[0], document.get("parentRunId"), parent[1]]
        return _CODEC.state(document, run_id=document.get("runId"), parent=parent)

    async def with_lineage(
        self, main_assets: Iterable[Key], window: Window = ALWAYS, session: Session | None = None
    ) -> list[Run]:
        """Those that overlap the window."""
        match = {"subject": {"$in": list(main_assets)}, **_HAS_LINEAGE}
        return await self._find(match | _overlapping(window), session=session)

    async def under_way_at(self, jobs: list[Key], time: int) -> list[Run]:
        return await self._find({"subject": {"$in": jobs}} | _overlapping(Window(time, time)))

    async def meeting(self, conditions: dict[Key, list[Condition]], session: Session) -> list[Run]:
        """At least the runs that meet a condition of their main asset. Some come twice."""
        ranges: list[Document] = []
        equal: dict[str, set[Any]] = defaultdict(set)
        for main_asset, own in conditions.items():
            for field, operator, value in own:
                if operator == "equals":
                    equal[_FIELDS[field]].add(value)
                else:
                    ranges.append({"subject": main_asset, _FIELDS[field]: {"$gte": value}})
        matches: list[Document] = [
            {field: {"$in": values}, "subject": {"$in": list(conditions)}} for field, values in equal.items()
        ]
        matches += [
            {"$or": ranges[at : at + _CLAUSES_PER_QUERY]} for at in range(0, len(ranges), _CLAUSES_PER_QUERY)
        ]
        return [
            run
            for match in matches
            for run in await self._find(stored(match | _HAS_LINEAGE), session=session)
        ]

    async def latest_of_each(
        self, jobs: list[Key], before: int | None = None, session: Session | None = None
    ) -> list[Run]:
        match: Document = {"subject": {"$in": jobs}, "runId": {"$exists": True}}
        if before is not None:
            match["last"] = {"$lt": start_of(before)}
        pipeline: list[Document] = [
            {"$match": match},
            {"$sort": {"subject": -1, "last": -1}},
            {"$group": {"_id": "$subject", "run": {"$first": "$$ROOT"}}},
        ]
        cursor = self.collection.aggregate(pipeline, maxTimeMS=QUERY_TIMEOUT_MS, session=session)
        return [self.from_document(row["run"]) for row in await cursor.to_list(None)]

    async def identified_by(self, text: str) -> list[Run]:
        """The run with this id, or else the runs with this `runId`."""
        if key := parse_public_id("run", text):
            return await self._find({"_id": key, "runId": {"$exists": True}})
        return await self._find({"runId": stored(comparable_run_id(text))})

    async def search(
        self, query: RunQuery, jobs: list[Key] | None, asset: Key | None, using: dict[Key, EventStructure]
    ) -> tuple[int, list[Run]]:
        """Newest first, by each run's first event. `using` are the structures that read or write `asset`."""
        # Naming every state lets one index serve the list with and without this filter.
        clauses: list[Document] = [{"state": query.state or {"$in": get_args(RunState)}}]
        for name, run_id in (("runId", query.run_id), ("parentRunId", query.parent_run_id)):
            if run_id is not None:
                clauses.append({name: comparable_run_id(run_id)})
        for operator, time in (("$gte", query.start), ("$lt", query.end)):
            if time is not None:
                clauses.append({"first": {operator: start_of(time)}})
        if jobs is not None:
            clauses.append({"subject": {"$in": jobs}})
        if asset is not None:
            users = {
                "subject": {"$in": {each.main_asset for each in using.values()}},
                "shapes": {"$in": list(using)},
            }
            clauses.append({"$or": [{"subject": asset}, users]})
        return await self._page({"$and": clauses}, [("first", -1)], query)


def _overlapping(window: Window) -> Document:
    """MongoDB orders binary values of one length byte by byte, as event orders compare."""
    bounds = (("first", "$lt", window.end), ("last", "$gte", window.start))
    return {field: {operator: start_of(time)} for field, operator, time in bounds if time is not None}
