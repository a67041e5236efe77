"""The lineage graph."""

from aiohttp import web

from wakeline_api.errors import or_not_found
from wakeline_api.native.paths import PREFIX
from wakeline_api.native.rendering import asset_record, owner_records, relation_record, run_summary_record
from wakeline_api.native.runs import find_run
from wakeline_api.routing import GRAPH_CACHE, Route
from wakeline_api.streaming import reply_with_relations
from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key, parse_public_id
from wakeline_schemas.queries import GraphQuery
from wakeline_schemas.records import Graph, RelationRecord
from wakeline_service.queries.graph import GraphNode, walk_graph
from wakeline_service.queries.relations import Edge
from wakeline_store.graph.generation import Generation


@Route("GET", f"{PREFIX}/graph", "read", Graph)
async def get_graph(request: web.Request, query: GraphQuery) -> web.StreamResponse:
    """Walk the lineage of an asset or a run."""
    generation, cache = await request.app[GRAPH_CACHE].up_to_date()
    graph = or_not_found(await walk_graph(generation, cache, query, await _start(generation, query)), "asset")
    nodes, edges = [_node(node, query) for node in graph.nodes], [_edge(edge) for edge in graph.edges]
    return await reply_with_relations(
        request, {"nodes": nodes, "edges": edges, "truncated": graph.is_truncated}, edges
    )


async def _start(generation: Generation, query: GraphQuery) -> Key | Run:
    if query.run is None:
        return or_not_found(parse_public_id("asset", query.asset or ""), "asset")
    return await find_run(generation, query.run, "run")


def _node(node: GraphNode, query: GraphQuery) -> dict[str, object]:
    asset = node.asset
    record: dict[str, object] = {**asset_record(asset), "depth": node.depth, "owners": owner_records(asset)}
    if asset.type == "job":
        record["latestRun"] = run_summary_record(asset.latest_run) if asset.latest_run else None
    if query.column is not None:
        record["tracedColumns"] = node.columns
    return record


def _edge(edge: Edge) -> RelationRecord:
    record = relation_record(edge.relation, edge.is_current, edge.mappings)
    if edge.is_inferred:
        record["inferred"] = True
    return record
