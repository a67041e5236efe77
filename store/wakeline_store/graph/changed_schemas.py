"""The relations whose job has given more than one schema for their dataset."""

from wakeline_lineage.rules.state import RelationState
from wakeline_schemas.ids import Key
from wakeline_store.graph.relations import Relations


async def with_several_schemas(relations: Relations, datasets: list[Key]) -> list[RelationState]:
    flowing = {"permanent": None, "current": {"$in": [False, True]}, "schemas.1": {"$exists": True}}
    sides = (("to", "writes"), ("from", "reads"))
    match = {"$or": [{end: {"$in": datasets}, "type": kind, **flowing} for end, kind in sides]}
    return [relations.from_document(row) for row in await relations.documents(match)]
