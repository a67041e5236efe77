import json

from tests.support.events import at, dataset, facet, new_run_id, run_event, schema_facet
from tests.support.lineage import reached, whole_lineage
from tests.support.waiting import eventually

DAY = 86_400
STREAMING = {"jobType": facet(processingType="STREAMING", integration="FLINK")}


def a_year_of_events():
    events = [run_event("yearly", time=at(0), inputs=["ledger"], outputs=["tax_return"]), b"not json"]
    events.append(run_event("broken", time=at(0)) | {"inputs": 7})
    for day in range(20):
        run_id, source = new_run_id(), "old_source" if day < 5 else "source"
        output = dataset("daily", schema=schema_facet("id")) if day == 2 else "daily"
        events.append(run_event("nightly", "START", run_id=run_id, time=at(day * DAY), inputs=[source]))
        events.append(run_event("nightly", run_id=run_id, time=at(day * DAY + 60), outputs=[output]))
    stream = {"run_id": new_run_id(), "job_facets": STREAMING}
    events.append(run_event("stream", "START", time=at(0), inputs=["clicks"], outputs=["visits"], **stream))
    return events + [
        run_event("stream", "RUNNING", time=at(minute * 60), **stream) for minute in range(1, 31)
    ]


def current_edges(deployment):
    return [relation["id"] for relation in deployment.all("relations")]


def test_pruning_removes_old_runs_whole_and_keeps_what_today_rests_on(running):
    running.produce(a_year_of_events())
    running.drain()
    edges = current_edges(running)

    # Day 15's run lies across the limit.
    command = ("prune", "--before", at(15 * DAY + 30), "--json")
    predicted = json.loads(running.cli(*command, "--dry-run").stdout)
    assert running.get("events")["total"] == 74
    removed = json.loads(running.cli(*command).stdout)
    assert removed == predicted | {"dryRun": False}
    assert (removed["runs"], removed["removed"]) == (14, 14 * 2 + 29)

    starts = [run["startedAt"] for run in running.all("runs", jobName="nightly")]
    assert starts == [at(day * DAY) for day in (19, 18, 17, 16, 15, 2)]  # day 2 has the latest schema
    assert [event["eventType"] for event in running.all("events", jobName="stream")] == ["RUNNING", "START"]
    assert running.get("events", status="failed")["total"] == 2
    assert current_edges(running) == edges
    assert reached(running, "tax_return", "upstream") == {"yearly", "ledger"}

    pruned = whole_lineage(running)
    assert running.cli("rebuild").returncode == 0
    assert whole_lineage(running) == pruned


def test_a_worker_with_a_retention_prunes_by_itself(running):
    running.produce(a_year_of_events())
    running.drain()
    edges = current_edges(running)
    running.start_worker(retention_days=30)
    eventually(lambda: running.get("runs", jobName="nightly")["total"] == 2)
    assert current_edges(running) == edges


def test_a_limit_that_is_no_time_is_wrong_usage(deployment):
    result = deployment.cli("prune", "--before", "last week")
    assert result.returncode == 2
    assert "ISO 8601" in result.stderr
