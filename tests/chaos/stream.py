"""The seeded stream of a chaos run, and what must come of it."""

import json
import random
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from tests.support.events import run_event
from wakeline_schemas.ids import event_key, unparsed_event_key

POISON_SHARE = 0.01
DUPLICATE_SHARE = 0.05
HTTP_SHARE = 0.15

_JOBS = 60
_TABLES = 150
_LINEAGE_CHANGE_CHANCE = 0.03
_ENDINGS = {"COMPLETE": "Successful", "FAIL": "Failed"}


class Message(NamedTuple):
    raw: bytes
    by_http: bool


@dataclass
class Stream:
    messages: list[Message] = field(default_factory=list)
    statuses: dict[bytes, str] = field(default_factory=dict)  # by event id
    results: dict[str, str] = field(default_factory=dict)  # by runId


def make_stream(seed, length):
    chance, stream = random.Random(f"stream {seed}"), Stream()
    events = _shuffled_nearby(chance, _runs(chance))
    while len(stream.messages) < length:
        draw = chance.random()
        if draw < DUPLICATE_SHARE and stream.messages:
            raw = chance.choice(stream.messages[-3_000:]).raw
        elif draw < DUPLICATE_SHARE + POISON_SHARE:
            raw = _poison(chance, next(events))
            stream.statuses[event_key(raw) if _is_whole(raw) else unparsed_event_key(raw)] = "failed"
        else:
            raw = _canonical(event := next(events))
            stream.statuses[event_key(raw)] = "processed"
            if event["eventType"] in _ENDINGS:
                stream.results[event["run"]["runId"]] = _ENDINGS[event["eventType"]]
        # A torn event would spoil the JSON array of an HTTP batch.
        stream.messages.append(Message(raw, _is_whole(raw) and chance.random() < HTTP_SHARE))
    return stream


def _runs(chance):
    # Only recent results are announced.
    moment = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=1)
    lineage = {}
    while True:
        job = f"job_{chance.randrange(_JOBS)}"
        if job not in lineage or chance.random() < _LINEAGE_CHANGE_CHANCE:
            lineage[job] = [f"table_{n}" for n in chance.sample(range(_TABLES), chance.randint(2, 3))]
        output, *inputs = lineage[job]
        run_id = str(uuid.UUID(int=chance.getrandbits(128), version=4))
        for event_type in ("START", "FAIL" if chance.random() < 0.1 else "COMPLETE"):
            moment += timedelta(milliseconds=chance.randint(1, 100))
            time = moment.isoformat()
            yield run_event(job, event_type, run_id=run_id, time=time, inputs=inputs, outputs=[output])


def _shuffled_nearby(chance, events):
    while True:
        block = [next(events) for _ in range(500)]
        chance.shuffle(block)
        yield from block


def _poison(chance, event):
    return chance.choice(
        [
            _canonical(event)[:-5],
            _canonical(event | {"eventTime": "at teatime"}),
            _canonical(event | {"job": {"namespace": "shop"}}),
        ]
    )


def _is_whole(raw):
    return raw.endswith(b"}")


def _canonical(event):
    return json.dumps(event, sort_keys=True, separators=(",", ":")).encode()
