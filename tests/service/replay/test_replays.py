"""What a replay does to events, one rule at a time."""

import json

import pytest

from tests.support.events import at, encode, run_event
from tests.support.replaying import (
    ADD_NAMESPACE,
    broken,
    counts,
    id_of,
    printed,
    replay,
    store,
    without_namespace,
)
from wakeline_schemas.limits import MAX_EVENT_BYTES

FIX_TIME = [{"op": "replace", "path": "/eventTime", "value": at()}]


def test_a_correction_is_a_new_event_and_the_original_keeps_its_bytes(stack):
    good = run_event("corrected")
    [original] = store(stack, without_namespace(good))
    job = replay(stack, original, patch=ADD_NAMESPACE)
    assert (counts(job), job["correctedId"]) == ((1, 1, 0), id_of(good))
    old, new = stack.get(f"events/{original}"), stack.get(f"events/{id_of(good)}")
    assert (old["status"], old["resolved"], old["resolvedBy"]) == ("failed", True, new["id"])
    assert (new["status"], new["replayOf"], new["createdBy"]) == ("processed", original, "tests")
    assert stack.request("GET", f"events/{original}/raw").content == encode(without_namespace(good))
    assert stack.get("replays")["replays"][0]["id"] == job["id"]


def test_a_patch_keeps_numbers_and_odd_text_as_they_were_written(stack):
    odd = rb'"odd":[1.10,1e400,123456789012345678901234567890,"\ud800\u0000"]'
    [original] = store(stack, encode(broken("numbers"))[:-1] + b"," + odd + b"}")
    corrected = replay(stack, original, patch=ADD_NAMESPACE)["correctedId"]
    assert odd in stack.request("GET", f"events/{corrected}/raw").content


def test_a_patch_can_unwrap_an_event_or_cut_one_down_to_size(stack):
    inner, slim = run_event("unwrapped"), run_event("slimmed")
    wrapped, huge = store(stack, {"payload": inner}, {**slim, "plan": "x" * MAX_EVENT_BYTES})
    replay(stack, wrapped, patch=[{"op": "move", "from": "/payload", "path": ""}])
    replay(stack, huge, patch=[{"op": "remove", "path": "/plan"}])
    fixes = [event.get("resolvedBy") for event in (stack.get(f"events/{each}") for each in (wrapped, huge))]
    assert fixes == [id_of(inner), id_of(slim)]


def test_a_patch_that_does_not_apply_costs_only_that_event(stack):
    jobless = {**run_event(producer="urn:mixed"), "job": None}
    misfit, _ = store(stack, jobless, broken("fits", producer="urn:mixed"))
    before = stack.all("events", producer="urn:mixed")
    predicted = replay(stack, filter={"producer": "urn:mixed"}, patch=ADD_NAMESPACE, dryRun=True)
    assert stack.all("events", producer="urn:mixed") == before
    job = replay(stack, filter={"producer": "urn:mixed"}, patch=ADD_NAMESPACE)
    assert counts(job) == counts(predicted) == (2, 1, 1)
    assert job["problems"] == predicted["problems"]
    assert [(each["id"], each["code"]) for each in job["problems"]] == [(misfit, "PATCH_FAILED")]


@pytest.mark.parametrize(
    "patch",
    [
        [{"op": "test", "path": "/job/name", "value": "another"}],
        [{"op": "remove", "path": "/inputs/5"}],
        [{"op": "add", "path": "/job/name/0", "value": 1}],
        [{"op": "move", "from": "/job", "path": "/job/inner"}],
        [{"op": "copy", "from": "/job", "path": f"/job/{number}"} for number in range(60)],
    ],
)
def test_the_report_of_a_misfit_never_quotes_the_event(stack, patch):
    [original] = store(stack, broken("hunter2" * 1000))
    job = replay(stack, original, patch=patch)
    assert job["failedByCode"] == {"PATCH_FAILED": 1}
    assert "hunter2" not in json.dumps(job)


def test_a_chain_of_corrections_is_resolved_whole_by_its_last(stack):
    [original] = store(stack, broken("chain", time="yesterday", producer="urn:chain"))
    replay(stack, original, patch=[{"op": "add", "path": "/typo", "value": 1}])
    halfway = replay(stack, original, patch=ADD_NAMESPACE)["correctedId"]
    assert stack.get(f"events/{halfway}")["replayOf"] == original
    assert stack.get("failures", producer="urn:chain")["unresolved"] == 1
    fixed = replay(stack, halfway, patch=FIX_TIME)["correctedId"]
    failed = stack.all("events", producer="urn:chain", status="failed")
    assert [(event["resolved"], event["resolvedBy"]) for event in failed] == [(True, fixed)] * 2


def test_a_replay_does_not_chase_its_own_corrections(stack):
    store(stack, *(run_event("chased", time=at(number)) for number in range(3)))
    later = [
        {"op": "replace", "path": "/eventTime", "value": at(99)},
        {"op": "add", "path": "/x", "value": 1},
    ]
    assert counts(replay(stack, filter={"jobName": "chased", "from": at()}, patch=later)) == (3, 3, 0)
    assert stack.get("events", jobName="chased", status="processed")["total"] == 6


