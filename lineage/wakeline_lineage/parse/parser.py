"""From bytes to a parsed event. A failure is a value here, never an exception that could end a batch."""

import traceback
from typing import Any, Literal

import msgspec
from pydantic import ValidationError

from wakeline_lineage.facets.builder import Rename
from wakeline_lineage.facets.parent import Parent, read_run_facets
from wakeline_lineage.facets.reading import Reader, check_length
from wakeline_lineage.parse import template
from wakeline_lineage.parse.deriving import Derived, derive
from wakeline_lineage.parse.header import Header, read_header, skim_header
from wakeline_lineage.parse.lineage_fields import LineageFields, lineage_fields_of
from wakeline_lineage.parse.messages import is_overlong_array
from wakeline_schemas import ids, jsontext
from wakeline_schemas.cache import WeightedCache
from wakeline_schemas.limits import MAX_BATCH_EVENTS, MAX_DATASETS_PER_EVENT, MAX_EVENT_BYTES, MAX_VALUES, MIB
from wakeline_schemas.openlineage import EVENT_TYPES, Event, JobEvent, RunEvent, faults_of, kind_of
from wakeline_schemas.problems import Failure, LimitExceededError, Problem, capped, failure_of
from wakeline_schemas.times import DAY, parse_event_time

# "lenient" is JSON but for NaN or Infinity; "opaque" is not JSON, or too large or deep to serve as JSON.
PayloadForm = Literal["json", "lenient", "opaque"]

_CACHE_BYTES = 24 * MIB
_TEMPLATE_CACHE_BYTES = 32 * MIB  # counts the structures that its frames keep alive, too
_AHEAD_OF_CLOCK = Problem("/eventTime", "is more than a day ahead of the clock")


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


class _KnownTemplate(msgspec.Struct, gc=False):
    """What holds for every flawless event with one frame."""

    header: Header
    derived: Derived
    warnings: tuple[Problem, ...]
    parent_jobs: object
    text: template.EventTemplate | None = None  # made when a second event needs it


def event_id_of(raw: bytes) -> str:
    return ids.event_id(_parse(raw)[0].key)


def internal_failure(error: Exception) -> tuple[Failure, str]:
    """For a bug of ours: the failure, and the trace for the log."""
    message = f"A fault in wakeline ({type(error).__name__}) stopped this event. Replay it after a fix."
    return Failure("INTERNAL", message), "".join(traceback.format_tb(error.__traceback__))


class EventParser:
    """Gives parsed events under one set of naming rules.

    It derives each distinct outline once, and of a frame that recurs it reads only the gaps.
    """

    def __init__(self, *, strict: bool = False, rename: Rename | None = None) -> None:
        self._strict = strict
        self._rename = rename
        self._derived: WeightedCache[ids.Key, Derived] = WeightedCache(_CACHE_BYTES)
        self._templates: WeightedCache[ids.Key, _KnownTemplate] = WeightedCache(_TEMPLATE_CACHE_BYTES)

    def parse(self, raw: bytes, now: int) -> ParsedEvent:
        event = template.cut(raw)
        values = None if event is None else template.read_values(event)
        if event is None or values is None or (run := _read_flawless(event, values, now)) is None:
            return self._in_full(raw, now)
        time, parent = run
        parent_jobs = parent and (parent.job, parent.root_job)
        known = self._templates.get(event.template_key)
        if known is None or known.parent_jobs != parent_jobs:
            parsed = self._in_full(raw, now)
            if parsed.derived is not None:
                known = _KnownTemplate(parsed.header, parsed.derived, parsed.warnings, parent_jobs)
                self._templates.put(event.template_key, known, len(event.template) + parsed.derived.weight)
            return parsed
        try:
            known.text = known.text or template.EventTemplate(event)
        except ValueError:  # a repeated key hides more levels than the stack has room for now
            return self._in_full(raw, now)
        key = ids.event_key(known.text.canonical(values))
        like, derived, run_id = known.header, known.derived, values.run_id
        header = Header(
            time, values.event_type, like.producer, run_id.lower(), run_id, like.job_namespace, like.job_name
        )
        return ParsedEvent(key, raw, "json", header, None, known.warnings, derived, parent, self._rename)

    def _in_full(self, raw: bytes, now: int) -> ParsedEvent:
        parsed, value = _parse(raw)
        if parsed.failure is None:
            try:
                self._examine(parsed, value, now, strict=self._strict)
            except ValidationError as error:
                parsed.failure = failure_of("INVALID_EVENT", faults_of(error))
            except LimitExceededError as error:
                parsed.failure = failure_of("TOO_LARGE", [error.problem])
            except Exception as error:
                parsed.failure, parsed.trace = internal_failure(error)
            parsed.header = read_header(value)
        return parsed

    def _examine(self, parsed: ParsedEvent, value: Any, now: int, *, strict: bool) -> None:
        kind = kind_of(value)
        if kind is None:
            message = "The message is JSON, but not an object with a job, a run or a dataset."
            parsed.failure = Failure("NOT_AN_EVENT", message)
            return
        if issubclass(kind, JobEvent):
            _check_dataset_count(value)
        event: Event = kind.model_validate(value)
        reader = Reader()
        _warn_of_envelope(event, parsed.form, reader)
        parent, unreadable = (
            read_run_facets(event.run.facets, (event.job.namespace, event.job.name), reader)
            if isinstance(event, RunEvent)
            else (None, [])
        )
        derived = self._derive(lineage_fields_of(event, parent, unreadable))
        warnings = [*reader.warnings, *derived.warnings]
        if strict and warnings:
            parsed.failure = failure_of("INVALID_EVENT", warnings)
            return
        if event.event_time.micros > now + DAY:
            warnings.append(_AHEAD_OF_CLOCK)
        parsed.warnings, parsed.derived, parsed.parent = capped(warnings), derived, parent
        parsed.rename = self._rename

    def _derive(self, fields: LineageFields) -> Derived:
        fingerprint = fields.fingerprint()
        derived = self._derived.get(fingerprint)
        if derived is None:
            derived = derive(fields, self._rename)
            self._derived.put(fingerprint, derived, derived.weight)
        return derived


def _read_flawless(
    event: template.SplitEvent, values: template.TemplateValues, now: int
) -> tuple[int, Parent | None] | None:
    """The time and the parent; None when anything in the gaps deserves a warning or a failure."""
    if (
        type(values.event_time) is not str
        or type(values.run_id) is not str
        or values.event_type not in EVENT_TYPES
    ):
        return None
    time, reader = parse_event_time(values.event_time), Reader()
    if not time or time.flaw or time.micros > now + DAY or not ids.is_uuid(values.run_id):
        return None
    try:
        parent, _ = read_run_facets(values.run_facets, event.job, reader)
    except LimitExceededError:
        return None
    return None if reader.flaws else (time.micros, parent)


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
            failure = Failure("NOT_JSON", f"The message {error}.")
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
