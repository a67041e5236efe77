"""The graph of jobs and datasets."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.errors import ApiError
from wakeline_api.marquez import rendering
from wakeline_api.marquez.answering import answering
from wakeline_api.marquez.names import job_name
from wakeline_api.marquez.node_ids import find_node, node_id
from wakeline_api.marquez.parameters import Depth, Text
from wakeline_api.marquez.paths import API
from wakeline_api.marquez.records import MarquezDatasetData, MarquezEdge, MarquezEdges, MarquezJobData
from wakeline_api.routing import Route
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Query
from wakeline_service.answers.inventory.datasets import brief_datasets
from wakeline_service.answers.inventory.jobs import FullJob, jobs_with_runs
from wakeline_service.answers.inventory.neighbourhood import neighbourhood_of
from wakeline_service.answers.inventory.reading import Reading

# A node has no `facets`, only the fields that these fill.
_SHOWN_FACETS = {"dataSource", "lifecycleStateChange", "jobType", "sourceCodeLocation"}


class LineageQuery(Query):
    node_id: Text
    depth: Depth = 20


class MarquezNode(MarquezEdges):
    type: Literal["DATASET", "JOB"]
    data: MarquezDatasetData | MarquezJobData


class MarquezGraph(TypedDict):
    graph: list[MarquezNode]


@Route("GET", f"{API}/lineage", "browse", MarquezGraph)
@answering
async def get_lineage(request: web.Request, reading: Reading, query: LineageQuery) -> MarquezGraph:
    """The jobs around a job or dataset in any direction, with all their datasets."""
    start = await find_node(reading, query.node_id)
    if start.column is not None or start.version is not None:
        raise ApiError(404, f"This nodeId is not a job's or a dataset's. Ask {API}/column-lineage.")
    found = await neighbourhood_of(reading, start.asset, query.depth)
    assets = await reading.generation.assets.load(found.jobs | found.datasets)
    datasets = await brief_datasets(
        reading, [a for a in assets.values() if a.type == "dataset"], _SHOWN_FACETS
    )
    jobs = await jobs_with_runs(reading, [a for a in assets.values() if a.type == "job"], 1, _SHOWN_FACETS)
    # Two jobs can go by one name, as `kid` under `dag` and `dag.kid` do. They are then one node.
    ids = {each.asset.key: node_id("dataset", each.asset.namespace, each.asset.name) for each in datasets}
    ids |= {each.asset.key: node_id("job", each.asset.namespace, job_name(each.descent)) for each in jobs}
    used, edges = defaultdict[tuple[str, bool], dict[Key, AssetState]](dict), set[tuple[str, str]]()
    for job, dataset, is_write in (each for each in found.flows if each.job in ids and each.dataset in ids):
        used[ids[job], is_write][dataset] = assets[dataset]
        edges.add((ids[job], ids[dataset]) if is_write else (ids[dataset], ids[job]))
    nodes = {ids[each.asset.key]: _node(rendering.dataset_data(each)) for each in datasets}
    for each in sorted(jobs, key=lambda job: len(job.asset.name)):
        own = ids[each.asset.key]
        nodes[own] = _node(_job_data(request, each, used[own, False].values(), used[own, True].values()))
    for origin, destination in sorted(edges):
        edge = MarquezEdge(origin=origin, destination=destination)
        nodes[origin]["outEdges"].append(edge)
        nodes[destination]["inEdges"].append(edge)
    return {"graph": [nodes[each] for each in sorted(nodes)]}


def _node(data: MarquezDatasetData | MarquezJobData) -> MarquezNode:
    is_dataset = data["type"] == "DB_TABLE"
    return {
        "id": node_id("dataset" if is_dataset else "job", data["namespace"], data["name"]),
        "type": "DATASET" if is_dataset else "JOB",
        "data": data,
        "inEdges": [],
        "outEdges": [],
    }


def _job_data(
    request: web.Request, job: FullJob, inputs: Iterable[AssetState], outputs: Iterable[AssetState]
) -> MarquezJobData:
    return {
        **rendering.job_base(request, job, inputs, outputs),
        "currentRunUuid": rendering.id_of_run(job.runs[0]) if job.runs else None,
    }
