"""A dataset's versions: one for each run that names it as an output, and one from before any did."""

from dataclasses import dataclass

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.records import ColumnRecord
from wakeline_schemas.times import EventOrder
from wakeline_service.answers.inventory.datasets import FullDataset, brief_datasets
from wakeline_service.answers.inventory.facets import Facets
from wakeline_service.answers.inventory.reading import Reading
from wakeline_service.answers.inventory.runs import FullRun, full_runs, with_datasets
from wakeline_service.answers.inventory.version_ids import writer_in
from wakeline_service.answers.last_writers import MOST_LINEAGES
from wakeline_store.graph.earlier_runs import writings_of
from wakeline_store.graph.run_lists import RunLists, RunTotals


@dataclass(slots=True)
class DatasetVersion:
    dataset: FullDataset
    first: EventOrder
    writer: FullRun | None
    columns: list[ColumnRecord]
    description: str | None
    facets: Facets


async def dataset_versions(
    reading: Reading, asset: AssetState, offset: int, limit: int
) -> tuple[int, list[DatasetVersion]]:
    """Newest first."""
    await reading.learn_names([asset.key])
    names, lists = reading.names.get(asset.key, {}), RunLists(reading.generation)
    writings = await writings_of(reading.generation, names, None, MOST_LINEAGES)
    reading.is_cut |= len(writings) == MOST_LINEAGES
    lineages = list({each.lineage for each in writings})
    totals = await lists.totals(lineages)
    written = totals.runs if totals else 0
    total = written + (totals is None or await _was_there_before(lists, names, totals))
    writers: list[Run | None] = [*await lists.of_lineages(lineages, offset, limit)]
    if offset <= written < min(total, offset + limit):
        writers.append(None)
    return total, await _versions(reading, asset, writers)


async def dataset_version_by_id(reading: Reading, asset: AssetState, version: Key) -> DatasetVersion | None:
    writer = await writer_of(reading, asset.key, version)
    if writer is None and version != asset.key:
        return None
    return next(iter(await _versions(reading, asset, [writer])), None)


async def writer_of(reading: Reading, dataset: Key, version: Key) -> Run | None:
    """None for the first version, and for an id that is not of this dataset."""
    await reading.learn_names([dataset])
    stored = await reading.generation.runs.load([writer_in(dataset, version) or b""])
    for full in (await with_datasets(reading, stored.values())).values():
        if full.run.run_id is not None and full.outputs.keys() & reading.names.get(dataset, {}).keys():
            return full.run
    return None


async def _was_there_before(lists: RunLists, names: dict[Key, AssetState], writers: RunTotals) -> bool:
    is_older = any(each.first < writers.first for each in names.values())
    return await lists.was_read(names, writers.first_completion) or is_older


async def _versions(reading: Reading, asset: AssetState, writers: list[Run | None]) -> list[DatasetVersion]:
    """Only the current one shows what is known of the dataset today, where its writer said nothing."""
    versions = []
    for now in await brief_datasets(reading, [asset], None):
        names = reading.names[asset.key]
        current = (await reading.current_writers([asset.key])).get(asset.key)
        runs = await full_runs(reading, filter(None, writers), about=names)
        for writer in writers:
            version = DatasetVersion(now, asset.first, None, [], None, {})
            if (writer and writer.key) == current:
                version.columns, version.description = now.columns, now.description
                version.facets = dict(now.facets)
            if writer is None:
                versions.append(version)
            elif writer.key in runs:
                versions.append(_as_written(version, runs[writer.key], list(names)))
    return versions


def _as_written(version: DatasetVersion, writer: FullRun, names: list[Key]) -> DatasetVersion:
    version.first, version.writer = writer.run.first, writer
    for name in filter(writer.outputs.__contains__, names):
        version.facets |= writer.asset_facets.get(name, {}) | writer.outputs[name].facets
        for said in (each.assets[name] for each in writer.structures if name in each.assets):
            version.description = said.description or version.description
            if said.schema_text and not (version.columns and "partialSchema" in said.values):
                version.columns = [column.as_record() for column in said.columns()]
    # Tags belong to a column, not to one version of it.
    tags = {each["name"]: each["tags"] for each in version.dataset.columns if "tags" in each}
    for column in version.columns:
        if column["name"] in tags:
            column["tags"] = tags[column["name"]]
    return version
