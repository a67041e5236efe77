"""Relations between assets."""

from aiohttp import web

from wakeline_api.errors import not_found
from wakeline_api.inputs import read_query
from wakeline_api.native.paths import PREFIX, key_in
from wakeline_api.native.rendering import relation_record
from wakeline_api.routing import FOLDS, Route, json_reply
from wakeline_schemas.queries import Period, RelationQuery
from wakeline_schemas.records import RelationPage, RelationRecord
from wakeline_service.queries import relations as relation_queries


async def list_relations(request: web.Request) -> web.Response:
    """Relations, by id: the current ones unless the time parameters say otherwise."""
    query = read_query(request, RelationQuery)
    total, edges = await relation_queries.search(await request.app[FOLDS].folded(), query)
    records = [relation_record(edge.relation, edge.is_current, edge.mappings) for edge in edges]
    return json_reply(RelationPage(total=total, offset=query.offset, limit=query.limit, relations=records))


async def get_relation(request: web.Request) -> web.Response:
    """One relation, current or not."""
    period = read_query(request, Period)
    edge = await relation_queries.get(await request.app[FOLDS].folded(), key_in(request, "relation"), period)
    if edge is None:
        raise not_found("relation")
    return json_reply(relation_record(edge.relation, edge.is_current, edge.mappings))


ROUTES = [
    Route("GET", f"{PREFIX}/relations", list_relations, "read", RelationPage, query=RelationQuery),
    Route("GET", f"{PREFIX}/relations/{{id}}", get_relation, "read", RelationRecord, query=Period),
]
