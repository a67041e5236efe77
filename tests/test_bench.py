"""The benchmark's workloads and summary. Nothing here is timed."""

import hashlib
import json
import re
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from bench.captured import captured_events
from bench.harness import count_runs
from bench.report import median_ratio
from bench.targets import TARGETS, SkippedError, print_summary
from bench.workload import Workload
from wakeline_lineage.parse.parser import EventParser

NOW = 4 * 10**15
UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@pytest.mark.parametrize(
    ("cold", "digest"),
    [
        (False, "bfdabc55406456863574ae2056088a2b5a62d5821afbe4ab62da2608103776bb"),
        (True, "3822e6ba3b7bf4bac832aa10c43dcb24e9b7f7a27a29bd7add874c5a4084a9e9"),
    ],
)
def test_a_workload_stays_the_same_so_that_figures_compare(monkeypatch, cold, digest):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1.8e9)
        workload = Workload(cold=cold)
    sent = b"".join(key.encode() + event for key, event in workload.events(0, 2_400))
    assert hashlib.sha256(sent).hexdigest() == digest


def test_every_wide_event_is_valid_with_three_inputs_three_outputs_and_the_facets_of_its_tool():
    workload, parser = Workload(wide=True), EventParser(strict=True)
    own_facet = {"SPARK": "spark_applicationDetails", "AIRFLOW": "airflow", "DBT": "dbt_run"}
    events = list(workload.events(0, 200))  # into the third layer
    assert count_runs(events) == 100
    for _, raw in events:
        event = json.loads(raw)
        assert parser.parse(raw, NOW).failure is None
        assert b"@" not in raw
        for side in ("inputs", "outputs"):
            assert len({each["name"] for each in event[side] if each["facets"]["schema"]["fields"]}) == 3
        assert own_facet[event["job"]["facets"]["jobType"]["integration"]] in event["run"]["facets"]


def test_a_repeat_has_new_ids_and_dates_wherever_they_occur(tmp_path):
    parent, child = "018e0a3c-5000-7108-9151-f93d6157ad07", "c74e3bf8-a0d7-4eca-afdc-6c9278ee464a"
    job = {"namespace": "airflow", "name": "daily"}
    facets = {
        "parent": {"run": {"runId": parent}, "job": job},
        "tool": {"log": f"/{child}/2024-03-04T07%3A30", "since": "2020-01-01", "app": "local-1709537400000"},
    }
    captured = [
        {"eventTime": "2024-03-04T07:30:00Z", "run": {"runId": parent}, "job": job},
        {
            "eventTime": "2024-03-04T07:30:00Z",
            "run": {"runId": child, "facets": facets},
            "job": job | {"name": "task"},
        },
    ]
    (tmp_path / "day.jsonl").write_text("".join(json.dumps(event) + "\n" for event in captured))

    keys, raws = zip(*captured_events(6, tmp_path), strict=True)

    events = [json.loads(raw) for raw in raws]
    assert set(keys) == {"run:airflow/daily"}
    assert len({event["run"]["runId"] for event in events} - {parent, child}) == 6
    times = [datetime.fromisoformat(event["eventTime"]) for event in events[::2]]
    assert [moment - times[0] for moment in times] == [timedelta(days) for days in range(3)]
    assert timedelta(0) < datetime.now(UTC) - times[-1] < timedelta(3)
    for moment, above, below in zip(times, events[::2], events[1::2], strict=True):
        assert below["run"]["facets"]["parent"]["run"] == above["run"]
        assert below["run"]["facets"]["tool"] == {
            "log": f"/{below['run']['runId']}/{moment.date()}T07%3A30",
            "since": "2020-01-01",
            "app": f"local-{moment.timestamp():.0f}000",
        }
    first, second = (uuid.UUID(event["run"]["runId"]) for event in events[0:4:2])
    assert (second.version, (second.int >> 80) - (first.int >> 80)) == (7, 86_400_000)


def test_two_repeats_of_real_events_are_valid_and_share_no_id(shared):
    folder = shared / "captured"
    day = sum(len(file.read_bytes().splitlines()) for file in folder.glob("*.jsonl"))
    raws, parser = [raw for _, raw in captured_events(2 * day, folder)], EventParser()
    assert [parser.parse(raw, NOW).failure for raw in raws] == [None] * 2 * day
    first, second = (set(UUID.findall(b"".join(half))) for half in (raws[:day], raws[day:]))
    assert len(first) == len(second) > 0
    assert first.isdisjoint(second)


def test_without_captured_events_the_part_is_skipped(tmp_path):
    with pytest.raises(SkippedError, match="no captured events"):
        captured_events(10, tmp_path / "absent")


def test_each_run_is_divided_by_its_own_baseline():
    assert median_ratio([1, 20, 30], [10, 10, 100]) == 0.3


def test_the_summary_has_every_row_with_its_verdict_or_the_reason_for_none(capsys):
    outcomes = dict.fromkeys((target.part for target in TARGETS), "skipped: not asked for")
    outcomes["ingest"] = {"speed": 0.6, "single writer": 0.1, "disk": 0.25, "memory": 200}
    print_summary(outcomes)
    rows = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")][2:]
    assert [line for line in rows if "skipped: not asked for" not in line] == [
        "| Kafka ingest ÷ the floor, repeating jobs | 0.600 | at least 0.6 | Yes |",
        "| The single writer's share of CPU, repeating jobs | 0.100 | under 0.1 | No |",
        "| Disk ÷ raw bytes, repeating jobs | 0.250 | at most 0.2 | No |",
        "| Worker memory, repeating jobs | 200.0 MiB | under 250 MiB | Yes |",
    ]
    assert len(rows) == len(TARGETS)


def test_the_command_starts_outside_pytest_and_refuses_a_missing_mongod(pytestconfig):
    command = [sys.executable, "-m", "bench", "--mongod", "absent-program"]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert result.returncode == 2
    assert "absent-program is not a program" in result.stderr
