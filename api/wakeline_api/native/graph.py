"""The lineage graph."""

from aiohttp import web

from wakeline_api.errors import or_not_found
from wakeline_api.native.paths import PREFIX
from wakeline_api.native.rendering import asset_record, owner_records, relation_record, run_summary_record
from wakeline_api.native.runs import find_run
from wakeline_api.routing import GRAPH_CACHE, Route
from wakeline_api.streaming import reply_with_relations
from wakeline_lineage.rules.run import Run, RunSummary
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.walk.gaps import Gap
from wakeline_schemas.ids import Key, parse_public_id, public_id
from wakeline_schemas.queries import GraphQuery
from wakeline_schemas.records import Gap as GapRecord
from wakeline_schemas.records import Graph, LatestRun, RelationRecord
from wakeline_service.queries.graph import walk_graph
from wakeline_service.queries.graph_result import GraphEdge, GraphNode, GraphResult
from wakeline_service.queries.run_status import RunStatus
from wakeline_store.graph.generation import Generation


@Route("GET", f"{PREFIX}/graph", "browse", Graph)
async def get_graph(request: web.Request, query: GraphQuery) -> web.StreamResponse:
    """Walk the lineage of an asset or a run."""
    generation, cache = await request.app[GRAPH_CACHE].up_to_date()
    graph = or_not_found(await walk_graph(generation, cache, query, await _start(generation, query)), "asset")
    nodes = [_node(node, graph, query) for node in graph.nodes]
    edges = [_edge(edge, graph) for edge in graph.edges]
    body = {"nodes": nodes, "edges": edges, "truncated": graph.is_truncated}
    if query.column is not None:
        body["gaps"] = gap_records(graph.gaps)
    if query.details:
        body["related"] = [_asset(asset, graph) for asset in graph.related]
    if query.details and query.column is not None:
        body["readers"] = [
            {"dataset": public_id("asset", dataset), "job": public_id("asset", job)}
            for dataset, job in sorted(graph.readers)
        ]
    return await reply_with_relations(request, body, edges)


async def _start(generation: Generation, query: GraphQuery) -> Key | Run:
    if query.run is None:
        return or_not_found(parse_public_id("asset", query.asset or ""), "asset")
    return await find_run(generation, query.run, "run")


def _asset(asset: AssetState, graph: GraphResult) -> dict[str, object]:
    record: dict[str, object] = {**asset_record(asset), "owners": owner_records(asset)}
    if asset.type == "job":
        record["latestRun"] = _run(asset.latest_run, graph)
    return record


def _more(node: GraphNode, graph: GraphResult, *, upstream: bool) -> bool | None:
    answers = {graph.more.get((each.key, upstream), False) for each in node.names or [node.asset]}
    return True in answers or (None if None in answers else False)


def _node(node: GraphNode, graph: GraphResult, query: GraphQuery) -> dict[str, object]:
    record = _asset(node.asset, graph)
    record["depth"] = node.depth
    if query.details:
        record["more"] = {
            "upstream": _more(node, graph, upstream=True),
            "downstream": _more(node, graph, upstream=False),
        }
    if root := graph.roots.get(node.asset.key):
        record["root"] = public_id("asset", root)
    if query.merge:
        record["names"] = [
            {"id": public_id("asset", each.key), "namespace": each.namespace, "name": each.name}
            for each in node.names
        ]
    if query.column is not None:
        record["tracedColumns"] = node.columns
    return record


def _edge(edge: GraphEdge, graph: GraphResult) -> RelationRecord:
    record = relation_record(edge.relation, edge.is_current, edge.mappings)
    if edge.is_inferred:
        record["inferred"] = True
    if edge.writes or edge.relation.type == "writes":
        record["lastRun"] = _run(edge.last_run, graph)
    if edge.writes and edge.relation.type == "feeds":
        jobs = sorted({job for job, _ in edge.writes}, key=lambda job: (job != edge.last_job, job))
        record["jobs"] = [public_id("asset", job) for job in jobs]
    return record


def _run(run: RunSummary | None, graph: GraphResult) -> LatestRun | None:
    return run_summary_record(run, graph.statuses.get(run.run, RunStatus())) if run else None


def gap_records(gaps: set[Gap]) -> list[GapRecord]:
    return [_gap(gap) for gap in sorted(gaps, key=lambda gap: (*gap[:2], gap.job or b""))]


def _gap(gap: Gap) -> GapRecord:
    job = None if gap.job is None else public_id("asset", gap.job)
    return {"from": public_id("asset", gap.source), "to": public_id("asset", gap.target), "job": job}
