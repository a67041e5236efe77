"""The columns that a job reports of an output, and those that a later report has lost."""

from collections import defaultdict
from typing import NamedTuple

from wakeline_lineage.facets.column_lineage import SOURCELESS
from wakeline_lineage.rules.schemas import loosely
from wakeline_lineage.structure import EventStructure, columns_in
from wakeline_schemas.answers.check import ReportPart
from wakeline_schemas.ids import Key


class Write(NamedTuple):
    job: Key
    output: Key


class Report(NamedTuple):
    """A part that was not reported is empty."""

    schema: frozenset[str] = frozenset()  # only a full one
    lineage: frozenset[str] = frozenset()

    def joined(self, other: "Report") -> "Report":
        return Report(self.schema | other.schema, self.lineage | other.lineage)

    def followed_by(self, later: "Report") -> "Report":
        return Report(later.schema or self.schema, later.lineage or self.lineage)


def reports_in(structure: EventStructure) -> dict[Write, Report]:
    mapped: dict[Key, set[str]] = defaultdict(set)
    for edge in structure.edges.values():
        mapped[edge.target].update(mapping.target for mapping in edge.mappings() if mapping.target)
    reports = {}
    for edge in structure.edges.values():
        if edge.type == "writes" and edge.source == structure.main_asset:
            output = structure.assets[edge.target]
            reports[Write(edge.source, edge.target)] = Report(
                frozenset(column.name for column in columns_in(output.full_schemas().get("writes"))),
                frozenset(mapped[edge.target].union(output.values.get(SOURCELESS, ()))),
            )
    return reports


def lost_columns(stored: Report, trial: Report) -> dict[str, list[ReportPart]] | None:
    """None if the two cannot be compared.

    Each part is compared with its like, since a schema may come from a stale catalog.
    """
    # A full schema also tells of a column that only the column lineage had.
    in_schema = stored.schema if stored.schema or trial.lineage else stored.lineage
    missing: dict[ReportPart, set[str]] = {}
    if in_schema and trial.schema:
        missing["schema"] = _missing(in_schema, trial.schema)
    if stored.lineage and trial.lineage:
        # Column lineage may name a struct where it named its fields.
        whole = {loosely(name) for name in trial.lineage}
        missing["columnLineage"] = {
            name for name in _missing(stored.lineage, trial.lineage) if whole.isdisjoint(_structs(name))
        }
    lost: dict[str, list[ReportPart]] = {}
    spelling: dict[str, str] = {}
    for part, names in missing.items():
        for name in sorted(names):
            lost.setdefault(spelling.setdefault(loosely(name), name), []).append(part)
    return lost if missing else None


def _missing(before: frozenset[str], after: frozenset[str]) -> set[str]:
    """Another case or quotes are the same column, unless both spellings were there before."""
    kept = {loosely(name) for name in after - before}
    kept.update(struct for name in after for struct in _structs(name))
    return {name for name in before - after if loosely(name) not in kept}


def _structs(column: str) -> list[str]:
    """Those that hold it."""
    name = loosely(column)
    return [name[:at] for at, letter in enumerate(name) if letter == "."]
