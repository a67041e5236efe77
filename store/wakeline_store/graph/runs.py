"""The `runs` collection. It also holds each JobEvent and DatasetEvent that declares lineage."""

from collections.abc import Iterable

from pymongo import IndexModel

from wakeline_lineage.rules.run import Baseline, Ending, ParentRun, Unit
from wakeline_schemas.ids import Key
from wakeline_schemas.times import Stamp, stamp_of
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
HAS_FLOW = {"tier": {"$gt": 0}}

_CLAUSES_PER_QUERY = 500


def start_of(time: int) -> Stamp:
    """The lowest stamp at this time. MongoDB orders binary values of one length byte by byte."""
    return stamp_of(time, bytes(16))


def to_document(unit: Unit) -> Document:
    document: Document = {"_id": unit.key, "subject": unit.subject, "first": unit.first, "last": unit.last}
    if unit.run_id is not None:
        document["runId"], document["state"] = stored_text(unit.run_id), unit.state
    if unit.started is not None:
        document["started"] = unit.started
    if unit.is_active:
        document["active"] = True
    if unit.ending:
        document["ending"], document["endingsHad"] = as_list(unit.ending), unit.endings_had
    if unit.parent:
        document["parent"] = [unit.parent.stamp, stored_text(unit.parent.root_run_id)]
        if unit.parent.run_id is not None:
            document["parentRunId"] = stored_text(unit.parent.run_id)
    if unit.streaming:
        document["streaming"] = list(unit.streaming)
    if unit.tier:
        document["tier"], document["shapes"] = int(unit.tier), sorted(unit.shapes)
    return document


def from_document(document: Document) -> Unit:
    ending, parent, streaming = document.get("ending"), document.get("parent"), document.get("streaming")
    return Unit(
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


async def find(collection: Collection, match: Document, session: Session | None = None) -> list[Unit]:
    cursor = collection.find(match, batch_size=20_000, max_time_ms=QUERY_TIMEOUT_MS, session=session)
    return [from_document(document) for document in await cursor.to_list(None)]


async def with_flow(
    collection: Collection, subjects: Iterable[Key], session: Session | None = None
) -> list[Unit]:
    return await find(collection, {"subject": {"$in": list(subjects)}, **HAS_FLOW}, session)


async def around_baselines(
    collection: Collection, baselines: dict[Key, Baseline | None], session: Session | None = None
) -> list[Unit]:
    """The units that may be current under these baselines, by subject. Some come twice."""
    clauses: list[Document] = [
        {
            "subject": subject,
            "last": {"$gte": start_of(baseline.began) if baseline else bytes(24)},
            **HAS_FLOW,
        }
        for subject, baseline in baselines.items()
    ]
    units = []
    for start in range(0, len(clauses), _CLAUSES_PER_QUERY):
        units += await find(collection, {"$or": clauses[start : start + _CLAUSES_PER_QUERY]}, session)
    parents = {
        subject: b.parent_run_id for subject, b in baselines.items() if b and b.parent_run_id is not None
    }
    if parents:
        parent_run_ids = [stored_text(run_id) for run_id in set(parents.values())]
        siblings = {"parentRunId": {"$in": parent_run_ids}, "subject": {"$in": list(parents)}, **HAS_FLOW}
        units += await find(collection, siblings, session)
    return units


async def latest_of_each(
    collection: Collection, jobs: list[Key], before: int | None = None, session: Session | None = None
) -> list[Unit]:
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
