"""Relations between assets."""

from aiohttp import web

from wakeline_api.errors import or_not_found
from wakeline_api.native.paths import PREFIX, key_in
from wakeline_api.native.rendering import page_of, relation_record, run_summary_record
from wakeline_api.routing import FOLDS, Route
from wakeline_api.streaming import reply_with_relations
from wakeline_schemas.queries import Period, RelationQuery
from wakeline_schemas.records import RelationPage, RelationRecord
from wakeline_service.queries import relations as relation_queries
from wakeline_service.queries.relations import Edge
from wakeline_store.graph.generation import Generation


@Route("GET", f"{PREFIX}/relations", "browse", RelationPage)
async def list_relations(request: web.Request, query: RelationQuery) -> web.StreamResponse:
    """Relations, by id: the current ones unless the time parameters say otherwise."""
    generation = await request.app[FOLDS].folded()
    total, edges = await relation_queries.search(generation, query)
    records = await _records(generation, edges, query)
    return await reply_with_relations(
        request, RelationPage(**page_of(query, total), relations=records), records
    )


@Route("GET", f"{PREFIX}/relations/{{id}}", "browse", RelationRecord)
async def get_relation(request: web.Request, query: Period) -> web.StreamResponse:
    """One relation, current or not."""
    generation, key = await request.app[FOLDS].folded(), key_in(request, "relation")
    edge = or_not_found(await relation_queries.get(generation, key, query), "relation")
    (record,) = await _records(generation, [edge], query)
    return await reply_with_relations(request, record, [record])


async def _records(generation: Generation, edges: list[Edge], period: Period) -> list[RelationRecord]:
    last_runs, records = await relation_queries.last_runs_of(generation, edges, period), []
    for edge in edges:
        records.append(record := relation_record(edge.relation, edge.is_current, edge.mappings))
        if edge.relation.type == "writes":
            last = last_runs.get(edge.relation.key)
            record["lastRun"] = run_summary_record(*last) if last else None
    return records