def test_a_patch_by_filter_leaves_resolved_failures_alone_unless_asked(stack):
    old, _ = store(stack, broken("settled"), broken("settled"))
    stack.request("POST", f"events/{old}/dismiss")
    assert counts(replay(stack, filter={"jobName": "settled"}, patch=ADD_NAMESPACE)) == (1, 1, 0)
    assert "resolvedBy" not in stack.get(f"events/{old}")
    asked = replay(stack, filter={"jobName": "settled", "resolved": True}, patch=ADD_NAMESPACE)
    assert counts(asked) == (2, 2, 0)


def test_an_event_keeps_its_newest_twenty_attempts(stack):
    [event_id] = store(stack, b"never JSON")
    started = [stack.request("POST", f"events/{event_id}/replay").json()["id"] for _ in range(21)]
    last = replay(stack, event_id)
    attempts = stack.get(f"events/{event_id}")["attempts"]
    assert [each["replayId"] for each in attempts] == [*started[2:], last["id"]]
    assert {(each["by"], each["result"], each["errorCode"]) for each in attempts} == {
        ("tests", "failed", "NOT_JSON")
    }


@pytest.mark.parametrize("body", [{}, {"patch": []}, {"patch": ADD_NAMESPACE}])
def test_replaying_a_processed_event_unchanged_only_adds_an_attempt(stack, body):
    [event_id] = store(stack, run_event("harmless"))
    before, total = stack.get(f"events/{event_id}"), stack.get("events")["total"]
    assert counts(replay(stack, event_id, **body)) == (1, 1, 0)
    after = stack.get(f"events/{event_id}")
    assert [each["result"] for each in after.pop("attempts")] == ["processed"]
    assert (after, stack.get("events")["total"]) == (before, total)


def test_a_finished_replay_keeps_nothing_of_the_events(stack):
    first, _ = store(stack, b"replaced whole", broken("s3cret-name"))
    replay(stack, first, payload=run_event("s3cret-payload"))
    replay(stack, filter={"jobName": "s3cret-name"}, patch=ADD_NAMESPACE)
    jobs = list(stack.database.replays.find())
    assert not any("payload" in job for job in jobs)
    assert "s3cret" not in repr(jobs)


def test_erasing_an_event_takes_it_out_of_every_report(stack):
    [event_id] = store(stack, broken("forgotten"))
    job = replay(stack, event_id)
    assert [each["id"] for each in job["problems"]] == [event_id]
    assert stack.request("DELETE", f"events/{event_id}").ok
    assert stack.get(f"replays/{job['id']}")["problems"] == []


def test_a_correction_does_not_bring_an_erased_event_back(stack):
    good = run_event("erased")
    erased, original = store(stack, good, without_namespace(good))
    assert stack.request("DELETE", f"events/{erased}").ok
    assert replay(stack, original, patch=ADD_NAMESPACE)["failedByCode"] == {"ERASED": 1}
    assert stack.get(f"events/{original}")["resolved"] is False
    assert stack.request("POST", f"events/{erased}/replay").status_code == 404


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ({}, "filter"),
        ({"filter": {}, "patch": ADD_NAMESPACE}, "filter"),
        ({"filter": {"errorcode": "NOT_JSON"}}, "filter.errorcode"),
        ({"filter": {"jobName": ""}}, "filter.jobName"),
        ({"filter": {"jobName": None}}, "filter.jobName"),
        ({"filter": {"from": "soon"}}, "filter.from"),
        ({"filter": {}, "dry_run": True}, "dry_run"),
        ({"filter": {"status": "failed"}, "payload": {}}, "payload"),
        ({"filter": {"status": "failed"}, "patch": ADD_NAMESPACE[0]}, "patch"),
        ({"filter": {"status": "failed"}, "patch": [{"op": "set", "path": "/a"}]}, "patch.0.op"),
        ({"filter": {"status": "failed"}, "patch": [{"op": "add", "path": "/a"}]}, "patch.0.value"),
        ({"filter": {"status": "failed"}, "patch": [{"op": "remove", "path": "job.name"}]}, "patch.0.path"),
    ],
)
def test_a_mistake_in_the_request_is_named_and_starts_nothing(stack, body, path):
    before = stack.get("replays")["total"]
    reply = stack.request("POST", "replays", json=body)
    assert (reply.status_code, reply.json()["validationErrors"][0]["path"]) == (400, path)
    assert stack.get("replays")["total"] == before


def test_the_command_takes_corrections_from_files(stack, tmp_path):
    good = run_event("from-a-file")
    cut, nameless = store(stack, encode(good)[:50], broken("from-a-file"))
    (tmp_path / "event.json").write_text(json.dumps(good, indent=2), encoding="utf-16")
    (tmp_path / "patch.json").write_text(json.dumps(ADD_NAMESPACE))
    assert (
        f"The correction is {id_of(good)}."
        in stack.cli("replay", cut, "--payload", tmp_path / "event.json").stdout
    )
    job = printed(stack.cli("replay", nameless, "--patch", f"@{tmp_path / 'patch.json'}", "--json"))
    assert counts(job) == (1, 1, 0)
    assert printed(stack.cli("replay", job["id"], "--json")) == job
    assert id_of(good) in stack.cli("events", "get", cut).stdout


@pytest.mark.parametrize(
    "args",
    [
        (),
        ("evt-1", "--status", "failed"),
        ("--status", "failed", "--payload", "x"),
        ("evt-1", "--patch", "["),
    ],
)
def test_wrong_usage_of_the_command_exits_with_2(stack, args):
    assert stack.cli("replay", *args).returncode == 2
