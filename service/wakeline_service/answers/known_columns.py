"""Whether a dataset has, or ever had, a column."""

from typing import NamedTuple

from wakeline_lineage.facets.column_lineage import SOURCELESS
from wakeline_lineage.rules.schemas import columns_from
from wakeline_lineage.structure import EventStructure, columns_in
from wakeline_lineage.walk.columns import matching
from wakeline_schemas.ids import Key
from wakeline_service.answers.tracing import Trace
from wakeline_store.graph.generation import Generation


class MissingColumn(NamedTuple):
    is_sure: bool  # the dataset has a full schema
    known: set[str]


async def missing_column(
    generation: Generation, trace: Trace, dataset: Key, column: str
) -> MissingColumn | None:
    """Under any of the dataset's names. Its history is read only for a column that it lacks today."""
    names = trace.names_of(dataset)
    around = trace.walk.surroundings
    known = {name for key in names if key in around for name in around[key].mapped_columns()}
    if matching(column, {*known}):
        return None
    assets = (await generation.assets.load(names)).values()
    structures = await generation.structures.load(s.structure for a in assets for s in a.schema_sources())
    known |= {c.name for a in assets for c in columns_from(a.key, a.schema, a.live_partials(), structures)}
    if matching(column, {*known}):
        return None
    history = await generation.structures.load(await generation.structures.naming(names))
    ever = {name for each in history.values() for key in names for name in _columns_named(each, key)}
    if matching(column, {*ever}):
        return None
    is_sure = any(a.schema and columns_from(a.key, a.schema, (), structures) for a in assets)
    return MissingColumn(is_sure, known | ever)


def _columns_named(structure: EventStructure, dataset: Key) -> set[str]:
    if (asset := structure.assets.get(dataset)) is None:
        return set()
    names = {c.name for text in (asset.schema_text, asset.values.get("readSchema")) for c in columns_in(text)}
    for edge in structure.edges.values():
        if edge.source == dataset:
            names.update(mapping.source for mapping in edge.mappings())
        if edge.target == dataset:
            names.update(mapping.target for mapping in edge.mappings() if mapping.target)
    return names.union(asset.values.get(SOURCELESS, ()))
