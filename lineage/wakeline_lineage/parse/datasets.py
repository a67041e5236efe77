"""The datasets that an event lists, in its own order, read from good and broken events alike."""

from typing import Any, NamedTuple, TypedDict

import msgspec

from wakeline_schemas import jsontext
from wakeline_schemas.masking import mask_namespace, mask_text


class DatasetName(NamedTuple):
    namespace: str
    name: str


class _Named(TypedDict, total=False):
    namespace: Any
    name: Any


class _Skim(TypedDict, total=False):
    inputs: list[_Named] | None
    outputs: list[_Named] | None


# Skips the facets, which are nearly all of a large event.
_skimmer = msgspec.json.Decoder(_Skim)


def read_datasets(raw: bytes) -> tuple[list[DatasetName], list[DatasetName]]:
    """The inputs and outputs of a JSON object, without credentials. An unnamed entry is left out."""
    try:
        event = _skimmer.decode(raw)
    except (ValueError, RecursionError):
        event = jsontext.loads(raw)
    return _names(event.get("inputs")), _names(event.get("outputs"))


def _names(datasets: object) -> list[DatasetName]:
    names = []
    for dataset in datasets if isinstance(datasets, list) else ():
        match dataset:
            case {"namespace": str(namespace), "name": str(name)}:
                names.append(DatasetName(mask_namespace(namespace), mask_text(name)))
    return names
