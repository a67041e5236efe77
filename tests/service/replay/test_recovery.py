"""Whole incidents: many failures, a change of settings, a worker that dies."""

import json

import pytest

from tests.support.deployment import Deployment
from tests.support.events import at, run_event
from tests.support.replaying import (
    ADD_NAMESPACE,
    broken,
    counts,
    finished,
    graph_of,
    id_of,
    printed,
    replay,
    store,
    without_namespace,
)
from tests.support.waiting import eventually


def kill_with_a_batch_written_but_not_counted(deployment):
    """Freezes the worker until it is caught between the two, which is where a count could go wrong."""
    database = deployment.database

    def is_caught():
        deployment.worker.thaw()
        job = database.replays.find_one({"dryRun": False})
        assert job["state"] != "done", "the replay ended before the worker could be killed"
        if (
            not job.get("processed")
            or database.events.count_documents({"resolved": True}) <= job["processed"]
        ):
            return False
        deployment.worker.freeze()
        counted = database.replays.find_one({"dryRun": False})["processed"]
        return database.events.count_documents({"resolved": True}) > counted

    while not is_caught():
        pass
    deployment.worker.kill()


@pytest.mark.slow
def test_one_patch_fixes_ten_thousand_events_even_if_the_worker_is_killed(running, services, tmp_path):
    correct = [
        run_event(
            f"job-{n % 20}", time=at(n // 3), inputs=[f"table-{n % 7}"], outputs=[f"table-{n % 20 + 7}"]
        )
        for n in range(10_000)
    ]
    running.produce(map(without_namespace, correct))
    running.drain()
    [cause] = printed(running.cli("failures", "--json"))["failures"]
    assert (cause["errorCode"], cause["path"], cause["count"]) == ("INVALID_EVENT", "/job/namespace", 10_000)

    command = ("replay", "--error-code", "INVALID_EVENT", "--patch", json.dumps(ADD_NAMESPACE), "--json")
    assert counts(printed(running.cli(*command, "--dry-run"))) == (10_000, 10_000, 0)
    assert running.get("events")["total"] == running.get("failures")["unresolved"] == 10_000

    body = {"filter": {"errorCode": "INVALID_EVENT"}, "patch": ADD_NAMESPACE}
    started = running.request("POST", "replays", json=body).json()
    kill_with_a_batch_written_but_not_counted(running)
    running.start_worker(kafka_bootstrap="")
    assert counts(printed(running.cli("replay", started["id"], "--json"))) == (10_000, 10_000, 0)
    assert running.get("failures")["failures"] == []
    assert running.database.events.count_documents({"attempts": {"$size": 1}}) == 10_000
    assert {event["id"] for event in running.all("events", status="processed")} == set(map(id_of, correct))

    with Deployment(services, tmp_path / "reference") as reference:
        reference.produce(correct)
        reference.start().drain()
        assert graph_of(running) == graph_of(reference)


@pytest.mark.slow
def test_live_events_and_small_replays_do_not_wait_for_a_large_one(running):
    running.produce(broken("backlog", time=at(number)) for number in range(5_000))
    running.drain()
    # A long patch makes the replay last.
    slow = [{"op": "test", "path": "/job/name", "value": "backlog"}] * 999 + ADD_NAMESPACE
    large = running.request("POST", "replays", json={"filter": {"resolved": False}, "patch": slow}).json()
    eventually(lambda: running.get(f"replays/{large['id']}")["state"] == "running")
    [live] = store(running, run_event("live"))
    assert counts(replay(running, live)) == (1, 1, 0)
    assert running.get(f"replays/{large['id']}")["state"] == "running"


def test_what_failed_under_strict_passes_a_plain_replay_once_it_is_off(services, tmp_path):
    with Deployment(services, tmp_path, kafka_bootstrap="", strict=True) as deployment:
        deployment.start()
        ids = store(deployment, *(run_event("lax", run_id=f"run-{number}") for number in range(3)))
        [original] = store(deployment, {"payload": run_event("twice", run_id="run-9")})
        unwrap = [{"op": "move", "from": "/payload", "path": ""}]
        corrected = replay(deployment, original, patch=unwrap)["correctedId"]
        assert counts(replay(deployment, filter={"jobName": "lax"})) == (3, 0, 3)

        deployment.worker.stop()
        waiting = deployment.cli("replay", "--error-path", "/run/runId", "--patience", 1)
        assert waiting.returncode == 1
        assert "`wakeline worker`" in waiting.stderr
        deployment.start_worker(strict=False)
        assert counts(finished(deployment, deployment.get("replays")["replays"][0]["id"])) == (4, 4, 0)
        for event_id in ids:
            event = deployment.get(f"events/{event_id}")
            assert event["status"] == "processed"
            assert [attempt["result"] for attempt in event["attempts"]] == ["failed", "processed"]
            assert not event.keys() & {"error", "resolved"}
        assert deployment.get(f"events/{original}")["resolvedBy"] == corrected
        assert deployment.get("failures")["total"] == 0
        assert deployment.get("runs", jobName="lax")["total"] == 3

        deployment.worker.stop()
        deployment.start_worker()
        assert counts(replay(deployment, filter={"jobName": "lax"})) == (3, 3, 0)
        assert deployment.get("events", jobName="lax", status="processed")["total"] == 3


def test_a_plain_replay_that_fails_anew_shows_the_new_error(stack):
    [event_id] = store(stack, broken("stale-error"))
    # As an older version would have left it.
    stale = {"errorCode": "INTERNAL", "errorPath": "", "error": b'["A fault in wakeline.",[]]'}
    stack.database.events.update_one({"jobName": "stale-error"}, {"$set": stale})
    assert counts(replay(stack, filter={"errorCode": "INTERNAL"})) == (1, 0, 1)
    assert stack.get(f"events/{event_id}")["error"]["code"] == "INVALID_EVENT"
    assert stack.get("failures", errorCode="INTERNAL")["total"] == 0
