"""However often it is corrected, one broken message is one failure and then one event."""

import pytest

from tests.support.events import at, run_event
from tests.support.replaying import (
    ADD_NAMESPACE,
    counts,
    id_of,
    replay,
    store,
    store_as_corrections,
    without_namespace,
)
from tests.support.waiting import eventually

FIX_TIME = [{"op": "replace", "path": "/eventTime", "value": at()}]
MISTYPED = [{"op": "add", "path": "/job/namespce", "value": "shop"}]


def correct_events(producer, count=20):
    return [run_event(f"job-{number}", producer=producer, time=at()) for number in range(count)]


def unresolved(stack, producer):
    return {event["id"] for event in stack.all("events", producer=producer, resolved="false")}


def assert_mended(stack, producer, correct):
    processed = stack.all("events", producer=producer, status="processed")
    assert {event["id"] for event in processed} == set(map(id_of, correct))
    assert unresolved(stack, producer) == set()


@pytest.mark.parametrize(
    ("producer", "wrong"),
    [
        ("urn:mistyped", MISTYPED),
        ("urn:wrong-type", [{"op": "add", "path": "/job/namespace", "value": 5}]),
        ("urn:breaks-another", [*ADD_NAMESPACE, {"op": "remove", "path": "/eventTime"}]),
    ],
)
def test_a_wrong_patch_and_then_the_right_one_give_20_failures_and_then_20_events(stack, producer, wrong):
    correct = correct_events(producer)
    originals = store(stack, *map(without_namespace, correct))
    before = stack.get("failures", producer=producer)
    for _ in range(2):
        job = replay(stack, filter={"producer": producer}, patch=wrong)
        assert (counts(job), job["failedByCode"]) == ((20, 0, 20), {"INVALID_EVENT": 20})
        assert stack.get("failures", producer=producer) == before
        assert {event["id"] for event in stack.all("events", producer=producer)} == set(originals)
    assert counts(replay(stack, filter={"producer": producer}, patch=ADD_NAMESPACE)) == (20, 20, 0)
    assert_mended(stack, producer, correct)


def test_a_correction_that_mends_one_of_two_faults_takes_its_originals_place(stack):
    producer = "urn:two-steps"
    correct, chosen = correct_events(producer), {"producer": producer}
    originals = store(stack, *(without_namespace(event) | {"eventTime": "soon"} for event in correct))
    replay(stack, filter=chosen, patch=FIX_TIME)
    halfway = {id_of(without_namespace(event)) for event in correct}
    assert unresolved(stack, producer) == halfway
    assert counts(replay(stack, filter=chosen, patch=MISTYPED)) == (20, 0, 20)
    assert counts(replay(stack, filter=chosen)) == (20, 0, 20)
    assert unresolved(stack, producer) == halfway

    # Going back to an original makes a second branch, of which one end counts.
    branch = replay(stack, originals[0], patch=ADD_NAMESPACE)["correctedId"]
    assert unresolved(stack, producer) == halfway - {id_of(without_namespace(correct[0]))} | {branch}
    assert counts(replay(stack, filter=chosen, patch=FIX_TIME + ADD_NAMESPACE)) == (20, 20, 0)
    assert_mended(stack, producer, correct)
    assert all("resolvedBy" in event for event in stack.all("events", producer=producer, status="failed"))


def test_a_failing_correction_of_a_processed_event_makes_no_failure(stack):
    [good] = store(stack, *correct_events("urn:was-good", 1))
    job = replay(stack, good, patch=[{"op": "remove", "path": "/job/namespace"}])
    assert "/job/namespace" in job["problems"][0]["message"]
    assert [event["id"] for event in stack.all("events", producer="urn:was-good")] == [good]


def test_corrections_that_an_earlier_version_multiplied_count_once(stack):
    producer = "urn:earlier"
    correct = correct_events(producer)
    broken = [without_namespace(event) for event in correct]
    # The first ten had a second fault, which a first patch mended.
    first = store(stack, *(event | {"eventTime": "soon"} for event in broken[:10]))
    kept = store_as_corrections(stack, first, broken[:10]) + store(stack, *broken[10:])
    mistyped = store_as_corrections(stack, kept, [event | {"typo": 1} for event in broken])
    store_as_corrections(stack, mistyped, [event | {"typo": 1, "again": 1} for event in broken])
    assert len(unresolved(stack, producer)) == 70

    stack.worker.stop()
    stack.start_worker()
    eventually(lambda: unresolved(stack, producer) == set(kept))
    assert counts(replay(stack, filter={"producer": producer}, patch=ADD_NAMESPACE)) == (20, 20, 0)
    assert_mended(stack, producer, correct)
    again = replay(stack, filter={"producer": producer, "resolved": True}, patch=FIX_TIME + ADD_NAMESPACE)
    assert counts(again) == (20, 20, 0)
    assert_mended(stack, producer, correct)
