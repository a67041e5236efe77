"""A faster way to the same parsed event. Most of a run event repeats its job's last one, byte for byte.

That part is its template. The values are the rest: the time, the type, the run id and the facets that
are not part of the structure. Once one event of a template is parsed in full, only values need parsing.
"""

import secrets
from collections.abc import Callable, Container, MutableMapping
from contextlib import suppress
from operator import itemgetter
from typing import Any

import msgspec
from msgspec import UNSET, Raw, UnsetType
from msgspec.structs import replace

from wakeline_lineage.building.reading import Parent, RunReader
from wakeline_lineage.facets import READERS
from wakeline_lineage.facets.data_tests import ASSERTIONS
from wakeline_lineage.parse.header import Header
from wakeline_lineage.parse.lineage_fields import read_run_facets
from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, content_key, event_key, is_uuid
from wakeline_schemas.limits import MIB
from wakeline_schemas.openlineage import EVENT_TYPES
from wakeline_schemas.times import DAY, parse_event_time

_LARGEST_EVENT_BYTES = MIB
# Random, so that no event can hold one.
_MARK = secrets.token_hex(8)
_MARKS = [Raw(f'"{_MARK}{number}"'.encode()) for number in range(1_000)]
# As deep as a dataset's facet lies, so that the limit on depth holds for the values as for the event.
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


class _Split(msgspec.Struct, gc=False):
    """An event, taken apart."""

    template: bytes
    canonical_values: list[Raw]
    time: int
    event_type: str
    run_id: str
    parent: Parent | None
    of_run: bytes  # lies among the values, but is part of the structure


class EventTemplate(msgspec.Struct, gc=False):
    first: ParsedEvent  # without its bytes
    weight: int
    # The canonical text with room for each value, and the order that they take in it.
    pieces: list[bytes | Raw] | None = None
    in_order: Any = None


def parse_by_template(
    raw: bytes,
    now: int,
    templates: MutableMapping[Key, EventTemplate],
    parse_in_full: Callable[[bytes, int], ParsedEvent],
) -> ParsedEvent:
    """Gives just what `parse_in_full` gives, and calls it for anything new or unusual."""
    if (split := _split(raw, now)) is None:
        return parse_in_full(raw, now)
    key = content_key(split.template + split.of_run)
    if (template := templates.get(key)) and _jobs_of(template.first.parent) == _jobs_of(split.parent):
        with suppress(ValueError):  # a repeated key hides more levels than the stack has room for now
            return _filled(template, split, raw)
    parsed = parse_in_full(raw, now)
    if parsed.derived is not None and template is None:
        with suppress(ValueError):  # larger than the whole cache
            weight = len(split.template) + parsed.derived.weight
            templates[key] = EventTemplate(replace(parsed, raw=b""), weight)
    return parsed


def _jobs_of(parent: Parent | None) -> object:
    """They lie among the values, but are part of the structure."""
    return parent and (parent.job, parent.root_job)


def _split(raw: bytes, now: int) -> _Split | None:
    """None for all but a run event with the usual keys, whose values deserve no warning."""
    if len(raw) > _LARGEST_EVENT_BYTES:
        return None
    try:
        if not raw.isascii():
            raw.decode()  # the decoder does not look at what a repeated key hides
        event = _decode_event(raw)
        if "parent" in (event.job.facets or ()):
            return None
        texts, run_facets = _take_values(event)
        parsed = jsontext.parse(_OPEN + b",".join(texts) + _CLOSE)
        canonical = _split_array(parsed.canonical[len(_OPEN) - 1 : 1 - len(_CLOSE)])
        (time_text, event_type, run_id, *facets), reader = parsed.value[0][0][0], RunReader()
        by_name = dict(zip(run_facets, facets, strict=False))
        read_run_facets(by_name, (event.job.namespace, event.job.name), reader)
    except Exception:  # the full path tells what is wrong
        return None
    if reader.flaws or None in facets or b'"_deleted":true' in parsed.canonical:
        return None
    if type(run_id) is not str or not is_uuid(run_id) or event_type not in EVENT_TYPES:
        return None
    time = parse_event_time(time_text) if type(time_text) is str else None
    if not time or time.flaw or time.micros > now + DAY:
        return None
    of_run = ascii(reader.of_run).encode() if reader.of_run else b""
    return _Split(_encode(event), canonical, time.micros, event_type, run_id, reader.parent, of_run)


def _take_values(event: _Event) -> tuple[list[Raw], list[str]]:
    """Leaves a mark in place of each. Also gives the names of the run's facets, which come first."""
    values = [event.event_time, event.event_type, event.run.run_id]
    event.event_time, event.event_type, event.run.run_id = _MARKS[:3]
    run_facets = _take_facets(event.run.facets or {}, READERS["run"], values)
    _take_facets(event.job.facets or {}, READERS["job"], values)
    for datasets, read in ((event.inputs, READERS["inputs"]), (event.outputs, READERS["outputs"])):
        for dataset in datasets or ():
            if dataset.facets and not dataset.facets.keys() <= read.keys():
                _take_facets(dataset.facets, read, values)
            if dataset.input_facets:
                _take_facets(dataset.input_facets, (ASSERTIONS,), values)
            if dataset.output_facets:
                _take_facets(dataset.output_facets, (), values)
    return values, run_facets


def _take_facets(facets: dict[str, Raw], in_structure: Container[str], values: list[Raw]) -> list[str]:
    names = []
    for name, facet in facets.items():
        if name not in in_structure:
            facets[name] = _MARKS[len(values)]
            values.append(facet)
            names.append(name)
    return names


def _filled(template: EventTemplate, split: _Split, raw: bytes) -> ParsedEvent:
    if template.pieces is None:  # not before a second event needs them
        start, *marked = jsontext.parse(split.template).canonical.split(f'"{_MARK}'.encode())
        numbered = [piece.split(b'"', 1) for piece in marked]
        template.pieces = [start, *(piece for pair in numbered for piece in pair)]
        template.in_order = itemgetter(*(int(number) for number, _ in numbered))
    pieces = template.pieces.copy()
    pieces[1::2] = template.in_order(split.canonical_values)
    first, like, run_id = template.first, template.first.header, split.run_id
    header = Header(
        split.time, split.event_type, like.producer, run_id.lower(), run_id, like.job_namespace, like.job_name
    )
    return replace(first, key=event_key(b"".join(pieces)), raw=raw, header=header, parent=split.parent)
