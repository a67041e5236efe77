"""The `lineages` collection. A walk of current lineage reads it, and never a run."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import ClassVar, Literal

from pymongo import IndexModel

from wakeline_lineage.rules.current import CurrentRule
from wakeline_lineage.rules.state import Writer
from wakeline_lineage.rules.stored_lineage import StoredLineage
from wakeline_schemas.ids import Key
from wakeline_schemas.times import start_of
from wakeline_store.graph.collection import StateCollection
from wakeline_store.mongo.codec import Codec
from wakeline_store.mongo.connection import Document, Session
from wakeline_store.mongo.paging import Part, find_together, sparse_index

_CODEC = Codec(
    StoredLineage,
    key="_id",
    main_asset="subject",
    structures="shapes",
    is_current="current",
    orphan_outputs="keeps",
)
_WALKED_FIELDS = [
    "subject",
    "first",
    "shapes",
    "current",
    "keeps",
    "longRun",
    "sources",
    "targets",
    "written",
]
_NEWEST_FIRST = {"rank": -1}
_EITHER = {"$in": [False, True]}
_CLAUSES_PER_QUERY = 500
_PARTS_PER_QUERY = 150
_LATEST_WRITERS = 8
# MongoDB orders binary values by their length first, and a statement's rank is shorter than a run's.
_OF_A_RUN = {"$gte": bytes(25)}
_OF_LONG_RUNS = {"longRun": {"$exists": True}}


class Lineages(StateCollection[StoredLineage]):
    INDEXES: ClassVar = [
        IndexModel(["sources", "open", "rank", "first"]),
        IndexModel(["targets", "current", "rank", "first"]),
        sparse_index("orphans"),
        sparse_index("written", "subject", "last", "first"),
        IndexModel(["subject", "current", "group", "last"]),
        IndexModel(
            ["sources", "longRun", "open", "rank"],
            name="statements_out_of",
            partialFilterExpression=_OF_LONG_RUNS,
        ),
        IndexModel(
            ["targets", "longRun", "rank"], name="statements_into", partialFilterExpression=_OF_LONG_RUNS
        ),
        sparse_index("longRun", "current", "contestedAt"),
    ]

    def to_document(self, row: StoredLineage) -> Document:
        kept = sorted(row.orphan_outputs.items())
        special = {"current": row.is_current, "open": row.is_open, "group": row.group, "keeps": kept or None}
        return _CODEC.document(row, special | {"orphans": [key for key, _ in kept] or None})

    def from_document(self, document: Document) -> StoredLineage:
        return _CODEC.state(document, orphan_outputs=dict(document.get("keeps", ())))

    def followed(self, into: list[Key], out_of: list[Key]) -> list[Part]:
        """What a walk of current lineage enters from these assets."""
        part = partial(Part, self.collection, fields=_WALKED_FIELDS)
        upstream = [
            part({"targets": {"$in": into}, "current": True}, order=_NEWEST_FIRST),
            part({"orphans": {"$in": into}}),
        ]
        downstream = [part({"sources": {"$in": out_of}, "open": True}, order=_NEWEST_FIRST)]
        return (upstream if into else []) + (downstream if out_of else [])

    def ever_at(self, into: list[Key], out_of: list[Key], before: int | None) -> list[Part]:
        """All with an edge into or out of these assets, unless they began too late."""
        early = {} if before is None else {"first": {"$lt": start_of(before)}}
        matches = [
            {"targets": {"$in": into}, "current": _EITHER},
            {"sources": {"$in": out_of}, "open": _EITHER},
        ]
        order = {"rank": 1} if early else _NEWEST_FIRST  # from the newest, it would pass all that came later
        return [Part(self.collection, match | early, ["subject"], order) for match in matches]

    async def using(self, asset: Key) -> set[Key]:
        """The lineages with an edge at this asset, as their runs name them."""
        rows = await self.documents({"$or": [{"sources": asset}, {"targets": asset}]}, projection=["longRun"])
        return {row.get("longRun") or row["_id"] for row in rows}

    async def current_structures(self, targets: Iterable[Key]) -> set[Key]:
        """Enough for the column mappings of the current edges into these datasets."""
        rows = await self.documents(
            {"targets": {"$in": list(targets)}, "current": True}, projection=["shapes"]
        )
        return {key for row in rows for key in row["shapes"]}

    async def statements(
        self,
        runs: list[Key],
        end: Literal["sources", "targets"],
        assets: Iterable[Key],
        limit: int,
        *,
        before: int | None,
        only_open: bool,
    ) -> list[StoredLineage]:
        """Of these long runs, those with one of the assets at this end."""
        match: Document = {end: {"$in": list(assets)}, "longRun": {"$in": runs}}
        if end == "sources":
            match["open"] = True if only_open else _EITHER
        if before is not None:
            match["rank"] = {"$lt": start_of(before)}
        index = "statements_out_of" if end == "sources" else "statements_into"
        return await self._find(match, sort=[("rank", -1)], limit=limit, hint=index)

    async def all_statements(self, runs: Iterable[Key]) -> list[StoredLineage]:
        return await self._find({"longRun": {"$in": list(runs)}})

    async def long_writers(self, datasets: list[Key]) -> list[StoredLineage]:
        return await self._find(long_writers(datasets), hint="statements_into")

    async def current_of(self, main_assets: Iterable[Key]) -> list[StoredLineage]:
        """Of a long run, only its own row."""
        return await self._find({"subject": {"$in": list(main_assets)}, "current": True, "longRun": None})

    async def written_by(self, lineages: Iterable[Key]) -> dict[Key, set[Key]]:
        rows = await self.documents({"_id": {"$in": list(lineages)}}, projection=["written"])
        return {row["_id"]: set(row.get("written", ())) for row in rows}

    async def latest_writing(
        self, writes: list[tuple[Key, Key]], before: int | None
    ) -> dict[tuple[Key, Key], tuple[set[Key], set[Key]]]:
        """For each job and dataset, where its latest run to write it may be.

        That is among some runs, or among the earlier runs of some lineages that went on afterwards.
        """
        early: Document = {} if before is None else {"first": {"$lt": start_of(before)}}
        ended: Document = {"$gte": bytes(24)} | ({} if before is None else {"$lt": start_of(before)})
        kinds: list[tuple[Document, str, str]] = [
            ({"last": ended}, "last", "lastRun"),
            ({"last": None} | early, "first", "longRun"),
        ]
        if before is not None:
            kinds.append(({"last": {"$gte": start_of(before)}} | early, "last", "_id"))
        asked = [
            (
                write,
                Part(self.collection, {"subject": write[0], "written": write[1]} | match, [field], {by: -1}),
            )
            for write in writes
            for match, by, field in kinds
        ]
        found = {write: (set[Key](), set[Key]()) for write in writes}
        for start in range(0, len(asked), _PARTS_PER_QUERY):
            some = asked[start : start + _PARTS_PER_QUERY]
            answers = await find_together([part for _, part in some], _LATEST_WRITERS)
            for (write, part), rows in zip(some, answers, strict=True):
                (field,), (runs, lineages) = part.fields, found[write]
                (lineages if field == "_id" else runs).update(row[field] for row in rows if field in row)
        return found

    async def last_writer(self, dataset: Key, session: Session) -> Writer | None:
        """Apart from long runs."""
        match = {"targets": dataset, "current": _EITHER, "rank": _OF_A_RUN, "written": dataset}
        rows = await self.documents(
            match, projection=["rank", "bestRun"], sort=[("rank", -1)], limit=1, session=session
        )
        return Writer(rows[0]["rank"], rows[0]["_id"], rows[0]["bestRun"]) if rows else None


def out_of_step(rules: dict[Key, CurrentRule | None], *, is_current: bool) -> Iterator[Document]:
    """Queries for the rows that are current, or not, although their main asset's rule says otherwise."""
    clauses: list[Document] = []
    for main_asset, rule in rules.items():
        own: Document = {"subject": main_asset, "current": is_current}
        if rule is not None and not is_current:
            clauses.append(own | {"group": b"", "last": {"$gte": rule.since}})
        elif is_current:
            outside = {"group": {"$ne": rule.group.key}} if rule and rule.group else {}
            clauses.append(own | outside | {"last": {"$lt": rule.since} if rule else {"$gte": bytes(24)}})
    for start in range(0, len(clauses), _CLAUSES_PER_QUERY):
        yield {"$or": clauses[start : start + _CLAUSES_PER_QUERY]}


def statements_behind(run: StoredLineage) -> Document:
    """The statements of a long run that have yet to follow its state."""
    clauses: list[Document] = [{"longRun": run.key, "current": not run.is_current}]
    if not run.is_current:
        clauses.append({"longRun": run.key, "current": False, "contestedAt": _OF_A_RUN | {"$ne": run.rank}})
    return {"$or": clauses}


def long_writers(datasets: list[Key]) -> Document:
    """The statements that a long run writes one of these."""
    return {"targets": {"$in": datasets}, "written": {"$in": datasets}, **_OF_LONG_RUNS}
