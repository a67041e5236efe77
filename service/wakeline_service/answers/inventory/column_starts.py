"""Where a walk of columns begins."""

from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.walk.columns import ColumnNames
from wakeline_schemas.ids import Key
from wakeline_service.answers.inventory.columns import Table, links_at
from wakeline_service.answers.inventory.dataset_versions import writer_of
from wakeline_service.answers.inventory.jobs import job_versions
from wakeline_service.answers.inventory.reading import Reading
from wakeline_service.queries.assets import columns_of
from wakeline_store.graph.job_links import current_outputs


async def tables_of(reading: Reading, asset: AssetState, version: Key | None) -> list[Table] | None:
    """A dataset, or a job's outputs. None if it has no such version."""
    if version is None:
        keys = (
            await current_outputs(reading.generation.relations, {asset.key})
            if asset.type == "job"
            else [asset.key]
        )
        return [Table(key) for key in sorted(keys)]
    if asset.type == "job":
        named = (each.latest for each in await job_versions(reading, asset.key) if each.key == version)
        run = next(named, None)
        return None if run is None else [Table(key, run.run.key) for key in sorted(run.outputs)]
    if writer := await writer_of(reading, asset.key, version):
        return [Table(asset.key, writer.key)]
    return [Table(asset.key)] if version == asset.key else None


async def has_column(reading: Reading, dataset: Key, column: str) -> bool:
    """In a schema under any of its names, or as the source of another column."""
    names = list(reading.names.get(dataset, ()))
    links = await links_at(reading, names, upstream=False)
    known = {each.mapping.source for own in links.values() for each in own}
    for asset in (await reading.generation.assets.load(names)).values():
        known.update(each["name"] for each in await columns_of(reading.generation, asset))
    return bool(ColumnNames(known).matching(column))
