"""From bytes to a parsed event. A failure is a value here, never an exception that could end a batch."""

import traceback
from operator import attrgetter
from typing import Any

from cachetools import LRUCache, cachedmethod
from pydantic import ValidationError

from wakeline_lineage.building.builder import Rename
from wakeline_lineage.building.fields import LineageFields
from wakeline_lineage.building.reading import Reader, RunReader, check_length
from wakeline_lineage.parse.deriving import Derived, derive
from wakeline_lineage.parse.header import Header, read_dataset_namespace, read_header, skim_header
from wakeline_lineage.parse.lineage_fields import lineage_fields_of
from wakeline_lineage.parse.messages import is_overlong_array
from wakeline_lineage.parse.parsed import ParsedEvent, PayloadForm
from wakeline_lineage.parse.placeholder import PLACEHOLDER, is_placeholder
from wakeline_lineage.parse.template import EventTemplate, parse_by_template
from wakeline_lineage.parse.unread import failure_of_note
from wakeline_schemas import ids, jsontext
from wakeline_schemas.limits import MAX_BATCH_EVENTS, MAX_DATASETS_PER_EVENT, MAX_EVENT_BYTES, MAX_VALUES, MIB
from wakeline_schemas.openlineage import Event, JobEvent, RunEvent, faults_of, kind_of
from wakeline_schemas.problems import Failure, LimitExceededError, Problem, capped, failure_of
from wakeline_schemas.times import DAY

_CACHE_BYTES = 24 * MIB
_TEMPLATE_CACHE_BYTES = 32 * MIB  # counts the structures that templates keep alive, too
_AHEAD_OF_CLOCK = Problem("/eventTime", "is more than a day ahead of the clock")


def event_id_of(raw: bytes) -> str:
    return ids.event_id(_parse(raw)[0].key)


def internal_failure(error: Exception) -> tuple[Failure, str]:
    """For a bug of ours: the failure, and the trace for the log."""
    message = f"A fault in wakeline ({type(error).__name__}) stopped this event. Replay it after a fix."
    return Failure("INTERNAL", message), "".join(traceback.format_tb(error.__traceback__))


class EventParser:
    """Parses events under one set of naming rules, and derives each distinct structure once."""

    def __init__(self, *, strict: bool = False, rename: Rename | None = None) -> None:
        self._strict = strict
        self._rename = rename
        self._derived = LRUCache[ids.Key, Derived](_CACHE_BYTES, attrgetter("weight"))
        self._templates = LRUCache[ids.Key, EventTemplate](_TEMPLATE_CACHE_BYTES, attrgetter("weight"))

    def parse(self, raw: bytes, now: int) -> ParsedEvent:
        return parse_by_template(raw, now, self._templates, self.parse_in_full)

    def parse_in_full(self, raw: bytes, now: int) -> ParsedEvent:
        parsed, value = _parse(raw)
        if parsed.failure is None:
            try:
                self._examine(parsed, value, now)
            except ValidationError as error:
                parsed.failure = failure_of("INVALID_EVENT", faults_of(error))
            except LimitExceededError as error:
                parsed.failure = failure_of("TOO_LARGE", [error.problem])
            except Exception as error:
                parsed.failure, parsed.trace = internal_failure(error)
            parsed.header, parsed.dataset_namespace = read_header(value), read_dataset_namespace(value)
        return parsed

    def _examine(self, parsed: ParsedEvent, value: Any, now: int) -> None:
        kind = kind_of(value)
        if kind is None:
            message = "The message is JSON, but not an object with a job, a run or a dataset."
            parsed.failure = Failure("NOT_AN_EVENT", message)
            return
        if issubclass(kind, JobEvent):
            _check_dataset_count(value)
        event: Event = kind.model_validate(value)
        reader = RunReader()
        _warn_of_envelope(event, parsed.form, reader)
        derived = self._derive(lineage_fields_of(event, reader))
        warnings = [*reader.warnings, *derived.warnings]
        if self._strict and warnings:
            parsed.failure = failure_of("INVALID_EVENT", warnings)
            return
        if event.event_time.micros > now + DAY:
            warnings.append(_AHEAD_OF_CLOCK)
        parsed.warnings, parsed.derived, parsed.parent = capped(warnings), derived, reader.parent
        parsed.rename = self._rename

    @cachedmethod(attrgetter("_derived"), key=lambda _self, fields: fields.fingerprint())
    def _derive(self, fields: LineageFields) -> Derived:
        if is_placeholder(fields, self._rename):
            return PLACEHOLDER
        return derive(fields, self._rename)


def _parse(raw: bytes) -> tuple[ParsedEvent, Any]:
    header = Header()
    if len(raw) > MAX_EVENT_BYTES:
        failure = Failure("TOO_LARGE", f"The message is over the limit of {MAX_EVENT_BYTES // MIB} MiB.")
        header = skim_header(raw)
    elif is_overlong_array(raw):
        failure = Failure("TOO_LARGE", f"The message is an array of over {MAX_BATCH_EVENTS:,} elements.")
    elif jsontext.has_too_many_values(raw):
        failure = Failure("TOO_LARGE", f"The message holds over {MAX_VALUES:,} JSON values.")
        header = skim_header(raw)
    else:
        try:
            document = jsontext.parse(raw)
        except jsontext.NotJsonError as error:
            failure = failure_of_note(raw) or Failure("NOT_JSON", f"The message {error}.")
        except jsontext.TooDeepError as error:
            failure = Failure("TOO_DEEP", f"The message {error}.")
            header = skim_header(raw)
        else:
            form: PayloadForm = "lenient" if document.has_non_finite else "json"
            return ParsedEvent(ids.event_key(document.canonical), raw, form, header), document.value
    return ParsedEvent(ids.unparsed_event_key(raw), raw, "opaque", header, failure), None


def _check_dataset_count(value: dict[str, Any]) -> None:
    listed = sum(len(datasets) for key in ("inputs", "outputs") if type(datasets := value.get(key)) is list)
    if listed > MAX_DATASETS_PER_EVENT:
        raise LimitExceededError((), f"lists more than {MAX_DATASETS_PER_EVENT} datasets")


def _warn_of_envelope(event: Event, form: PayloadForm, reader: Reader) -> None:
    if form == "lenient":
        reader.warn((), "holds NaN or Infinity, which JSON does not allow")
    if event.event_time.flaw:
        reader.warn(("eventTime",), event.event_time.flaw)
    for key, text in (("producer", event.producer), ("schemaURL", event.schema_url)):
        if not isinstance(text, str):
            reader.warn((key,), "is missing" if text is None else "is not a string")
    if isinstance(event, RunEvent):
        if event.event_type is not None and not event.event_type.isupper():
            reader.warn(("eventType",), "is not in upper case")
        if not ids.is_uuid(event.run.run_id):
            check_length(event.run.run_id, ("run", "runId"))
            reader.warn(("run", "runId"), "is not a UUID")
