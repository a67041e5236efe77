"""The part of an event that its structure depends on.

Derivation sees only these fields, so events that agree in them can share one derived structure.
"""

from collections.abc import Container
from typing import Any

import msgspec
from msgspec.structs import astuple

from wakeline_lineage.building.reading import Parent, RunReader
from wakeline_lineage.facets import PER_RUN_FACETS, READERS
from wakeline_lineage.structure import EventKind
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.openlineage import Dataset, DatasetEvent, Event, RunEvent

RETIRED_FACET = "wakeline_retired"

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


def read_run_facets(facets: Any, job: Name, reader: RunReader) -> list[str]:
    """Reads those that differ in every run. Returns the names of the wholly unreadable ones."""
    reader.job = job
    return [
        name
        for name, read in (PER_RUN_FACETS if type(facets) is dict else ())
        if facets.get(name) is not None and not read(reader, facets[name], ("run", "facets", name))
    ]


def lineage_fields_of(event: Event, parent: Parent | None, unreadable_run_facets: list[str]) -> LineageFields:
    datasets = [
        Entry(
            role,
            position,
            dataset.namespace,
            dataset.name,
            _slim(dataset.facets, READERS[role]),
            _slim(io_facets_of(role, dataset), ()),
        )
        for role, position, dataset in sorted_datasets(event)
    ]
    if isinstance(event, DatasetEvent):
        return LineageFields("dataset", None, datasets, None, None, None)
    job = Entry(
        "job", None, event.job.namespace, event.job.name, _slim(event.job.facets, READERS["job"]), None
    )
    if not isinstance(event, RunEvent):
        return LineageFields("job", job, datasets, None, None, None)
    run_facets = _slim(event.run.facets, READERS["run"])
    for name in unreadable_run_facets:
        del run_facets[name]
    if parent is None:
        return LineageFields("run", job, datasets, run_facets, None, None)
    return LineageFields("run", job, datasets, run_facets, parent.job, parent.root_job)


def io_facets_of(role: str, dataset: Dataset) -> Any:
    return dataset.input_facets if role == "inputs" else dataset.output_facets if role == "outputs" else None


def is_deleted(facet: Any) -> bool:
    return type(facet) is dict and facet.get("_deleted") is True


def _slim(facets: Any, read: Container[str]) -> Any:
    """Keep the facets that derivation reads, and of the others only whether they are deleted."""
    if type(facets) is not dict:
        return facets
    slim = {}
    for name, facet in facets.items():
        if facet is not None:
            slim[name] = facet if name in read else _DELETED if is_deleted(facet) else _PRESENT
    return slim
