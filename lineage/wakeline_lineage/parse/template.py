"""A frame is a run event's text without the values that change from run to run.

Most of an event repeats the job's last one byte for byte. Knowing the frame, only its gaps need parsing.
"""

import secrets
from operator import itemgetter
from typing import Any

import msgspec
from msgspec import UNSET, Raw, UnsetType

from wakeline_lineage.parse.lineage_fields import DATASET_FACETS, JOB_FACETS, NO_FACETS, RUN_FACETS
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.limits import MIB

_LARGEST_EVENT_BYTES = MIB
# Random, so that no event can hold one.
_MARK = secrets.token_hex(8)
_MARKS = [Raw(f'"{_MARK}{number}"'.encode()) for number in range(1_000)]
# As deep as a dataset's facet lies, so that the limit on depth holds for the gaps as for the event.
_OPEN, _CLOSE = b"[[[[", b"]]]]"

_Facets = dict[str, Raw] | UnsetType | None


class _Part(msgspec.Struct, rename="camel", forbid_unknown_fields=True, gc=False):
    pass


class _Run(_Part, gc=False):
    run_id: Raw
    facets: _Facets = UNSET


class _Asset(_Part, gc=False):
    namespace: str
    name: str
    facets: _Facets = UNSET
    input_facets: _Facets = UNSET
    output_facets: _Facets = UNSET


class _Event(_Part, gc=False):
    event_time: Raw
    event_type: Raw
    run: _Run
    job: _Asset
    producer: str
    schema_url: str = msgspec.field(name="schemaURL")
    inputs: list[_Asset] | UnsetType | None = UNSET
    outputs: list[_Asset] | UnsetType | None = UNSET


_decode_event = msgspec.json.Decoder(_Event).decode
_split_array = msgspec.json.Decoder(list[Raw]).decode
_encode = msgspec.json.Encoder().encode


class SplitEvent(msgspec.Struct, gc=False):
    """An event, taken apart."""

    template: bytes
    template_key: Key
    job: tuple[str, str]
    # The time, the type and the run id, then each facet that derivation does not read, the run's first.
    values: list[Raw]
    run_facets: list[str]


class TemplateValues(msgspec.Struct, gc=False):
    """What one event has in the gaps of its frame."""

    event_time: Any
    event_type: Any
    run_id: Any
    run_facets: dict[str, Any]
    canonical: list[Raw]


def cut(raw: bytes) -> SplitEvent | None:
    """None for all but a run event with the usual keys."""
    if len(raw) > _LARGEST_EVENT_BYTES:
        return None
    try:
        if not raw.isascii():
            raw.decode()  # the decoder does not look at what a repeated key hides
        event = _decode_event(raw)
        run, job = event.run, event.job
        values = [event.event_time, event.event_type, run.run_id]
        event.event_time, event.event_type, run.run_id = _MARKS[:3]
        run_facets = _take_unread(run.facets, RUN_FACETS, values) if run.facets else []
        if job.facets:
            _take_unread(job.facets, JOB_FACETS, values)
        for dataset in (*(event.inputs or ()), *(event.outputs or ())):
            if dataset.facets and not DATASET_FACETS.issuperset(dataset.facets):
                _take_unread(dataset.facets, DATASET_FACETS, values)
            if dataset.input_facets:
                _take_unread(dataset.input_facets, NO_FACETS, values)
            if dataset.output_facets:
                _take_unread(dataset.output_facets, NO_FACETS, values)
    except (ValueError, RecursionError, IndexError):
        return None
    template = _encode(event)
    return SplitEvent(template, content_key(template), (job.namespace, job.name), values, run_facets)


def _take_unread(facets: dict[str, Raw], read: frozenset[str], values: list[Raw]) -> list[str]:
    names = []
    for name, facet in facets.items():
        if name not in read:
            facets[name] = _MARKS[len(values)]
            values.append(facet)
            names.append(name)
    return names


def read_values(event: SplitEvent) -> TemplateValues | None:
    """None when they are not plain JSON, or hold a facet that is null or may be deleted."""
    try:
        parsed = jsontext.parse(_OPEN + b",".join(event.values) + _CLOSE)
        texts = _split_array(parsed.canonical[len(_OPEN) - 1 : 1 - len(_CLOSE)])
    except (ValueError, RecursionError):
        return None
    values = parsed.value[0][0][0]
    if None in values or b'"_deleted":true' in parsed.canonical:
        return None
    return TemplateValues(
        values[0], values[1], values[2], dict(zip(event.run_facets, values[3:], strict=False)), texts
    )


class EventTemplate:
    """The canonical text of a frame, ready to be filled."""

    __slots__ = ("_in_order", "_pieces")

    def __init__(self, event: SplitEvent) -> None:
        first, *marked = jsontext.parse(event.template).canonical.split(f'"{_MARK}'.encode())
        numbered = [piece.split(b'"', 1) for piece in marked]
        self._pieces: list[bytes | Raw] = [first, *(piece for pair in numbered for piece in pair)]
        self._in_order = itemgetter(*(int(number) for number, _ in numbered))

    def canonical(self, values: TemplateValues) -> bytes:
        pieces = self._pieces.copy()
        pieces[1::2] = self._in_order(values.canonical)
        return b"".join(pieces)
