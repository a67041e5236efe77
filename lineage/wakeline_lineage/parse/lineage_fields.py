"""The part of an event that its structure depends on.

Derivation sees only the outline, so equal outlines are sure to have equal structures and can share the work.
"""

from typing import Any

import msgspec
from msgspec.structs import astuple

from wakeline_lineage.facets.parent import Parent
from wakeline_lineage.structure import EventKind
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.openlineage import Dataset, DatasetEvent, Event, RunEvent

RETIRED_FACET = "wakeline_retired"

_COMMON_FACETS = frozenset({"lineage", "ownership", "tags", "documentation"})
DATASET_FACETS = _COMMON_FACETS | {"schema", "columnLineage", "symlinks", "lifecycleStateChange"}
JOB_FACETS = _COMMON_FACETS | {"jobType"}
RUN_FACETS = frozenset({"jobDependencies"})
NO_FACETS: frozenset[str] = frozenset()
_PRESENT: dict[str, bool] = {}
_DELETED = {"_deleted": True}

Name = tuple[str, str]


class Entry(msgspec.Struct, gc=False):
    """A job or dataset as the event lists it."""

    role: str  # the event's key that holds it: job, dataset, inputs or outputs
    position: int | None  # within inputs or outputs
    namespace: str
    name: str
    facets: Any
    io_facets: Any


class LineageFields(msgspec.Struct, gc=False):
    kind: EventKind
    job: Entry | None
    datasets: list[Entry]
    run_facets: Any
    parent_job: Name | None
    root_job: Name | None

    def fingerprint(self) -> Key:
        entries = [astuple(entry) for entry in (self.job, *self.datasets) if entry is not None]
        return content_key(
            jsontext.dumps_distinctly((self.kind, entries, self.run_facets, self.parent_job, self.root_job))
        )


def sorted_datasets(event: Event) -> list[tuple[str, int | None, Dataset]]:
    """Inputs, then outputs, each by name: producers list them in a different order from run to run."""
    if isinstance(event, DatasetEvent):
        return [("dataset", None, event.dataset)]
    keyed = [("inputs", d.namespace, d.name, at, d) for at, d in enumerate(event.inputs or ())]
    keyed += [("outputs", d.namespace, d.name, at, d) for at, d in enumerate(event.outputs or ())]
    keyed.sort()
    return [(role, position, dataset) for role, _, _, position, dataset in keyed]


def lineage_fields_of(event: Event, parent: Parent | None, unreadable_run_facets: list[str]) -> LineageFields:
    datasets = [
        Entry(
            role,
            position,
            dataset.namespace,
            dataset.name,
            _slim(dataset.facets, DATASET_FACETS),
            _slim(io_facets_of(role, dataset), NO_FACETS),
        )
        for role, position, dataset in sorted_datasets(event)
    ]
    if isinstance(event, DatasetEvent):
        return LineageFields("dataset", None, datasets, None, None, None)
    job = Entry("job", None, event.job.namespace, event.job.name, _slim(event.job.facets, JOB_FACETS), None)
    if not isinstance(event, RunEvent):
        return LineageFields("job", job, datasets, None, None, None)
    run_facets = _slim(event.run.facets, RUN_FACETS)
    for name in unreadable_run_facets:
        del run_facets[name]
    if parent is None:
        return LineageFields("run", job, datasets, run_facets, None, None)
    return LineageFields("run", job, datasets, run_facets, parent.job, parent.root_job)


def io_facets_of(role: str, dataset: Dataset) -> Any:
    return dataset.input_facets if role == "inputs" else dataset.output_facets if role == "outputs" else None


def is_deleted(facet: Any) -> bool:
    return type(facet) is dict and facet.get("_deleted") is True


def _slim(facets: Any, read: frozenset[str]) -> Any:
    """Keep the facets that derivation reads, and of the others only whether they are deleted."""
    if type(facets) is not dict:
        return facets
    slim = {}
    for name, facet in facets.items():
        if facet is not None:
            slim[name] = facet if name in read else _DELETED if is_deleted(facet) else _PRESENT
    return slim
