"""The `runs` collection. It also holds each JobEvent and DatasetEvent that declares lineage."""

from collections.abc import Iterable

from pymongo import IndexModel

from wakeline_lineage.rules.run import Baseline, Ending, ParentRun, Run
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder, order_of
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document, Session
from wakeline_store.mongo.encoding import as_list, loaded_text, stored_text

INDEXES = [
    IndexModel([("subject", 1), ("last", 1)]),
    IndexModel([("state", 1), ("first", 1)]),
    IndexModel("runId"),
    IndexModel(
        [("parentRunId", 1), ("subject", 1)], partialFilterExpression={"parentRunId": {"$exists": True}}
    ),
]
HAS_LINEAGE = {"tier": {"$gt": 0}}

_CLAUSES_PER_QUERY = 500


def start_of(time: int) -> EventOrder:
    """The lowest event order at this time. MongoDB orders binary values of one length byte by byte."""
    return order_of(time, bytes(16))


def to_document(run: Run) -> Document:
    document: Document = {"_id": run.key, "subject": run.main_asset, "first": run.first, "last": run.last}
    if run.run_id is not None:
        document["runId"], document["state"] = stored_text(run.run_id), run.state
    if run.started is not None:
        document["started"] = run.started
    if run.is_active:
        document["active"] = True
    if run.ending:
        document["ending"], document["endingsHad"] = as_list(run.ending), run.endings_had
    if run.parent:
        document["parent"] = [run.parent.order, stored_text(run.parent.root_run_id)]
        if run.parent.run_id is not None:
            document["parentRunId"] = stored_text(run.parent.run_id)
    if run.streaming:
        document["streaming"] = list(run.streaming)
    if run.level:
        document["tier"], document["shapes"] = int(run.level), sorted(run.structures)
    return document


def from_document(document: Document) -> Run:
    ending, parent, streaming = document.get("ending"), document.get("parent"), document.get("streaming")
    return Run(
        document["_id"],
        document["subject"],
        loaded_text(document.get("runId")),
        document["first"],
        document["last"],
        document.get("started"),
        "active" in document,
        Ending(*ending) if ending else None,
        ParentRun(parent[0], loaded_text(document.get("parentRunId")), loaded_text(parent[1]))
        if parent
        else None,
        (streaming[0], streaming[1]) if streaming else None,
        document.get("tier", 0),
        set(document.get("shapes", ())),
        document.get("endingsHad", 0),
    )


async def find(collection: Collection, match: Document, session: Session | None = None) -> list[Run]:
    cursor = collection.find(match, batch_size=20_000, max_time_ms=QUERY_TIMEOUT_MS, session=session)
    return [from_document(document) for document in await cursor.to_list(None)]


async def with_lineage(
    collection: Collection, main_assets: Iterable[Key], session: Session | None = None
) -> list[Run]:
    return await find(collection, {"subject": {"$in": list(main_assets)}, **HAS_LINEAGE}, session)


async def around_baselines(
    collection: Collection, baselines: dict[Key, Baseline | None], session: Session | None = None
) -> list[Run]:
    """The runs that may be current under these baselines, by subject. Some come twice."""
    clauses: list[Document] = [
        {
            "subject": main_asset,
            "last": {"$gte": start_of(baseline.began) if baseline else bytes(24)},
            **HAS_LINEAGE,
        }
        for main_asset, baseline in baselines.items()
    ]
    runs = []
    for start in range(0, len(clauses), _CLAUSES_PER_QUERY):
        runs += await find(collection, {"$or": clauses[start : start + _CLAUSES_PER_QUERY]}, session)
    parents = {
        main_asset: b.parent_run_id
        for main_asset, b in baselines.items()
        if b and b.parent_run_id is not None
    }
    if parents:
        parent_run_ids = [stored_text(run_id) for run_id in set(parents.values())]
        siblings = {"parentRunId": {"$in": parent_run_ids}, "subject": {"$in": list(parents)}, **HAS_LINEAGE}
        runs += await find(collection, siblings, session)
    return runs


async def latest_of_each(
    collection: Collection, jobs: list[Key], before: int | None = None, session: Session | None = None
) -> list[Run]:
    match: Document = {"subject": {"$in": jobs}, "runId": {"$exists": True}}
    if before is not None:
        match["last"] = {"$lt": start_of(before)}
    pipeline: list[Document] = [
        {"$match": match},
        {"$sort": {"subject": -1, "last": -1}},
        {"$group": {"_id": "$subject", "run": {"$first": "$$ROOT"}}},
    ]
    rows = await collection.aggregate(pipeline, maxTimeMS=QUERY_TIMEOUT_MS, session=session).to_list(None)
    return [from_document(row["run"]) for row in rows]
