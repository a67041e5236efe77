"""A cancelled replay stops, keeps what it did, and counts just that."""

from tests.support.events import at, encode
from tests.support.replaying import ADD_NAMESPACE, broken, counts, finished, printed, replay, store
from tests.support.waiting import eventually
from wakeline_api.tokens import issue_token


def test_a_running_replay_stops_after_its_batch_and_another_does_the_rest(stack):
    events = [encode(broken("long", time=at(number), producer="urn:long")) for number in range(1_600)]
    stack.request("POST", "/api/v1/lineage/batch", data=b"[" + b",".join(events[:800]) + b"]")
    stack.request("POST", "/api/v1/lineage/batch", data=b"[" + b",".join(events[800:]) + b"]")
    stack.drain()
    chosen = {"producer": "urn:long"}
    slow = [{"op": "test", "path": "/job/name", "value": "long"}] * 300 + ADD_NAMESPACE
    started = stack.request("POST", "replays", json={"filter": chosen, "patch": slow}).json()["id"]
    eventually(lambda: stack.database.replays.find_one({"state": "running", "batch.0": {"$exists": True}}))

    job = printed(stack.cli("replay", started, "--cancel", "--json"))
    assert (job["state"], job["cancelledBy"], job["matched"]) == ("cancelled", "tests", 1_600)
    assert 0 < job["processed"] == stack.get("events", status="processed", **chosen)["total"]
    assert 0 < job["skipped"] == stack.get("failures", **chosen)["unresolved"] == 1_600 - job["processed"]
    followed = stack.cli("replay", started)
    assert (followed.returncode, followed.stdout.startswith("Cancelled.")) == (1, True)
    assert counts(replay(stack, filter=chosen | {"resolved": False}, patch=ADD_NAMESPACE)) == (
        job["skipped"],
        job["skipped"],
        0,
    )


def test_a_queued_replay_is_cancelled_without_a_worker_and_never_runs(stack):
    [event_id] = store(stack, broken("never-run"))
    stack.worker.stop()
    try:
        started = stack.request("POST", f"events/{event_id}/replay", json={"patch": ADD_NAMESPACE}).json()
        path = f"replays/{started['id']}/cancel"
        reader = issue_token(stack.settings, ["read", "write"], 600, "reader")
        assert stack.request("POST", path, token=reader).status_code == 403
        job = stack.request("POST", path).json()
        assert (job["state"], counts(job), job["skipped"]) == ("cancelled", (1, 0, 0), 1)
        assert stack.request("POST", path).json() == job
    finally:
        stack.start_worker()
    later = replay(stack, event_id)
    assert finished(stack, started["id"])["state"] == "cancelled"
    assert [each["replayId"] for each in stack.get(f"events/{event_id}")["attempts"]] == [later["id"]]
    assert stack.request("POST", f"replays/{later['id']}/cancel").status_code == 409
    assert stack.request("POST", f"replays/replay-{'0' * 32}/cancel").status_code == 404
    assert stack.cli("replay", event_id, "--cancel").returncode == 2
