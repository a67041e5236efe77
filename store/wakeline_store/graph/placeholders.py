"""The START events that came under a placeholder for the job's name, and so belong to no run."""

from wakeline_lineage.parse.placeholder import PLACEHOLDER
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.history import structure_field
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS

_CLAUSES_PER_QUERY = 200


async def has_placeholders(generation: Generation) -> bool:
    return (
        await generation.structures.collection.find_one({"_id": PLACEHOLDER.structure.key}, ["_id"])
        is not None
    )


async def placeholder_starts(generation: Generation, until: dict[str, int]) -> dict[str, int]:
    """For each run id, the earliest one up to its time. That bound keeps a run's heartbeats unread."""
    events = generation.runs.collection.database["events"]
    wanted = {structure_field(generation.number): PLACEHOLDER.structure.key, "eventType": "START"}
    clauses = [{"runId": stored(run_id), "time": {"$lte": time}} for run_id, time in until.items()]
    starts: dict[str, int] = {}
    for at in range(0, len(clauses), _CLAUSES_PER_QUERY):
        match = {"$or": [clause | wanted for clause in clauses[at : at + _CLAUSES_PER_QUERY]]}
        async for row in events.find(match, ["runId", "time"], hint="runId", max_time_ms=QUERY_TIMEOUT_MS):
            run_id = loaded(row["runId"], str)
            starts[run_id] = min(row["time"], starts.get(run_id, row["time"]))
    return starts
