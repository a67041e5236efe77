"""The fields of an event that lists show and filter on, read from good and broken events alike."""

from typing import Any

import msgspec

from wakeline_schemas.ids import comparable_run_id
from wakeline_schemas.jsontext import BOM
from wakeline_schemas.limits import MAX_NAME_CHARS
from wakeline_schemas.masking import mask_namespace, mask_text
from wakeline_schemas.openlineage import EVENT_TYPES, DatasetEvent, JobEvent, kind_of
from wakeline_schemas.times import parse_event_time

# Left unparsed at first, since any of these fields may be the huge or deep part.
_NULL = msgspec.Raw(b"null")
_LONGEST_FIELD_BYTES = 12 * MAX_NAME_CHARS


class Header(msgspec.Struct, gc=False):
    event_time: int | None = None
    event_type: str | None = None
    producer: str | None = None
    run_id: str | None = None  # a UUID in lower case
    written_run_id: str | None = None
    job_namespace: str | None = None
    job_name: str | None = None


class _Run(msgspec.Struct, rename="camel"):
    run_id: msgspec.Raw = _NULL


class _Job(msgspec.Struct):
    namespace: msgspec.Raw = _NULL
    name: msgspec.Raw = _NULL


class _Skim(msgspec.Struct, rename="camel"):
    event_time: msgspec.Raw = _NULL
    event_type: msgspec.Raw = _NULL
    producer: msgspec.Raw = _NULL
    run: _Run | None = None
    job: _Job | None = None


def read_header(value: Any) -> Header:
    header = Header()
    if not isinstance(value, dict):
        return header
    if isinstance(time := value.get("eventTime"), str) and (parsed := parse_event_time(time)):
        header.event_time = parsed.micros
    if (producer := _text(value, "producer")) is not None:
        header.producer = mask_text(producer)
    if (namespace := _text(value.get("job"), "namespace")) is not None:
        header.job_namespace = mask_namespace(namespace)
    if (name := _text(value.get("job"), "name")) is not None:
        header.job_name = mask_text(name)
    if kind_of(value) not in (JobEvent, DatasetEvent):
        event_type = (_text(value, "eventType") or "").upper()
        header.event_type = event_type if event_type in EVENT_TYPES else None
        if run_id := _text(value.get("run"), "runId"):
            header.written_run_id = run_id
            header.run_id = comparable_run_id(run_id)
    return header


def read_dataset_namespace(value: Any) -> str | None:
    namespace = _text(value["dataset"], "namespace") if kind_of(value) is DatasetEvent else None
    return namespace and mask_namespace(namespace)


def skim_header(raw: bytes) -> Header:
    """The header of a message that is too large or too deep to load whole."""
    try:
        return read_header(_texts_in(msgspec.json.decode(raw.removeprefix(BOM), type=_Skim)))
    except (ValueError, RecursionError):
        return Header()


def _texts_in(part: Any) -> Any:
    if isinstance(part, msgspec.Struct):
        return {
            field.encode_name: _texts_in(getattr(part, field.name)) for field in msgspec.structs.fields(part)
        }
    is_short_text = part is not None and len(part) <= _LONGEST_FIELD_BYTES and bytes(part).startswith(b'"')
    return msgspec.json.decode(part) if is_short_text else None


def _text(holder: Any, key: str) -> str | None:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, str) and len(value) <= MAX_NAME_CHARS else None
