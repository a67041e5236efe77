"""Relations between assets."""

from aiohttp import web

from wakeline_api.errors import or_not_found
from wakeline_api.native.paths import PREFIX, key_in
from wakeline_api.native.rendering import page_of, relation_record
from wakeline_api.routing import FOLDS, Route
from wakeline_api.streaming import reply_with_relations
from wakeline_schemas.queries import Period, RelationQuery
from wakeline_schemas.records import RelationPage, RelationRecord
from wakeline_service.queries import relations as relation_queries


@Route("GET", f"{PREFIX}/relations", "read", RelationPage)
async def list_relations(request: web.Request, query: RelationQuery) -> web.StreamResponse:
    """Relations, by id: the current ones unless the time parameters say otherwise."""
    total, edges = await relation_queries.search(await request.app[FOLDS].folded(), query)
    records = [relation_record(edge.relation, edge.is_current, edge.mappings) for edge in edges]
    return await reply_with_relations(
        request, RelationPage(**page_of(query, total), relations=records), records
    )


@Route("GET", f"{PREFIX}/relations/{{id}}", "read", RelationRecord)
async def get_relation(request: web.Request, query: Period) -> web.StreamResponse:
    """One relation, current or not."""
    generation, key = await request.app[FOLDS].folded(), key_in(request, "relation")
    edge = or_not_found(await relation_queries.get(generation, key, query), "relation")
    record = relation_record(edge.relation, edge.is_current, edge.mappings)
    return await reply_with_relations(request, record, [record])
