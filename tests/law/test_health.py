"""No success of another run hides a failure, and a retry makes it good."""

import itertools

import pytest

from tests.support.events import at, dataset, facet, job_event, new_run_id, parent_facet, run_event
from tests.support.health import ask, job, table
from wakeline_lineage.answers.durations import summarise
from wakeline_lineage.answers.sql import around_literals, without_literals

AIRFLOW = {"jobType": facet(processingType="BATCH", integration="AIRFLOW")}
_NAMES = (f"health{number}" for number in itertools.count())


class Pipeline:
    """One completed parent run, whose task writes a table. All are named after it."""

    def __init__(self, product):
        self.product, self.name, self.run_id = product, next(_NAMES), new_run_id()
        self.task = f"{self.name}.task"
        product.store(run_event(self.name, run_id=self.run_id, time=at(100)))

    def run(self, state, second, index=None, **more):
        facets = {"parent": parent_facet(self.name, self.run_id)}
        if index is not None:
            facets["airflow"], more["job_facets"] = facet(taskInstance={"map_index": index}), AIRFLOW
        event = run_event(
            self.task, state, time=at(second), run_facets=facets, **{"outputs": [self.name]} | more
        )
        self.product.store(event)
        return event["run"]["runId"]

    def verdicts(self, written=None, as_of=None):
        """Whether the table, its edge, the task and the pipeline show a failure."""
        written = written or table(self.name)
        [edge] = self.product.get("relations", asset=written, type="writes", asOf=as_of).json()["relations"]
        states = [ask(self.product, "health", each, as_of)["state"] for each in (written, job(self.task))]
        root = ask(self.product, "health", job(self.name), as_of)
        assert root["state"] in ("failed" if root["failed"] else "ok", "unknown")
        shown = [edge["lastRun"]["state"] == "FAIL", *(state == "failed" for state in states)]
        return {*shown, *([root["state"] == "failed"] if as_of is None else [])}


@pytest.fixture
def pipeline(product):
    return Pipeline(product)


@pytest.mark.parametrize("told_apart_by", ["index", "input"])
def test_a_sibling_does_not_hide_a_failure_but_a_retry_makes_it_good(pipeline, told_apart_by):
    def shard(number):
        return {"index": number} if told_apart_by == "index" else {"inputs": [f"shard{number}x"]}

    pipeline.run("FAIL", 1, **shard(0))
    pipeline.run("COMPLETE", 2, **shard(1))
    assert pipeline.verdicts() == {True}
    pipeline.run("COMPLETE", 3, **shard(0))
    assert pipeline.verdicts() == {False}
    assert pipeline.verdicts(as_of=at(2)) == {True}


def test_a_run_that_began_before_the_failure_is_no_retry(pipeline):
    sibling = pipeline.run("START", 0)
    pipeline.run("FAIL", 1)
    pipeline.run("COMPLETE", 2, run_id=sibling)
    assert pipeline.verdicts() == {True}


def test_only_the_same_partition_makes_a_failure_good(pipeline):
    bucket = f"s3://{pipeline.name}"
    for state, second, day in (("FAIL", 1, 1), ("COMPLETE", 2, 2)):
        pipeline.run(state, second, outputs=[dataset(f"t/day={day}", bucket)])
    assert pipeline.verdicts(table("t", bucket)) == {True}
    pipeline.run("COMPLETE", 3, outputs=[dataset("t/day=1", bucket)])
    assert pipeline.verdicts(table("t", bucket)) == {False}


def test_a_failed_grandchild_counts_at_the_root(product, pipeline):
    def query(state, second, task_run):
        under = {"parent": parent_facet(pipeline.task, task_run)}
        product.store(run_event(f"{pipeline.task}.query", state, time=at(second), run_facets=under))

    def root():
        health = ask(product, "health", job(pipeline.name))
        return health["state"], health["latestRun"]["failedChildren"]

    query("FAIL", 1, pipeline.run("FAIL", 2))
    assert root() == ("failed", 2)
    retry = pipeline.run("COMPLETE", 4)
    assert root() == ("ok", 0)
    query("FAIL", 3, retry)
    assert root() == ("failed", 1)
    [cause] = ask(product, "causes", job(pipeline.name))["causes"]
    assert (cause["asset"]["name"], cause["run"]["jobName"]) == (pipeline.name, f"{pipeline.task}.query")


