"""Failures as causes, and dismissing them."""

import shlex

from tests.support.events import run_event
from tests.support.replaying import broken, printed, store
from wakeline_api.tokens import issue_token


def nameless_input(position, producer):
    return run_event(inputs=["orders"] * position + [{"namespace": "db"}], producer=producer)


def test_faults_that_differ_only_in_an_index_are_one_cause(stack):
    same = store(stack, *(nameless_input(position, "urn:causes") for position in (3, 7, 12)))
    [other] = store(stack, broken("other", producer="urn:causes"))
    store(stack, nameless_input(3, "urn:elsewhere"))
    page = stack.get("failures", producer="urn:causes")
    first, second = page["failures"]
    assert (page["total"], page["unresolved"]) == (2, 4)
    assert (first["errorCode"], first["path"], first["count"]) == ("INVALID_EVENT", "/inputs/*/name", 3)
    assert first["sampleIds"] == same[::-1]
    assert first["firstSeen"] == stack.get(f"events/{same[0]}")["createdAt"]
    assert first["lastSeen"] == stack.get(f"events/{same[2]}")["createdAt"]
    assert (second["path"], second["message"], second["sampleIds"]) == (
        "/job/namespace",
        "is required",
        [other],
    )
    assert stack.get("failures", producer="urn:causes", offset=1)["failures"] == [second]
    assert stack.get("failures", producer="urn:causes", offset=9)["total"] == 2
    for path in ("/inputs/*/name", "/inputs/3/name"):
        assert {event["id"] for event in stack.all("events", errorPath=path, producer="urn:causes")} == set(
            same
        )


def test_a_dismissed_failure_stays_stored_and_uncounted_even_when_it_comes_again(stack):
    event = broken("dismissed", producer="urn:dismissed")
    gone, kept, good = store(stack, event, broken("kept", producer="urn:dismissed"), run_event())
    record = stack.request("POST", f"events/{gone}/dismiss").json()
    assert (record["status"], record["resolved"], record["dismissed"]["by"]) == ("failed", True, "tests")
    assert stack.request("POST", f"events/{gone}/dismiss").json() == record
    store(stack, event)
    for resolved, expected in (("true", gone), ("false", kept)):
        assert [each["id"] for each in stack.all("events", resolved=resolved, producer="urn:dismissed")] == [
            expected
        ]
    assert stack.get("failures", producer="urn:dismissed")["unresolved"] == 1
    assert stack.request("POST", f"events/{good}/dismiss").status_code == 409
    assert stack.request("POST", "failures/dismiss", json={"filter": {}}).status_code == 400


def test_only_an_admin_replays_or_dismisses(stack):
    [event_id] = store(stack, broken("guarded"))
    token = issue_token(stack.settings, ["read", "write"], 600, "reader")
    for path in ("replays", "failures/dismiss", f"events/{event_id}/replay", f"events/{event_id}/dismiss"):
        assert stack.request("POST", path, token=token, json={}).status_code == 403
    for path in ("replays", "failures"):
        assert stack.request("GET", path, token=token).status_code == 200


def test_the_command_that_failures_suggests_can_be_pasted(stack):
    producer = "urn:it's $(odd); <b>"
    ids = store(stack, *(broken(f"pasted-{number}", producer=producer) for number in range(3)))
    listed = stack.cli("failures", "--producer", producer)
    assert "/job/namespace is required" in listed.stdout
    suggestion = shlex.split(listed.stderr.partition("Next: wakeline ")[2])
    assert "3 would be processed, 0 would fail" in stack.cli(*suggestion).stdout
    assert printed(stack.cli("events", "dismiss", ids[0], "--json")) == {"dismissed": 1}
    assert stack.cli("events", "dismiss", "--producer", producer).stdout == "Dismissed 2 failures.\n"
    assert stack.cli("failures", "--producer", producer).stdout == "No unresolved failures.\n"
