"""From bytes to a verdict. A failure is a value here, never an exception that could end a batch."""

import traceback
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import ValidationError

from wakeline_schemas import ids, jsontext
from wakeline_schemas.cache import WeightedCache
from wakeline_schemas.derive.build import Derived, derive
from wakeline_schemas.derive.draft import Respell
from wakeline_schemas.derive.outline import Outline, outline_of
from wakeline_schemas.derive.parent import Parent, read_run_facets
from wakeline_schemas.derive.reading import Reader, check_length
from wakeline_schemas.header import Header, header_of, read_header, skim_header
from wakeline_schemas.limits import MAX_BATCH_EVENTS, MAX_DATASETS_PER_EVENT, MAX_EVENT_BYTES, MAX_VALUES, MIB
from wakeline_schemas.messages import is_overlong_array
from wakeline_schemas.openlineage import Event, JobEvent, RunEvent, faults_of, kind_of
from wakeline_schemas.problems import Failure, LimitExceededError, Problem, capped, failure_of
from wakeline_schemas.times import DAY

# "lenient" is JSON but for NaN or Infinity; "opaque" is not JSON, or too large or deep to serve as JSON.
PayloadForm = Literal["json", "lenient", "opaque"]

_CACHE_BYTES = 24 * MIB
_AHEAD_OF_CLOCK = Problem("/eventTime", "is more than a day ahead of the clock")


@dataclass(slots=True)
class Verdict:
    key: ids.Key
    raw: bytes
    form: PayloadForm
    header: Header = field(default_factory=Header)
    failure: Failure | None = None
    warnings: tuple[Problem, ...] = ()
    derived: Derived | None = None  # set exactly when there is no failure
    parent: Parent | None = None
    respell: Respell | None = None  # the naming rules that it was derived under
    trace: str | None = None  # where a bug of ours struck, for the log


def event_id_of(raw: bytes) -> str:
    return ids.event_id(_parse(raw)[0].key)


class Judge:
    """Gives verdicts under one set of naming rules, and derives each distinct outline once."""

    def __init__(self, *, strict: bool = False, respell: Respell | None = None) -> None:
        self._strict = strict
        self._respell = respell
        self._derived: WeightedCache[ids.Key, Derived] = WeightedCache(_CACHE_BYTES)

    def verdict(self, raw: bytes, now: int) -> Verdict:
        verdict, value = _parse(raw)
        if verdict.failure is None:
            try:
                self._examine(verdict, value, now, strict=self._strict)
            except ValidationError as error:
                verdict.failure = failure_of("INVALID_EVENT", faults_of(error))
            except LimitExceededError as error:
                verdict.failure = failure_of("TOO_LARGE", [error.problem])
            except Exception as error:
                message = (
                    f"A fault in wakeline ({type(error).__name__}) stopped this event. Replay it after a fix."
                )
                verdict.failure = Failure("INTERNAL", message)
                verdict.trace = "".join(traceback.format_tb(error.__traceback__))
            if verdict.failure is not None:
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
        parent, unreadable = read_run_facets(event, reader) if isinstance(event, RunEvent) else (None, [])
        derived = self._derive(outline_of(event, parent, unreadable))
        warnings = [*reader.warnings, *derived.warnings]
        if strict and warnings:
            verdict.failure = failure_of("INVALID_EVENT", warnings)
            return
        if event.event_time.micros > now + DAY:
            warnings.append(_AHEAD_OF_CLOCK)
        verdict.header = header_of(event)
        verdict.warnings, verdict.derived, verdict.parent = capped(warnings), derived, parent
        verdict.respell = self._respell

    def _derive(self, outline: Outline) -> Derived:
        fingerprint = outline.fingerprint()
        derived = self._derived.get(fingerprint)
        if derived is None:
            derived = derive(outline, self._respell)
            weight = derived.shape.weight + len(derived.encoded) + 200 * len(derived.warnings)
            self._derived.put(fingerprint, derived, weight)
        return derived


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
