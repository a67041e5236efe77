"""The graph of jobs and datasets."""

from collections import defaultdict
from typing import Literal

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.errors import ApiError
from wakeline_api.marquez import rendering
from wakeline_api.marquez.answering import answering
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
    flows = [each for each in found.flows if each.job in assets and each.dataset in assets]
    used = defaultdict[tuple[Key, bool], list[AssetState]](list)
    for job, dataset, is_write in flows:
        used[job, is_write].append(assets[dataset])
    nodes = {each.asset.key: _node(rendering.dataset_data(each)) for each in datasets}
    for each in jobs:
        key = each.asset.key
        nodes[key] = _node(_job_data(request, each, used[key, False], used[key, True]))
    ends = [(job, dataset) if is_write else (dataset, job) for job, dataset, is_write in flows]
    edges = [(nodes[source], nodes[target]) for source, target in ends if source in nodes and target in nodes]
    for origin, destination in sorted(edges, key=lambda edge: (edge[0]["id"], edge[1]["id"])):
        edge = MarquezEdge(origin=origin["id"], destination=destination["id"])
        origin["outEdges"].append(edge)
        destination["inEdges"].append(edge)
    return {"graph": sorted(nodes.values(), key=lambda node: node["id"])}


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
    request: web.Request, job: FullJob, inputs: list[AssetState], outputs: list[AssetState]
) -> MarquezJobData:
    return {
        **rendering.job_base(request, job, inputs, outputs),
        "currentRunUuid": rendering.id_of_run(job.runs[0]) if job.runs else None,
    }
