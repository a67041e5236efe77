"""A table that keeps its schedule is never late, and one that stops is late soon."""

from bisect import bisect_right
from itertools import pairwise
from random import Random

import pytest

from tests.support import schedules
from tests.support.events import dataset, dataset_event, facet, new_run_id, parent_facet, run_event
from tests.support.health import ask, table
from tests.support.schedules import DAY, HOUR, MINUTE, MONDAY, WEEK, moment
from wakeline_lineage.answers.freshness import Schedule, Write, distinct_writes
from wakeline_lineage.parse.lineage_fields import RETIRED_FACET
from wakeline_schemas.times import SECOND
from wakeline_service.answers.writes import ENOUGH_DISTINCT, MOST_WRITES, RECENT_WRITES

# The days of history, the jitter, and how long after a missed write it is late at the latest.
CASES = {
    schedules.hourly: (16, 5 * MINUTE, 2 * HOUR),
    schedules.office_hours: (30, 5 * MINUTE, 2 * HOUR),
    schedules.office_minutes: (16, MINUTE, HOUR),
    schedules.daily: (60, HOUR, 20 * HOUR),
    schedules.weekdays: (60, HOUR, 20 * HOUR),
    schedules.weekly: (200, 3 * HOUR, 3 * DAY),
    schedules.monthly: (700, 6 * HOUR, 13 * DAY),
}


def micros(seconds):
    return (int(MONDAY.timestamp()) + seconds) * SECOND


def due_after(times):
    """It reads as many writes as the service does."""
    recent = distinct_writes([Write(time) for time in times[-RECENT_WRITES:]])
    if len(recent) < ENOUGH_DISTINCT:
        recent = distinct_writes([Write(time) for time in times[-MOST_WRITES:]])
    if schedule := Schedule.of(recent, times[0]):
        following = {mark: times[bisect_right(times, mark)] for mark in schedule.earlier_marks()}
        return schedule.freshness(times[-1], following).due_at
    return None


@pytest.mark.parametrize("burst", [1, 3])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("schedule", CASES, ids=lambda each: each.__name__)
def test_each_write_is_due_a_little_after_its_time(schedule, seed, burst):
    (days, jitter, patience), random, times = CASES[schedule], Random(seed), []
    planned = schedule(days)
    # A retry delays one write in ten.
    actual = [t + random.randint(-jitter, jitter) + (random.random() < 0.1) * 2 * jitter for t in planned]
    for number, (time, following) in enumerate(pairwise(actual)):
        times += (micros(time + 5 * part) for part in range(burst))
        # No table can tell of its nights before it has had one.
        if number >= 3 and time > DAY:
            assert micros(following) <= due_after(times), moment(time)
        if number >= 8 and time > 9 * DAY:
            assert due_after(times) <= micros(following + patience), moment(time)


def test_one_outage_is_no_schedule():
    times = [micros(time) for time in schedules.daily(24) if not 16 * DAY < time < 20 * DAY]
    assert due_after(times[:-1]) < micros(24 * DAY)


def writes(name, times, **more):
    return [run_event(f"load_{name}", time=moment(time), outputs=[name], **more) for time in times]


def freshness(product, name, seconds=None):
    return ask(product, "health", table(name), seconds and moment(seconds))["freshness"]


@pytest.mark.parametrize("has_dated_inputs", [False, True], ids=["one lineage", "a lineage for each run"])
def test_office_hours_are_learnt_from_weeks_before_the_recent_writes(product, has_dated_inputs):
    name, friday = f"office{has_dated_inputs}", 2 * WEEK + 4 * DAY
    events = writes(name, schedules.office_hours(19, 30 * MINUTE))
    for number, event in enumerate(events if has_dated_inputs else ()):
        event["inputs"] = [dataset(f"export{number}x")]
    product.store(*events)
    assert freshness(product, name) == {
        "state": "late",
        "expectedEverySeconds": 30 * MINUTE,
        "dueAt": moment(3 * WEEK + 9 * HOUR + 30 * MINUTE).replace("+00:00", "Z"),
    }
    fresh = (friday - WEEK + 2 * DAY, friday + 3 * HOUR, friday + 2 * DAY, 3 * WEEK + 9 * HOUR)
    assert {freshness(product, name, time)["state"] for time in fresh} == {"fresh"}
    assert freshness(product, name, 3 * WEEK + 11 * HOUR)["state"] == "late"


def test_the_writes_of_one_pipeline_run_are_one_write(product):
    events = []
    for day in schedules.daily(5):
        under = {"parent": parent_facet("nightly", new_run_id())}
        events += writes("sharded", range(day, day + 10 * HOUR, 12 * MINUTE), run_facets=under)
    product.store(*events)
    assert {freshness(product, "sharded", day * DAY)["state"] for day in (1, 3)} == {"unknown"}
    assert freshness(product, "sharded", 4 * DAY + 5 * HOUR)["state"] == "fresh"
    assert freshness(product, "sharded")["expectedEverySeconds"] == DAY


def test_a_table_that_is_gone_is_never_late(product):
    dropped = dataset("dropped", lifecycleStateChange=facet(lifecycleStateChange="DROP"))
    days = schedules.daily(7)
    product.store(
        *[
            *(event for name in ("kept", "dropped", "retired") for event in writes(name, days)),
            *(run_event("load_scratch", time=moment(day), outputs=["pg_temp.scratch"]) for day in days),
            dataset_event(dropped, time=moment(7 * DAY)),
            dataset_event(dataset("retired", **{RETIRED_FACET: facet()}), time=moment(7 * DAY)),
        ],
    )
    [scratch] = product.get("assets", q="pg_temp.scratch").json()["assets"]
    gone = ("dropped", "retired", scratch["name"])
    states = {name: ask(product, "health", table(name))["state"] for name in gone}
    assert states == {"dropped": "unknown", "retired": "ok", "pg_temp.scratch": "ok"}
    assert ask(product, "health", table("kept"))["state"] == "late"
