"""The answers say of the sample just what its docs promise."""

import json
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.support.in_process import InProcess
from wakeline_lineage.answers.freshness import Schedule
from wakeline_schemas.times import DAY, HOUR, SECOND
from wakeline_service.ingest.ingestor import Message
from wakeline_tools.sample.events import sample_messages

LATE = "raw/parcel_scans"


@pytest.fixture(scope="module")
def get(services):
    with InProcess(services) as product:
        messages = [Message(raw) for raw in sample_messages(datetime.now(UTC).date())]
        product.run(product.backends[0].ingestor.process(messages))

        def get(path, **parameters):
            reply = product.get(path, **parameters)
            reply.raise_for_status()
            return reply.json()

        yield get


def ask(get, question, name):
    (asset,) = get("assets", name=name, type="dataset")["assets"]
    return get(f"assets/{asset['id']}/{question}")


def kinds_and_names(causes):
    return [(cause["kind"], cause["asset"]["name"]) for cause in causes]


@pytest.mark.parametrize("today", [date(2026, 3, day) for day in range(2, 9)], ids="{:%A}".format)
def test_one_table_is_late_from_the_first_hour_of_any_day_to_the_next_morning(today):
    writes = defaultdict(list)
    for event in map(json.loads, sample_messages(today)[:-3]):
        for output in event["outputs"] if event["eventType"] == "COMPLETE" else ():
            time = int(datetime.fromisoformat(event["eventTime"]).timestamp()) * SECOND
            writes[output["name"].partition("/day=")[0]].append(time)
    writes["features/transit_risk"].pop()  # its last COMPLETE follows a FAIL
    schedules = {name: Schedule.of(times, times[0]) for name, times in writes.items()}
    midnight = (today - date(1970, 1, 1)) // timedelta(days=1) * DAY
    for now in (midnight, midnight + DAY + 9 * HOUR):
        states = {name: each.freshness(now, {}).state for name, each in schedules.items() if each}
        assert states.pop(LATE) == "late"
        assert set(states.values()) == {"fresh"}


def test_the_problems_are_a_late_table_a_failed_test_and_three_failed_writes(get):
    assert sorted(kinds_and_names(get("problems")["problems"])) == [
        ("failedRun", "/inbox/orders_nl.csv"),
        ("failedRun", "features.transit_risk"),
        ("failedRun", "finance/revenue.csv"),
        ("failedTest", "analytics.stock.reorder_plan"),
        ("late", LATE),
    ]


def test_one_job_is_getting_slower(get):
    trends = {
        job["name"]: get(f"assets/{job['id']}/health")["duration"]["trend"]
        for job in get("assets", type="job", limit=100)["assets"]
    }
    assert {name: trend for name, trend in trends.items() if trend in ("slower", "faster")} == {
        "clean_lake.sessions": "slower"
    }


def test_a_healthy_table_has_row_counts_and_no_cause(get):
    health = ask(get, "health", "analytics.core.dim_customers")
    assert (health["state"], health["freshness"]["state"], len(health["rows"])) == ("ok", "fresh", 8)
    assert ask(get, "causes", "analytics.core.dim_customers")["causes"] == []


def test_causes_lead_to_the_late_table_and_to_last_nights_changes(get):
    assert kinds_and_names(ask(get, "causes", "analytics.marts.delivery_times")["causes"])[0] == (
        "late",
        LATE,
    )
    assert kinds_and_names(ask(get, "causes", "finance/revenue.csv")["causes"]) == [
        ("failedRun", "finance/revenue.csv"),
        ("schemaChange", "shop.public.orders"),
        ("schemaChange", "raw/orders"),
        ("schemaChange", "clean.orders"),
        ("codeChange", "analytics.core.fct_sales"),
    ]


def test_history_shows_the_new_column_and_the_new_sql(get):
    assert ask(get, "history", "shop.public.orders")["history"][0]["added"] == ["gift_wrap"]
    change = ask(get, "history", "analytics.core.fct_sales")["history"][0]
    assert change["previousSql"].replace("left join", "join") == change["sql"] != change["previousSql"]


def test_personal_data_reaches_a_report_only_masked(get):
    exposed = {each["asset"]["name"]: each for each in get("exposure", tag="pii")["exposed"]}
    report = exposed["crm/loyal_customers.csv"]
    assert (report["columns"], report["masked"]) == (["email_hash"], True)
    assert "finance/revenue.csv" not in exposed
