"""How a producer's module says what is particular to it."""

from collections.abc import Callable, Set
from typing import Any, NamedTuple

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.fields import LineageFields

# Names in a structure's `values`, by which a producer's module tells the rules of runs about a habit.
FINAL_FAIL = "finalFail"
MAP_INDEX = "mapIndex"


class Producer(NamedTuple):
    name: str  # its `jobType.integration` in lower case, and a part of its `producer` URI
    # Corrects an event's fields before they are read, given the presets that are on. It copies them.
    prepare: Callable[[LineageFields, Set[str]], LineageFields] = lambda fields, _presets: fields
    # Adds to the structure once all facets are read.
    finish: Callable[[StructureBuilder, LineageFields], None] = lambda _builder, _fields: None
    # Whether the event's job only stands in for a name that the producer did not know yet.
    is_placeholder: Callable[[LineageFields, Set[str]], bool] = lambda _fields, _presets: False
    # Picks what repeats from the run facet that has the producer's name. `finish` finds it in `of_run`.
    repeating_part: Callable[[Any], dict[str, Any]] = lambda _facet: {}
