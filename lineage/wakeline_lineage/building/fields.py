"""The part of an event that its structure depends on.

Derivation sees only these fields, so events that agree in them can share one derived structure.
"""

from typing import Any

import msgspec
from msgspec.structs import astuple

from wakeline_lineage.structure import EventKind
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, content_key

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
    producer: str | None = None  # the name of its module in `producers`
    of_run: dict[str, Any] = {}  # what repeats within the run facets that differ in every run

    def fingerprint(self) -> Key:
        entries = [astuple(entry) for entry in (self.job, *self.datasets) if entry is not None]
        return content_key(
            jsontext.dumps_distinctly(
                (
                    self.kind,
                    entries,
                    self.run_facets,
                    self.parent_job,
                    self.root_job,
                    self.producer,
                    self.of_run,
                )
            )
        )