def test_a_failure_that_names_no_output_counts_until_the_job_goes_on(product):
    def state_after(state, second, outputs=()):
        product.store(run_event("silent", state, time=at(second), outputs=outputs))
        return ask(product, "health", table("silent.out"))["state"]

    assert state_after("COMPLETE", 0, ["silent.out"]) == "ok"
    assert state_after("FAIL", 1) == state_after("START", 2) == "failed"
    assert state_after("COMPLETE", 3, ["silent.other"]) == "ok"
    assert ask(product, "health", table("silent.out"), at(1))["lastAttempt"]["state"] == "FAIL"


def test_a_declaration_is_no_write(product):
    product.store(job_event("declared", outputs=["declared.out"]))
    for as_of in (None, at(-1), at(1)):
        health = ask(product, "health", table("declared.out"), as_of)
        assert (health["state"], health["lastWrite"], health["caveats"][0]["kind"]) == (
            "unknown",
            None,
            "noWriter",
        )
        assert ask(product, "health", job("declared"), as_of)["state"] == "unknown"
        assert ask(product, "causes", table("declared.out"), as_of)["causes"] == []


def test_a_warning_is_a_cause_but_no_failure(product):
    result = {"assertion": "unique", "success": False, "severity": "WARN"}
    tested = dataset("warned", dataQualityAssertions=facet(assertions=[result]))
    product.store(run_event("warned", outputs=["warned"]), run_event("warned.test", inputs=[tested]))
    health = ask(product, "health", table("warned"))
    assert (health["state"], health["tests"][0]["run"]["jobName"]) == ("ok", "warned.test")
    assert [each["kind"] for each in ask(product, "causes", table("warned"))["causes"]] == ["failedTest"]


def test_a_job_shows_its_recent_durations(product):
    events = []
    for number, seconds in enumerate([60] * 7 + [120] * 5):
        run, start = new_run_id(), number * 1_000
        events += (
            run_event("slowing", *each, run_id=run, time=at(time))
            for *each, time in (("START", start), ("COMPLETE", start + seconds))
        )
    product.store(*events)
    health = ask(product, "health", job("slowing"))
    assert health["duration"] == {"lastMs": 120_000, "medianMs": 60_000, "p95Ms": 120_000, "trend": "slower"}
    assert [run["durationMs"] for run in health["recent"]] == [120_000] * 5 + [60_000] * 7
    then = ask(product, "health", job("slowing"), at(7_010))
    assert (then["runs"], then["latestRun"]["state"], then["duration"]["trend"]) == (8, "RUNNING", "steady")


@pytest.mark.parametrize(
    ("seconds", "trend"),
    [
        ([9, 9, 9], "unknown"),
        ([90, *[10] * 9], "steady"),
        ([5] * 5 + [10] * 5, "faster"),
        ([20, 10] * 10, "steady"),
    ],
)
def test_one_slow_run_or_a_wide_spread_is_no_trend(seconds, trend):
    assert summarise([1_000 * each for each in seconds])["trend"] == trend


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("select a from t where d = '2026-01-01'", "SELECT a\nFROM t -- run 7\nWHERE d='it''s';", True),
        ("select 1 from t where x in (1, -2.5e3)", "/* x */ select 2 from t where x in (7)", True),
        ("insert into t_20260101 values (1, 'a')", "insert into t_20260102 values (2, 'b'), (3, 'c')", True),
        ("select a1 from t", "select a2 from t", False),
        ('select "A" from t', 'select "a" from t', False),
        ("select '--', a from t", "select '--', b from t", False),
        ("select a + 1 from t", "select a - 1 from t", False),
    ],
)
def test_sql_is_compared_without_its_literals(first, second, is_same):
    assert (without_literals(first) == without_literals(second)) is is_same


def test_the_quick_look_at_sql_never_hides_a_change():
    assert around_literals("select 1, 'a' from t1") == around_literals("select 2.5, 'b''c' from t1")
    forms = {}
    for parts in itertools.product(
        ["a", "e", "1", "2", ".", "'", '"', "-", "/*", "*/", "\\", "\n"], repeat=4
    ):
        sql = "".join(parts)
        assert forms.setdefault(around_literals(sql), without_literals(sql)) == without_literals(sql), sql
