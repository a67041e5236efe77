"""dbt, as `openlineage-dbt` reports it. The functions named here are of its `DbtArtifactProcessor`."""

import re
from collections.abc import Iterator, Set
from typing import Any

from msgspec.structs import replace

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.fields import Entry, LineageFields
from wakeline_lineage.building.producer import Producer
from wakeline_lineage.building.reading import Json, Reader
from wakeline_lineage.facets.column_lineage import UNPLACED
from wakeline_schemas.masking import mask_text
from wakeline_schemas.records import INFERRED_SOURCE

# With structured logs a test "writes" the table for its failing rows, which dbt makes only if asked to.
_AUDIT_TABLE = re.compile(r"(^|[._])dbt_test__audit(\.|$)", re.IGNORECASE)
_FROM_CTES = "fromCtes"
_INFERRED = {"description": f"{INFERRED_SOURCE}: dbt named a CTE, which may stand for this input"}


def prepare(fields: LineageFields, presets: Set[str]) -> LineageFields:
    if "dbt" not in presets:
        return fields
    return replace(fields, datasets=[_corrected(entry, fields.datasets) for entry in fields.datasets])


def finish(builder: StructureBuilder, fields: LineageFields) -> None:
    if "dbt" in builder.presets:
        _note_unplaced(builder, fields)
        _remove_audit_tables(builder)
    tags = _model_tags(fields)
    for asset in builder.assets.values():
        # Without a catalog, which types every column, `extract_dataset_data` lists only the documented ones.
        if asset.schema_text is not None and {bool(c.type) for c in asset.columns()} != {True}:
            asset.values["partialSchema"] = True
        if asset.is_output and tags is not None:
            asset.values["modelTags"] = tags


def _corrected(entry: Entry, datasets: list[Entry]) -> Entry:
    if entry.role != "outputs" or type(entry.facets) is not dict:
        return entry
    if _AUDIT_TABLE.search(entry.name):
        return replace(entry, facets=None)  # the entry stays for now, since positions refer to the payload
    lineage = entry.facets.get("columnLineage")
    if type(lineage) is not dict or type(lineage.get("fields")) is not dict:
        return entry
    return replace(entry, facets=entry.facets | {"columnLineage": _without_ctes(lineage, datasets)})


def _without_ctes(lineage: Json, datasets: list[Entry]) -> Json:
    """The SQL parser cannot see through `with c as (select * from t)`, and gives `c` as the source.

    `_format_dataset_name` qualifies every real table. If one CTE is named and one input is not, the CTE is
    taken to be that input, and the mapping says so. Otherwise the inputs that no mapping names become gaps.
    If there is none, any input may be meant, and leaving all out would show a column in use as unused.
    """
    named = {source["name"] for source in _sources(lineage)}
    ctes = {name for name in named if name and "." not in name} - {entry.name for entry in datasets}
    if not ctes:
        return lineage
    inputs = {(entry.namespace, entry.name) for entry in datasets if entry.role == "inputs"}
    tables = {name.casefold() for name in named}
    left = [each for each in inputs if each[1].casefold() not in tables]
    meant = left if len(left) == 1 and len(ctes) == 1 else [] if left else sorted(inputs)

    unplaced: list[tuple[str, str | None]] = []

    def corrected(holder: Any, key: str, column: str | None) -> Any:
        if type(holder) is not dict or type(holder.get(key)) is not list:
            return holder
        sources = []
        for source in holder[key]:
            if not _is_named(source) or source["name"] not in ctes:
                sources.append(source)
            else:
                if type(source.get("field")) is str:
                    unplaced.append((mask_text(source["field"]), column and mask_text(column)))
                steps = source.get("transformations")
                steps = [*(steps if type(steps) is list else ()), _INFERRED]
                sources += [
                    source | {"namespace": namespace, "name": name, "transformations": steps}
                    for namespace, name in meant
                ]
        return holder | {key: sources}

    columns = {name: corrected(column, "inputFields", name) for name, column in lineage["fields"].items()}
    return {**corrected(lineage, "dataset", None), "fields": columns, _FROM_CTES: tuple(unplaced)}


def _note_unplaced(builder: StructureBuilder, fields: LineageFields) -> None:
    """The guess at a CTE's table may be wrong or missing, so an impact tries each input."""
    for entry in fields.datasets:
        lineage = entry.facets.get("columnLineage") if type(entry.facets) is dict else None
        # A tuple is ours: JSON has none.
        if type(lineage) is not dict or type(pairs := lineage.get(_FROM_CTES)) is not tuple:
            continue
        if entry.name and (output := builder.asset("dataset", entry.namespace, entry.name, (entry.role,))):
            output.values[UNPLACED] = [list(pair) for pair in sorted(set(pairs), key=ascii)]


def _sources(lineage: Json) -> Iterator[Json]:
    lists = [column.get("inputFields") for column in lineage["fields"].values() if type(column) is dict]
    for sources in (*lists, lineage.get("dataset")):
        if type(sources) is list:
            yield from filter(_is_named, sources)


def _is_named(source: Any) -> bool:
    return type(source) is dict and type(source.get("name")) is str


def _remove_audit_tables(builder: StructureBuilder) -> None:
    """One that the event also reads from does exist."""
    unused = {key for key, a in builder.assets.items() if a.is_output and _AUDIT_TABLE.search(a.name)}
    for edge in builder.edges.values() if unused else ():
        if edge.type != "writes":
            unused -= {edge.source, edge.target}
    for key in unused:
        del builder.assets[key]
    for key in [key for key, edge in builder.edges.items() if edge.target in unused]:
        del builder.edges[key]


def _model_tags(fields: LineageFields) -> list[list[str | None]] | None:
    """`_build_tags_run_facet` puts a node's tags on its run, beside its `meta` and the client's own tags."""
    facet = fields.run_facets.get("tags") if type(fields.run_facets) is dict else None
    if type(facet) is not dict or type(facet.get("tags")) is not list:
        return None
    own = [tag for tag in facet["tags"] if type(tag) is dict and tag.get("source") == "DBT"]
    labels = Reader().labels({"tags": own}, (), "tags", "key", "value")
    return None if labels is None else [list(label) for label in labels]


PRODUCER = Producer("dbt", prepare, finish)
