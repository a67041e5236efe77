"""From bytes to a verdict. A failure is a value here, never an exception that could end a batch."""

import traceback
from typing import Any, Literal

import msgspec
from pydantic import ValidationError

from wakeline_lineage.facets.builder import Respell
from wakeline_lineage.facets.parent import Parent, read_run_facets
from wakeline_lineage.facets.reading import Reader, check_length
from wakeline_lineage.parse import template
from wakeline_lineage.parse.deriving import Derived, derive
from wakeline_lineage.parse.header import Header, read_header, skim_header
from wakeline_lineage.parse.lineage_fields import Outline, outline_of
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
_FRAME_CACHE_BYTES = 32 * MIB  # counts the shapes that its frames keep alive, too
_AHEAD_OF_CLOCK = Problem("/eventTime", "is more than a day ahead of the clock")


class Verdict(msgspec.Struct, gc=False):
    key: ids.Key
    raw: bytes
    form: PayloadForm
    header: Header = msgspec.field(default_factory=Header)
    failure: Failure | None = None
    warnings: tuple[Problem, ...] = ()
    derived: Derived | None = None  # set exactly when there is no failure
    parent: Parent | None = None
    respell: Respell | None = None  # the naming rules that it was derived under
    trace: str | None = None  # where a bug of ours struck, for the log


class _Precedent(msgspec.Struct, gc=False):
    """What holds for every flawless event with one frame."""

    header: Header
    derived: Derived
    warnings: tuple[Problem, ...]
    parent_jobs: object
    frame: template.Frame | None = None  # made when a second event needs it


def event_id_of(raw: bytes) -> str:
    return ids.event_id(_parse(raw)[0].key)


def internal_failure(error: Exception) -> tuple[Failure, str]:
    """For a bug of ours: the failure, and the trace for the log."""
    message = f"A fault in wakeline ({type(error).__name__}) stopped this event. Replay it after a fix."
    return Failure("INTERNAL", message), "".join(traceback.format_tb(error.__traceback__))


class Judge:
    """Gives verdicts under one set of naming rules.

    It derives each distinct outline once, and of a frame that recurs it reads only the gaps.
    """

    def __init__(self, *, strict: bool = False, respell: Respell | None = None) -> None:
        self._strict = strict
        self._respell = respell
        self._derived: WeightedCache[ids.Key, Derived] = WeightedCache(_CACHE_BYTES)
        self._precedents: WeightedCache[ids.Key, _Precedent] = WeightedCache(_FRAME_CACHE_BYTES)

    def verdict(self, raw: bytes, now: int) -> Verdict:
        event = template.cut(raw)
        gaps = None if event is None else template.read_gaps(event)
        if event is None or gaps is None or (run := _read_flawless(event, gaps, now)) is None:
            return self._in_full(raw, now)
        time, parent = run
        parent_jobs = parent and (parent.job, parent.root_job)
        precedent = self._precedents.get(event.frame_key)
        if precedent is None or precedent.parent_jobs != parent_jobs:
            verdict = self._in_full(raw, now)
            if verdict.derived is not None:
                precedent = _Precedent(verdict.header, verdict.derived, verdict.warnings, parent_jobs)
                self._precedents.put(event.frame_key, precedent, len(event.frame) + verdict.derived.weight)
            return verdict
        try:
            precedent.frame = precedent.frame or template.Frame(event)
        except ValueError:  # a repeated key hides more levels than the stack has room for now
            return self._in_full(raw, now)
        key = ids.event_key(precedent.frame.canonical(gaps))
        like, derived, run_id = precedent.header, precedent.derived, gaps.run_id
        header = Header(
            time, gaps.event_type, like.producer, run_id.lower(), run_id, like.job_namespace, like.job_name
        )
        return Verdict(key, raw, "json", header, None, precedent.warnings, derived, parent, self._respell)

    def _in_full(self, raw: bytes, now: int) -> Verdict:
        verdict, value = _parse(raw)
        if verdict.failure is None:
            try:
                self._examine(verdict, value, now, strict=self._strict)
            except ValidationError as error:
                verdict.failure = failure_of("INVALID_EVENT", faults_of(error))
            except LimitExceededError as error:
                verdict.failure = failure_of("TOO_LARGE", [error.problem])
            except Exception as error:
                verdict.failure, verdict.trace = internal_failure(error)
            verdict.header = read_header(value)
        return verdict

    def _examine(self, verdict: Verdict, value: Any, now: int, *, strict: bool) -> None:
        kind = kind_of(value)
        if kind is None:
            message = "The message is JSON, but not an object with a job, a run or a dataset."
            verdict.failure = Failure("NOT_AN_EVENT", message)
            return
        if issubclass(kind, JobEvent):
            _check_dataset_count(value)
        event: Event = kind.model_validate(value)
        reader = Reader()
        _warn_of_envelope(event, verdict.form, reader)
        parent, unreadable = (
            read_run_facets(event.run.facets, (event.job.namespace, event.job.name), reader)
            if isinstance(event, RunEvent)
            else (None, [])
        )
        derived = self._derive(outline_of(event, parent, unreadable))
        warnings = [*reader.warnings, *derived.warnings]
        if strict and warnings:
            verdict.failure = failure_of("INVALID_EVENT", warnings)
            return
        if event.event_time.micros > now + DAY:
            warnings.append(_AHEAD_OF_CLOCK)
        verdict.warnings, verdict.derived, verdict.parent = capped(warnings), derived, parent
        verdict.respell = self._respell

    def _derive(self, outline: Outline) -> Derived:
        fingerprint = outline.fingerprint()
        derived = self._derived.get(fingerprint)
        if derived is None:
            derived = derive(outline, self._respell)
            self._derived.put(fingerprint, derived, derived.weight)
        return derived


def _read_flawless(event: template.Cut, gaps: template.Gaps, now: int) -> tuple[int, Parent | None] | None:
    """The time and the parent; None when anything in the gaps deserves a warning or a failure."""
    if type(gaps.event_time) is not str or type(gaps.run_id) is not str or gaps.event_type not in EVENT_TYPES:
        return None
    time, reader = parse_event_time(gaps.event_time), Reader()
    if not time or time.flaw or time.micros > now + DAY or not ids.is_uuid(gaps.run_id):
        return None
    try:
        parent, _ = read_run_facets(gaps.run_facets, event.job, reader)
    except LimitExceededError:
        return None
    return None if reader.flaws else (time.micros, parent)


def _parse(raw: bytes) -> tuple[Verdict, Any]:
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
            parsed = jsontext.parse(raw)
        except jsontext.NotJsonError as error:
            failure = Failure("NOT_JSON", f"The message {error}.")
        except jsontext.TooDeepError as error:
            failure = Failure("TOO_DEEP", f"The message {error}.")
            header = skim_header(raw)
        else:
            form: PayloadForm = "lenient" if parsed.has_non_finite else "json"
            return Verdict(ids.event_key(parsed.canonical), raw, form, header), parsed.value
    return Verdict(ids.unparsed_event_key(raw), raw, "opaque", header, failure), None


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
