"""Prometheus's own `promtool` evaluates the alert rules. A series has one sample a minute."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

FOLDER = Path(__file__).parents[2] / "deploy" / "prometheus"
RULES = {
    rule["alert"]: rule for rule in yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"][0]["rules"]
}

LAST_LOSS = "wakeline_last_loss_timestamp_seconds"
PROCESSED = 'wakeline_worker_events_total{outcome="processed"}'
INVALID = 'wakeline_worker_events_total{outcome="failed", error_code="INVALID_EVENT"}'
INTERNAL = 'wakeline_worker_events_total{outcome="failed", error_code="INTERNAL"}'
FAILED_DELIVERIES = 'wakeline_worker_deliveries_total{outcome="failed"}'
SERVER_ERRORS = 'wakeline_api_requests_total{route="/api/v1/lineage", status="503"}'
PARTITION_LAG = 'wakeline_worker_kafka_lag{topic="events", partition="0", pod="a"}'

# A busy deployment that is just short of every threshold.
CALM = {
    LAST_LOSS: "-4000x60",
    "wakeline_live_workers": "1x60",
    "wakeline_api_database_up": "1x60",
    "wakeline_worker_database_retries_total": "0+1x4 5x55",
    "wakeline_kafka_lag": "10000x60",
    PARTITION_LAG: "10000x60",
    PARTITION_LAG.replace('"a"', '"b"'): "10000x60",
    "wakeline_pending_events": "10000x60",
    "wakeline_outbox_entries": "100x60",
    "wakeline_outbox_age_seconds": "120x60",
    "wakeline_set_aside_jobs": "0x60",
    "wakeline_unchecked_assets": "10000x60",
    PROCESSED: "0+100x60",
    INVALID: "0+5x60",
    INTERNAL: "0x60",
    'wakeline_worker_deliveries_total{outcome="ok"}': "0+10x60",
    FAILED_DELIVERIES: "0+9x60",
    'wakeline_api_requests_total{route="/api/v1/lineage", status="200"}': "0+100x60",
    'wakeline_api_requests_total{route="/readyz", status="503"}': "0+100x60",
    'wakeline_api_requests_total{route="/healthz", status="200"}': "0+100x60",
    SERVER_ERRORS: "0+5x60",
}
TROUBLE = {
    "WakelineOffsetsLost": {LAST_LOSS: "0x9 600x50"},
    "WakelineNoWorker": {"wakeline_live_workers": "0x60"},
    "WakelineNoApi": {"wakeline_api_database_up": "1 stale"},
    "WakelineDatabaseDown": {"wakeline_api_database_up": "0x60"},
    "WakelineDatabaseRetries": {"wakeline_worker_database_retries_total": "0+1x60"},
    "WakelineLagGrows": {PARTITION_LAG: "10001+1x60", "wakeline_kafka_lag": "10001+1x60"},
    "WakelineLagUnknown": {"wakeline_kafka_lag": "NaN " * 60},
    "WakelinePendingEvents": {"wakeline_pending_events": "10001x60"},
    "WakelineGraphBehind": {"wakeline_outbox_entries": "101x60"},
    "WakelineFoldBehind": {"wakeline_outbox_age_seconds": "121x60"},
    "WakelineWorkSetAside": {"wakeline_set_aside_jobs": "1x60"},
    "WakelineEventsFail": {INVALID: "0+6x60"},
    "WakelineInternalFault": {INTERNAL: "0x39 1x20", INVALID: "0x60"},
    "WakelineChecksBehind": {"wakeline_unchecked_assets": "10001x60"},
    "WakelineApiErrors": {SERVER_ERRORS: "0+6x60"},
    "WakelineDeliveriesFail": {FAILED_DELIVERIES: "0+11x60"},
}


def promtool(*arguments):
    assert shutil.which("promtool"), "promtool is not on PATH. Install Prometheus's, as .ci/run does."
    run = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def case(series, firing_by_minute):
    """At each of these minutes, exactly the named alerts fire."""
    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": values.strip()} for name, values in series.items()],
        "promql_expr_test": [
            {
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": f"{minute}m",
                "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing],
            }
            for minute, firing in firing_by_minute.items()
        ],
    }


@pytest.fixture
def check(tmp_path):
    def run(*cases):
        file = tmp_path / "cases.yml"
        file.write_text(yaml.safe_dump({"rule_files": [str(FOLDER / "alerts.yml")], "tests": list(cases)}))
        promtool("test", "rules", file)

    return run


def test_the_configuration_is_valid():
    promtool("check", "config", FOLDER / "prometheus.yml")


def test_no_alert_fires_without_trouble(check):
    falling = {PARTITION_LAG: "90000-100x60", "wakeline_kafka_lag": "90000-100x60"}
    silent = {minute: [] for minute in range(0, 60, 5)}
    check(case(CALM, silent), case(CALM | falling, silent))


def test_each_trouble_fires_its_own_alert_and_no_other(check):
    assert TROUBLE.keys() == RULES.keys()
    check(*(case(CALM | series, {45: [alert]}) for alert, series in TROUBLE.items()))


@pytest.mark.parametrize(
    "by_pod",
    [
        {"old": "0x69 4200x80", "new": "_x75 4200x75"},
        {"old": "0x69 4200x3 stale", "new": "_x80 4200x70"},
        {"old": "0 stale _x68 4200x80"},
        {"new": "_x70 4200x80"},
    ],
    ids=["a pod is added", "the pod is replaced", "MongoDB was away", "before the first scrape"],
)
def test_a_loss_in_minute_70_fires_for_an_hour(check, by_pod):
    others = {"wakeline_api_database_up": "1x150"}
    series = {f'{LAST_LOSS}{{pod="{pod}"}}': values for pod, values in by_pod.items()}
    firing = {minute: ["WakelineOffsetsLost"] for minute in (70, 77, 85, 129)}
    check(case(others | series, {69: [], **firing, 131: []}))
