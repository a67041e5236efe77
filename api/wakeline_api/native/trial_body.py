"""Reads the body of a check."""

from contextlib import suppress

import msgspec
from pydantic import ValidationError

from wakeline_api.errors import ApiError, invalid
from wakeline_api.inputs import problems_of
from wakeline_lineage.answers.trial import Trial, TrialNames, trial_of
from wakeline_lineage.parse.messages import is_overlong_array, split_message
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas import jsontext
from wakeline_schemas.limits import MAX_BATCH_EVENTS, MIB
from wakeline_schemas.problems import Problem, capped
from wakeline_schemas.rules import Rules
from wakeline_store.clock import now


class _Envelope(msgspec.Struct):
    events: msgspec.Raw
    rules: msgspec.Raw = msgspec.Raw(b"null")
    job: msgspec.Raw = msgspec.Raw()  # then it is an event that has a key `events`


def read_trial(body: bytes, stored: Rules) -> Trial:
    """An invalid event refuses the whole trial, since it may be the one that loses a column."""
    message, rules = _opened(body)
    if b"".join(message[:1_000].split()) in (b"", b"[]", b"null") and len(message) < 1_000:
        raise ApiError(400, "The body holds no events. Send those of a trial run.")
    if is_overlong_array(message):
        raise ApiError(413, f"The trial has over {MAX_BATCH_EVENTS:,} events. Split it by job.")
    parser, moment = EventParser(rename=TrialNames(rules, stored)), now()
    events = [parser.parse(raw, moment) for raw in split_message(message)]
    failures = [(index, event.failure) for index, event in enumerate(events) if event.failure]
    if failures:
        problems = [Problem(f"events.{index}", f"{each.code}: {each.message}") for index, each in failures]
        index, first = failures[0]
        raise ApiError(
            400,
            f"Nothing was checked, because of invalid events: {len(failures):,} of {len(events):,}."
            f" The first is number {index + 1}: {first.message}",
            list(capped(problems)),
        )
    return trial_of(events)


def _opened(body: bytes) -> tuple[bytes, Rules]:
    """The events as a message, and the rules."""
    envelope = None
    with suppress(ValueError, RecursionError):
        envelope = msgspec.json.decode(body.removeprefix(jsontext.BOM), type=_Envelope)
    if envelope is None or len(envelope.job):
        return body, Rules()
    if len(envelope.rules) > MIB:
        raise ApiError(413, f"The rules are over the limit of {MIB:,} bytes.")
    try:
        rules = jsontext.loads(bytes(envelope.rules))
        return bytes(envelope.events), Rules.model_validate({} if rules is None else rules)
    except (jsontext.NotJsonError, jsontext.TooDeepError) as error:
        raise ApiError(400, f"The value of rules {error}.") from None
    except ValidationError as error:
        problems = [Problem(f"rules.{path}".rstrip("."), message) for path, message in problems_of(error)]
        raise invalid(problems, "field") from None
