"""Stats, metrics, logs and probes of one deployment in good health."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import get_args

import jsonschema
import pytest

from tests.support.deployment import PARTITIONS, Deployment
from tests.support.events import run_event
from tests.support.observing import log_lines, probe, samples, value_of
from tests.support.replies import assert_error
from tests.support.waiting import eventually
from wakeline_api import metrics as api_metrics
from wakeline_schemas.problems import ErrorCode
from wakeline_worker import metrics as worker_metrics

DOCS = Path(__file__).resolve().parents[2] / "docs"
ODD_NAMESPACE = "odd\x1b[31m\ud800"
NOW = datetime.now(UTC)
EARLIER = NOW - timedelta(hours=5)


@pytest.fixture(scope="module")
def seen(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("seeing"), log_level="debug") as deployment:
        recent = [run_event(time=moment.isoformat()) for moment in (NOW, NOW, EARLIER)]
        deployment.produce([*recent, run_event(namespace=ODD_NAMESPACE), b"not json", None, None])
        deployment.start()
        invalid = run_event(time=EARLIER.isoformat(), inputs=[{"name": "no namespace"}])
        deployment.refused = deployment.request("POST", "/api/v1/lineage", json=invalid).json()["id"]
        eventually(lambda: deployment.get("stats")["rates"][-1]["failed"] == 2)
        deployment.drain()
        eventually(lambda: deployment.get("stats")["rates"][-1]["processed"] == 4)
        eventually(lambda: deployment.get("stats")["lag"]["total"] == 0)
        yield deployment


def test_stats_count_what_was_stored_and_what_was_skipped(seen):
    eventually(lambda: seen.get("stats")["nullRecords"] == 2)
    stats = seen.get("stats")
    assert stats["totals"] == {"processed": 4, "failed": 2, "pending": 0}
    assert stats["unresolvedFailures"] == 2
    assert sum(each["committedOffset"] or 0 for each in stats["lag"]["partitions"]) == 7
    assert len(stats["lag"]["partitions"]) == PARTITIONS
    assert [worker["pid"] for worker in stats["workers"]] == [seen.worker.popen.pid]
    components = seen.get("/openapi.json")["components"]
    jsonschema.validate(stats, {"$ref": "#/components/schemas/Stats", "components": components})


def test_hours_go_by_the_events_own_time(seen):
    hourly = {each.pop("hour"): each for each in seen.get("stats")["hourly"]}
    assert len(hourly) == 24
    assert hourly[f"{NOW:%Y-%m-%dT%H}:00:00Z"]["processed"] == 2
    assert hourly[f"{EARLIER:%Y-%m-%dT%H}:00:00Z"] == {"processed": 1, "failed": 1, "pending": 0}
    assert sum(each["processed"] for each in seen.get("stats", hours=3)["hourly"]) == 2


@pytest.mark.parametrize("hours", ["0", "721", "many"])
def test_hours_out_of_range_are_refused(seen, hours):
    assert_error(seen.request("GET", "stats", params={"hours": hours}), 400)


def test_stats_need_a_token(seen):
    assert_error(seen.request("GET", "stats", token=None), 401)


def test_a_namespace_is_heard_from_when_its_event_arrives_however_old_that_is(seen):
    heard = {each["namespace"]: each for each in seen.get("stats")["namespaces"]}
    assert set(heard) == {"shop", ODD_NAMESPACE}
    assert heard[ODD_NAMESPACE]["lastEventTime"] == "2025-03-02T08:00:00Z"
    assert datetime.fromisoformat(heard[ODD_NAMESPACE]["lastHeardAt"]) >= NOW
    assert datetime.fromisoformat(heard["shop"]["lastEventTime"]) == NOW


def test_status_prints_names_as_text_and_does_without_kafka(seen):
    shown = seen.cli("status", env={"WAKELINE_KAFKA_BOOTSTRAP": None})
    assert shown.returncode == 0, shown.stderr
    assert "4 processed, 2 failed, 0 pending" in shown.stdout
    assert "0 offsets, as workers reported it" in shown.stdout
    assert r"odd\x1b[31m\ud800" in shown.stdout


def test_metrics_count_events_by_outcome_and_code(seen):
    events = "wakeline_worker_events_total"
    assert value_of(seen.worker, events, source="kafka", outcome="processed") == 4
    assert value_of(seen.worker, events, source="kafka", error_code="NOT_JSON") == 1
    assert value_of(seen.worker, events, source="http", error_code="INVALID_EVENT") == 1
    assert value_of(seen.worker, "wakeline_worker_batch_seconds_count", source="kafka") >= 1
    assert value_of(seen.worker, "wakeline_worker_null_records_total") == 2
    eventually(lambda: value_of(seen.worker, "wakeline_worker_fold_seconds_count") >= 1)
    assert value_of(seen.api, "wakeline_api_events_total", error_code="INVALID_EVENT") == 1
    assert value_of(seen.api, "wakeline_unresolved_failures") == 2
    assert value_of(seen.api, "wakeline_live_workers") == 1


def test_no_label_holds_what_a_caller_chose(seen):
    seen.get(f"events/{seen.refused}")
    seen.request("GET", "/shop")
    seen.request("PURGE", "events")
    requests = "wakeline_api_requests_total"
    assert value_of(seen.api, requests, route="/api/v1/openlineage/events/{id}", status="200") == 1
    assert value_of(seen.api, requests, route="unmatched", method="other") == 2
    labels = str([sample.labels for process in (seen.api, seen.worker) for sample in samples(process)])
    assert not re.search("shop|evt-|PURGE", labels)


def test_logs_are_json_and_carry_the_event_id(seen):
    assert [line["event_id"] for line in log_lines(seen.api, "event failed")] == [seen.refused]
    for status in ("processed", "failed"):
        logged = {line["event_id"] for line in log_lines(seen.worker, f"event {status}")}
        assert logged == {event["id"] for event in seen.all("events", status=status)}
    assert {line["level"] for line in log_lines(seen.worker, "event processed")} == {"debug"}


def test_a_database_that_reads_but_refuses_writes_makes_the_api_unready(seen):
    seen.database.command("collMod", "counters", validator={"never": {"$exists": True}})
    try:
        response = probe(seen.api, "/readyz")
        assert response.status_code == 503
        assert "does not take writes" in json.dumps(response.json())
    finally:
        seen.database.command("collMod", "counters", validator={})
    seen.api.wait_until_ready()


def test_the_manual_lists_exactly_the_metrics_that_exist():
    registries = (api_metrics.REGISTRY, api_metrics.DEPLOYMENT, worker_metrics.REGISTRY)
    families = [family for registry in registries for family in registry.collect()]
    names = {family.name + "_total" * (family.type == "counter") for family in families}
    listed = re.findall(r"^\| `(wakeline_\w+)`", (DOCS / "monitoring.md").read_text(), re.MULTILINE)
    assert set(listed) == {name for name in names if name.startswith("wakeline_")}


def test_the_manual_has_a_cure_for_each_error_code():
    listed = re.findall(r"^\| `([A-Z_]+)` \|", (DOCS / "failures.md").read_text(), re.MULTILINE)
    assert set(listed) == {*get_args(ErrorCode), "PATCH_FAILED", "ERASED"}  # the last two only in replays
