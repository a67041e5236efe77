"""Picks from an event the fields that its structure depends on."""

from collections.abc import Container
from typing import Any

from wakeline_lineage.building.fields import Entry, LineageFields, Name
from wakeline_lineage.building.reading import RunReader
from wakeline_lineage.facets import PER_RUN_FACETS, READERS
from wakeline_lineage.facets.data_tests import ASSERTIONS, INPUT_ASSERTIONS
from wakeline_lineage.facets.parent import read_of_job
from wakeline_lineage.producers import PRODUCERS, producer_of
from wakeline_schemas.openlineage import Dataset, DatasetEvent, Event, JobEvent, RunEvent

RETIRED_FACET = "wakeline_retired"

_PRESENT: dict[str, bool] = {}
_DELETED = {"_deleted": True}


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
    for name, producer in PRODUCERS.items() if type(facets) is dict else ():
        if name in facets and (part := producer.repeating_part(facets[name])):
            reader.of_run[name] = part
    return [
        name
        for name, read, _ in (PER_RUN_FACETS if type(facets) is dict else ())
        if facets.get(name) is not None and not read(reader, facets[name], ("run", "facets", name))
    ]


def lineage_fields_of(event: Event, reader: RunReader) -> LineageFields:
    """Leaves what differs from run to run in `reader`."""
    unreadable = []
    if isinstance(event, JobEvent):
        reader.job = (event.job.namespace, event.job.name)
        if isinstance(event, RunEvent):
            unreadable = read_run_facets(event.run.facets, reader.job, reader)
        read_of_job(reader, event.job.facets, has_run=isinstance(event, RunEvent))
    fields = _fields_of(event, unreadable)
    if reader.parent is not None:
        fields.parent_job, fields.root_job = reader.parent.job, reader.parent.root_job
    fields.of_run = reader.of_run
    fields.producer = producer_of(fields.job, event.producer)
    return fields


def _fields_of(event: Event, unreadable_run_facets: list[str]) -> LineageFields:
    datasets = [
        Entry(
            role,
            position,
            dataset.namespace,
            dataset.name,
            _facets_to_read(role, dataset),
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
    return LineageFields("run", job, datasets, run_facets, None, None)


def _facets_to_read(role: str, dataset: Dataset) -> Any:
    facets, of_input = _slim(dataset.facets, READERS[role]), dataset.input_facets
    results = of_input.get(ASSERTIONS) if role == "inputs" and type(of_input) is dict else None
    if type(results) is dict and not is_deleted(results) and (facets is None or type(facets) is dict):
        return (facets or {}) | {INPUT_ASSERTIONS: results}
    return facets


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
