"""Events of a job whose name was not known yet. They share one empty structure, by which they are found."""

from wakeline_lineage.building.builder import Rename
from wakeline_lineage.building.fields import LineageFields
from wakeline_lineage.parse.deriving import Derived
from wakeline_lineage.producers import PRODUCERS
from wakeline_lineage.structure import EventStructure, encode_structure


def is_placeholder(fields: LineageFields, rename: Rename | None) -> bool:
    producer = PRODUCERS.get(fields.producer or "")
    return producer is not None and rename is not None and producer.is_placeholder(fields, rename.presets)


def _empty() -> Derived:
    structure = EventStructure("run", None, {}, {}, [], None, {"placeholder": True})
    encoded = encode_structure(structure)
    structure.seal(encoded)
    return Derived(structure, encoded, ())


PLACEHOLDER = _empty()
