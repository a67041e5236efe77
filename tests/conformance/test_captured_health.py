"""The health and the causes of what Spark, dbt and Airflow really did."""

import json

import pytest

from tests.support.in_process import InProcess
from tests.support.shared import SHARED
from wakeline_service.ingest.ingestor import Message

FILES = [path.read_bytes().splitlines() for path in sorted((SHARED / "captured").glob("*.jsonl"))]

pytestmark = pytest.mark.skipif(not FILES, reason="the captured events are not beside this checkout")


@pytest.fixture(scope="module")
def ask(services):
    with InProcess(services) as product:
        product.run(
            product.backends[0].ingestor.process([Message(line) for lines in FILES for line in lines])
        )
        ids = {each["name"]: each["id"] for each in product.get("assets", limit=1000).json()["assets"]}

        def ask(question, name, after_file=None):
            times = [json.loads(line)["eventTime"] for line in FILES[after_file - 1]] if after_file else []
            reply = product.get(f"assets/{ids[name]}/{question}", asOf=max(times, default=None))
            assert reply.status_code == 200, reply.text
            return reply.json()

        yield ask


def found(reply):
    return [(cause["kind"], cause["asset"]["name"], cause["depth"]) for cause in reply["causes"]]


@pytest.mark.parametrize("after_file", [4, None])
def test_the_failed_test_comes_before_the_model_that_it_held_back(ask, after_file):
    reply = ask("causes", "shop.analytics.revenue_by_country", after_file)
    assert found(reply)[:2] == [
        ("failedTest", "shop.analytics.fct_orders", 1),
        ("failedRun", "shop.analytics.revenue_by_country", 0),
    ]
    assert "not_null_fct_orders_paid" in reply["causes"][0]["message"]
    assert [cause["run"]["state"] for cause in reply["causes"][:2]] == ["FAIL", "ABORT"]


def test_nothing_is_wrong_before_the_test_fails_or_beside_it(ask):
    assert found(ask("causes", "shop.analytics.revenue_by_country", 3)) == []
    assert ask("health", "shop.analytics.fct_orders", 3)["state"] == "ok"
    assert found(ask("causes", "shop.reporting.mailing_list")) == []


def test_the_mapped_task_failed_for_one_table_only(ask):
    failed = ask("health", "shop.reporting.revenue_eu")
    assert (failed["state"], failed["lastWrite"]["state"]) == ("failed", "COMPLETE")
    assert "division by zero" in failed["lastAttempt"]["error"]["message"]
    assert ask("health", "shop.reporting.revenue_us")["state"] == "ok"
    assert ask("health", "shop.reporting.revenue_eu", 6)["state"] == "ok"
    assert ask("health", "reporting_daily.load_region")["state"] == "failed"
    assert ask("health", "reporting_daily.wait_for_warehouse")["state"] == "ok"


@pytest.mark.parametrize("name", ["shop.reporting.finance_export", "reporting_daily.finance_export"])
def test_a_task_that_never_ran_is_explained_by_the_one_before_it(ask, name):
    [own] = [cause for cause in ask("causes", name)["causes"] if cause["depth"] == 0]
    assert (own["kind"], own["asset"]["name"]) == ("failedRun", name)
    assert (own["run"]["jobName"], own["run"]["state"]) == ("reporting_daily.load_region", "FAIL")
    assert [cause for cause in ask("causes", name, 6)["causes"] if cause["depth"] == 0] == []


def test_a_spark_application_that_completed_is_failed_by_its_child(ask):
    health = ask("health", "orders_nightly")
    assert (health["state"], health["latestRun"]["state"], health["failed"]) == ("failed", "COMPLETE", 1)
    [cause] = ask("causes", "orders_nightly")["causes"]
    assert cause["run"]["jobName"].endswith("features_customer_scores")


def test_a_table_and_its_path_have_one_health(ask):
    table, path = (
        ask("health", name)
        for name in ("gold.daily_revenue", "/srv/shop/lake/warehouse/gold.db/daily_revenue")
    )
    assert table | {"asset": None} == path | {"asset": None}
    assert (table["state"], table["freshness"]["state"], table["rows"][0]["rowCount"]) == ("ok", "unknown", 6)
