"""The terms by which a search finds a dataset's columns. A schema that repeats writes nothing."""

from wakeline_lineage.answers.terms import terms_of
from wakeline_lineage.rules.schemas import columns_from
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import FoldBatch
from wakeline_store.slicing import in_slices


async def changed_column_terms(batch: FoldBatch) -> dict[Key, list[str]]:
    assets, changed = batch.assets, list[AssetState]()
    async for key, asset in in_slices(assets.states.items()):
        if asset.schema_sources() or assets.was(key, "schema") or assets.was(key, "partialSchemas"):
            before = assets.before(key)
            if before is None or _naming_schemas(before) != _naming_schemas(asset):
                changed.append(asset)
    await batch.load_structures(each.structure for asset in changed for each in asset.schema_sources())
    return {asset.key: _terms(batch, asset) async for asset in in_slices(changed)}


def _naming_schemas(asset: AssetState) -> list[Key]:
    """A partial schema adds names only while no full one is later."""
    full = asset.schema
    later = [each.digest for each in asset.live_partials() if full is None or each.order > full.order]
    return [full.digest if full else b"", *later]


def _terms(batch: FoldBatch, asset: AssetState) -> list[str]:
    columns = columns_from(asset.key, asset.schema, asset.live_partials(), batch.structures)
    return terms_of(column.name for column in columns)
