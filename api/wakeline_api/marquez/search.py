"""Search by name."""

from dataclasses import replace
from typing import Annotated, Literal

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.marquez.answering import answering
from wakeline_api.marquez.names import job_name
from wakeline_api.marquez.node_ids import node_id
from wakeline_api.marquez.parameters import Date, Limit, Text, one_of
from wakeline_api.marquez.paths import API
from wakeline_api.marquez.rendering import when
from wakeline_api.routing import Route
from wakeline_lineage.answers.terms import searchable
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.queries import Query
from wakeline_service.answers.inventory.job_search import descents_through
from wakeline_service.answers.inventory.reading import Reading
from wakeline_store.graph.asset_lists import AssetChoice, AssetLists
from wakeline_store.mongo.window import Window

_TYPES: dict[str | None, AssetType] = {"DATASET": "dataset", "JOB": "job"}


class SearchQuery(Query):
    q: Text
    filter: Annotated[str, one_of("DATASET", "JOB")] | None = None
    namespace: str | None = None
    before: Date | None = None
    after: Date | None = None
    sort: Annotated[str, one_of("NAME", "UPDATE_AT")] = "NAME"
    limit: Limit = 10


class MarquezResult(TypedDict):
    type: Literal["DATASET", "JOB"]
    name: str
    updatedAt: str
    namespace: str
    nodeId: str


class MarquezResults(TypedDict):
    totalCount: int
    results: list[MarquezResult]


@Route("GET", f"{API}/search", "browse", MarquezResults)
@answering
async def search(_request: web.Request, reading: Reading, query: SearchQuery) -> MarquezResults:
    """Datasets and jobs by any part of their names."""
    choice = AssetChoice(
        _TYPES.get(query.filter), query.namespace, query.q, Window(query.after, query.before)
    )
    by_name = query.sort == "NAME"
    page = await AssetLists(reading.generation).page(
        choice, "name" if by_name else "latest first", 0, query.limit
    )
    descents = await reading.lines_of_descent(each.key for each in page if each.type == "job")
    lines = [descents.get(each.key, [each]) for each in page]
    if choice.type != "dataset":
        # Dots join the names in a job's name, so a part without one lies within a single name.
        lines += await descents_through(reading, replace(choice, text=max(query.q.split("."), key=len)))
    named, text = {line[-1].key: (line[-1], job_name(line)) for line in lines}, searchable(query.q)
    found = [(asset, name) for asset, name in named.values() if text in searchable(name)]
    found.sort(key=lambda each: (each[1], each[0].type, each[0].namespace))
    if not by_name:
        found.sort(key=lambda each: each[0].last, reverse=True)
    results = [_result(*each) for each in found[: query.limit]]
    return {"totalCount": len(results), "results": results}


def _result(asset: AssetState, name: str) -> MarquezResult:
    return {
        "type": "JOB" if asset.type == "job" else "DATASET",
        "name": name,
        "updatedAt": when(asset.last),
        "namespace": asset.namespace,
        "nodeId": node_id(asset.type, asset.namespace, name),
    }
