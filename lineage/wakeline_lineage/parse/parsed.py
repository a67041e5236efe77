"""What parsing makes of one message."""

from typing import Literal

import msgspec

from wakeline_lineage.building.builder import Rename
from wakeline_lineage.building.reading import Parent
from wakeline_lineage.parse.deriving import Derived
from wakeline_lineage.parse.header import Header
from wakeline_schemas import ids
from wakeline_schemas.problems import Failure, Problem

# "lenient" is JSON but for NaN or Infinity; "opaque" is not JSON, or too large or deep to serve as JSON.
PayloadForm = Literal["json", "lenient", "opaque"]


class ParsedEvent(msgspec.Struct, gc=False):
    key: ids.Key
    raw: bytes
    form: PayloadForm
    header: Header = msgspec.field(default_factory=Header)
    failure: Failure | None = None
    warnings: tuple[Problem, ...] = ()
    derived: Derived | None = None  # set exactly when there is no failure
    parent: Parent | None = None
    rename: Rename | None = None  # the naming rules that it was derived under
    trace: str | None = None  # where a bug of ours struck, for the log
    dataset_namespace: str | None = None  # of a DatasetEvent
