"""The graph of columns."""

from collections import defaultdict
from typing import Literal

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.errors import ApiError
from wakeline_api.marquez import rendering
from wakeline_api.marquez.answering import answering
from wakeline_api.marquez.errors import missing
from wakeline_api.marquez.lineage import LineageQuery
from wakeline_api.marquez.names import uuid_of
from wakeline_api.marquez.node_ids import field_id, find_node
from wakeline_api.marquez.paths import API
from wakeline_api.marquez.records import MarquezEdges, MarquezInputField, MarquezTransformation
from wakeline_api.routing import Route
from wakeline_schemas.queries import Flag
from wakeline_service.answers.inventory.column_starts import has_column, tables_of
from wakeline_service.answers.inventory.columns import ColumnGraph, TableColumn, column_graph
from wakeline_service.answers.inventory.reading import Reading


class ColumnLineageQuery(LineageQuery):
    with_downstream: Flag = False


class MarquezVersionedField(MarquezInputField):
    datasetVersion: str


class MarquezFieldData(MarquezTransformation):
    namespace: str
    dataset: str
    datasetVersion: str
    field: str
    fieldType: str
    inputFields: list[MarquezVersionedField]


class MarquezFieldNode(MarquezEdges):
    type: Literal["DATASET_FIELD"]
    data: MarquezFieldData


class MarquezFieldGraph(TypedDict):
    graph: list[MarquezFieldNode]


@Route("GET", f"{API}/column-lineage", "browse", MarquezFieldGraph)
@answering
async def get_column_lineage(
    _request: web.Request, reading: Reading, query: ColumnLineageQuery
) -> MarquezFieldGraph:
    """The columns upstream, and on request downstream, of a field, a dataset or a job's outputs."""
    asset, column, version = await find_node(reading, query.node_id)
    if version and query.with_downstream:
        raise ApiError(400, "Node version cannot be specified when withDownstream is true.")
    starts = await tables_of(reading, asset, version)
    if starts is None:
        raise missing(f"{asset.type.capitalize()} version", uuid_of(version or b""))
    graph = await column_graph(
        reading,
        starts,
        column,
        max(1, query.depth),
        downstream=query.with_downstream,
        of_versions=bool(version),
    )
    if column is not None and not graph.sources and not await has_column(reading, asset.key, column):
        raise missing("Field", column)
    return {"graph": _nodes(graph, with_versions=bool(version))}


def _nodes(graph: ColumnGraph, *, with_versions: bool) -> list[MarquezFieldNode]:
    versions = {table: rendering.version_uuid(table.dataset, run) for table, run in graph.writers.items()}
    ids = {
        each: field_id(
            graph.datasets[each.table.dataset], each.name, versions[each.table] if with_versions else None
        )
        for each in graph.sources
    }
    in_order, targets = sorted(ids, key=ids.__getitem__), defaultdict(list)
    for column in in_order:
        for source in graph.sources[column]:
            targets[source].append(column)

    def named(column: TableColumn, transformation: MarquezTransformation) -> MarquezVersionedField:
        dataset = graph.datasets[column.table.dataset]
        return {
            "namespace": dataset.namespace,
            "dataset": dataset.name,
            "datasetVersion": versions[column.table],
            "field": column.name,
            **transformation,
        }

    def node(column: TableColumn) -> MarquezFieldNode:
        sources = sorted(graph.sources[column], key=ids.__getitem__)
        inputs = [named(each, rendering.transformation(graph.sources[column][each])) for each in sources]
        return {
            "id": ids[column],
            "type": "DATASET_FIELD",
            "data": {
                **named(column, rendering.shared_transformation(inputs)),
                "fieldType": (graph.type_of(column) or "") if inputs else "",
                "inputFields": inputs,
            },
            # Marquez makes a column the origin of its own edges, whichever way they lead.
            "inEdges": [{"origin": ids[column], "destination": ids[each]} for each in sources],
            "outEdges": [{"origin": ids[column], "destination": ids[each]} for each in targets[column]],
        }

    return [node(column) for column in in_order]
