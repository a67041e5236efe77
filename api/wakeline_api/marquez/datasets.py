"""Datasets and their versions."""

from collections import defaultdict

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.marquez import rendering
from wakeline_api.marquez.answering import answering
from wakeline_api.marquez.errors import missing
from wakeline_api.marquez.names import dataset_in, key_of, uuid_of
from wakeline_api.marquez.namespaces import namespace_in
from wakeline_api.marquez.parameters import Paged
from wakeline_api.marquez.paths import DATASET, NAMESPACE
from wakeline_api.marquez.records import (
    MarquezColumnLineage,
    MarquezDataset,
    MarquezDatasetVersion,
    MarquezInputField,
)
from wakeline_api.routing import Route
from wakeline_service.answers.inventory.columns import Link
from wakeline_service.answers.inventory.dataset_versions import (
    DatasetVersion,
    dataset_version_by_id,
    dataset_versions,
)
from wakeline_service.answers.inventory.datasets import FullDataset, full_datasets
from wakeline_service.answers.inventory.reading import Reading
from wakeline_service.answers.inventory.version_ids import schema_version
from wakeline_store.graph.asset_lists import AssetChoice, AssetLists


class MarquezDatasets(TypedDict):
    datasets: list[MarquezDataset]
    totalCount: int


class MarquezDatasetVersions(TypedDict):
    versions: list[MarquezDatasetVersion]
    totalCount: int


@Route("GET", f"{NAMESPACE}/datasets", "browse", MarquezDatasets)
@answering
async def list_datasets(request: web.Request, reading: Reading, query: Paged) -> MarquezDatasets:
    """The datasets of a namespace, by name."""
    lists, choice = (
        AssetLists(reading.generation),
        AssetChoice("dataset", await namespace_in(request, reading)),
    )
    page = await full_datasets(reading, await lists.page(choice, "name", query.offset, query.limit))
    return {"datasets": [_dataset(request, each) for each in page], "totalCount": await lists.count(choice)}


@Route("GET", DATASET, "browse", MarquezDataset)
@answering
async def get_dataset(request: web.Request, reading: Reading) -> MarquezDataset:
    """One dataset."""
    for full in await full_datasets(reading, [await dataset_in(request, reading)]):
        return _dataset(request, full)
    raise missing("Dataset", request.match_info["name"])


@Route("GET", f"{DATASET}/versions", "browse", MarquezDatasetVersions)
@answering
async def list_dataset_versions(
    request: web.Request, reading: Reading, query: Paged
) -> MarquezDatasetVersions:
    """One version for each run that wrote the dataset, newest first."""
    total, page = await dataset_versions(
        reading, await dataset_in(request, reading), query.offset, query.limit
    )
    return {"versions": [_version(request, each) for each in page], "totalCount": total}


@Route("GET", f"{DATASET}/versions/{{version}}", "browse", MarquezDatasetVersion)
@answering
async def get_dataset_version(request: web.Request, reading: Reading) -> MarquezDatasetVersion:
    """One version of a dataset."""
    asset, text = await dataset_in(request, reading), request.match_info["version"]
    if (key := key_of(text)) and (version := await dataset_version_by_id(reading, asset, key)):
        return _version(request, version)
    raise missing("Dataset version", text)


def _dataset(request: web.Request, full: FullDataset) -> MarquezDataset:
    return {
        **rendering.dataset_data(full),
        "currentVersion": rendering.version_uuid(full.asset.key, full.writer),
        "columnLineage": _column_lineage(full.sources) or None,
        "facets": rendering.facets_record(request, full.facets),
        "deleted": full.is_deleted,
    }


def _column_lineage(links: list[Link]) -> list[MarquezColumnLineage]:
    inputs = defaultdict[str, dict[tuple[str, str, str], MarquezInputField]](dict)
    for source, _, (column, target, steps) in links:
        inputs[target or ""][source.namespace, source.name, column] = {
            "namespace": source.namespace,
            "dataset": source.name,
            "field": column,
            **rendering.transformation(steps),
        }
    return [
        {
            "name": name,
            "inputFields": [own[key] for key in sorted(own)],
            **rendering.shared_transformation(own.values()),
        }
        for name, own in sorted(inputs.items())
    ]


def _version(request: web.Request, version: DatasetVersion) -> MarquezDatasetVersion:
    key, writer = version.dataset.asset.key, version.writer
    return {
        **rendering.dataset_base(version.dataset),
        "createdAt": rendering.when(version.first),
        "fields": rendering.fields_record(version.columns),
        "description": version.description,
        "version": rendering.version_uuid(key, writer.run.key if writer else None),
        "lifecycleState": rendering.lifecycle_state(version.facets),
        "currentSchemaVersion": uuid_of(schema_version(key, version.columns)) if version.columns else None,
        "createdByRun": rendering.run_record(request, writer) if writer else None,
        "facets": rendering.facets_record(request, version.facets),
    }
