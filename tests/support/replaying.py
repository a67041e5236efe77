"""Storing broken events and replaying them, through the API."""

import json

from tests.support.events import encode, run_event
from tests.support.waiting import eventually
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import parse_event_id

ADD_NAMESPACE = [{"op": "add", "path": "/job/namespace", "value": "shop"}]


def id_of(event):
    return event_id_of(event if isinstance(event, bytes) else encode(event))


def without_namespace(event):
    return {**event, "job": {"name": event["job"]["name"]}}


def broken(job, **fields):
    return without_namespace(run_event(job, **fields))


def store(stack, *events):
    """Posts the events, waits until they are processed or failed, and gives their ids."""
    for event in events:
        reply = stack.request(
            "POST", "/api/v1/lineage", data=event if isinstance(event, bytes) else encode(event)
        )
        assert "id" in reply.json(), reply.text
    stack.drain()
    return [id_of(event) for event in events]


def finished(stack, replay_id):
    return eventually(lambda: (job := stack.get(f"replays/{replay_id}"))["finishedAt"] and job, 120)


def replay(stack, event_id=None, **body):
    reply = stack.request("POST", f"events/{event_id}/replay" if event_id else "replays", json=body)
    assert reply.status_code == 202, reply.text
    return finished(stack, reply.json()["id"])


def counts(job):
    return job["matched"], job["processed"], job["failed"]


def printed(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def graph_of(stack):
    runs = [{key: run[key] for key in ("id", "state", "startedAt", "endedAt")} for run in stack.all("runs")]
    return stack.all("assets"), stack.all("relations", scope="all"), runs


def store_as_corrections(stack, originals, corrections):
    """As the first release left corrections that failed: linked, and unresolved beside their originals."""
    ids = store(stack, *corrections)
    for original, corrected in zip(map(parse_event_id, originals), map(parse_event_id, ids), strict=True):
        stack.database.events.update_one({"_id": original}, {"$addToSet": {"correctedTo": corrected}})
        links = {"replayOf": original, "madeBy": bytes(16)}
        stack.database.events.update_one({"_id": corrected}, {"$set": links})
    return ids
