"""What lies one current relation away from some jobs."""

from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import RelationType
from wakeline_store.graph.relations import Relations


async def current_outputs(relations: Relations, jobs: set[Key]) -> set[Key]:
    return await _other_ends(relations, "writes", "from", jobs)


async def tasks_after(relations: Relations, jobs: set[Key]) -> set[Key]:
    return await _other_ends(relations, "precedes", "from", jobs)


async def parents(relations: Relations, jobs: set[Key]) -> set[Key]:
    return await _other_ends(relations, "parent", "to", jobs)


async def children(relations: Relations, jobs: list[Key], limit: int) -> list[Key]:
    match = {"from": {"$in": jobs}, "permanent": True, "current": True, "type": "parent"}
    return [row["to"] for row in await relations.documents(match, projection=["to"], limit=limit)]


async def _other_ends(relations: Relations, kind: RelationType, end: str, jobs: set[Key]) -> set[Key]:
    other, permanent = "to" if end == "from" else "from", None if kind == "writes" else True
    match = {end: {"$in": list(jobs)}, "permanent": permanent, "current": True, "type": kind}
    return {row[other] for row in await relations.documents(match, projection=[other])}


async def current_datasets(relations: Relations, jobs: list[Key]) -> list[tuple[RelationType, Key, Key]]:
    """Each `reads` and `writes` of these jobs: its type, the job and the dataset."""
    current = {"permanent": None, "current": True}
    sides = [{"to": {"$in": jobs}, "type": "reads"}, {"from": {"$in": jobs}, "type": "writes"}]
    rows = await relations.documents(
        {"$or": [each | current for each in sides]}, projection=["type", "from", "to"]
    )
    return [
        ("reads", row["to"], row["from"]) if row["type"] == "reads" else ("writes", row["from"], row["to"])
        for row in rows
    ]
