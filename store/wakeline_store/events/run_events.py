"""The processed events of runs, apart from JobEvents and DatasetEvents."""

from collections import Counter

from wakeline_schemas.openlineage import EVENT_TYPES
from wakeline_store.events.reading import Selection
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.paging import aggregated
from wakeline_store.mongo.window import Window


def run_events_within(window: Window) -> Selection:
    match = {"status": "processed", "runId": {"$exists": True}} | window.match()
    return Selection(match, "status", 0, window=window)


async def count_by_type(generation: Generation, bounds: list[int]) -> list[Counter[str]]:
    """From each of these times to the next."""
    events = generation.runs.collection.database["events"]
    typed = {"eventType": {"$in": sorted(EVENT_TYPES)}} | Window(bounds[0], bounds[-1]).match()
    stretch = {"$size": {"$filter": {"input": bounds[1:], "cond": {"$lte": ["$$this", "$time"]}}}}
    group = {"$group": {"_id": {"at": stretch, "type": "$eventType"}, "n": {"$sum": 1}}}
    counts = [Counter[str]() for _ in bounds[1:]]
    # All of them less the unprocessed, so that only the few rows of those are loaded.
    ways: list[tuple[Document, str, int]] = [
        (typed | {"status": {"$in": ["failed", "pending"]}}, "status", -1),
        (typed, "eventType", 1),
    ]
    for match, index, sign in ways:
        for row in await aggregated(events, [{"$match": match}, group], hint=index):
            counts[row["_id"]["at"]][row["_id"]["type"]] += sign * row["n"]
    return [+each for each in counts]
