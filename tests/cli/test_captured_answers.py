"""The commands' answers about events that real Spark, dbt and Airflow sent."""

import json

import pytest

from tests.support.asking import api_holding
from tests.support.shared import SHARED

FILES = sorted((SHARED / "captured").glob("*.jsonl"))

pytestmark = pytest.mark.skipif(not FILES, reason="the captured events are not beside this checkout")


@pytest.fixture(scope="module")
def shop(services, tmp_path_factory):
    messages = [line for path in FILES for line in path.read_bytes().splitlines()]
    with api_holding(services, tmp_path_factory.mktemp("captured"), messages) as deployment:
        yield deployment


def printed(shop, *arguments):
    result = shop.cli(*arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_why_names_the_failed_test_first(shop):
    first = json.loads(printed(shop, "why", "shop.analytics.revenue_by_country", "--json"))["causes"][0]
    assert (first["kind"], first["asset"]["name"]) == ("failedTest", "shop.analytics.fct_orders")
    heading, cause, *_ = printed(shop, "why", "revenue_by_country").splitlines()
    assert heading.endswith("upstream, at shop.analytics.fct_orders.")
    assert "not_null_fct_orders_paid" in cause


@pytest.mark.parametrize(("name", "state", "code"), [("revenue_eu", "failed", 1), ("revenue_us", "ok", 0)])
def test_health_tells_the_mapped_task_that_failed_from_the_one_that_did_not(shop, name, state, code):
    result = shop.cli("health", name, "--exit-code")
    assert (result.stdout.splitlines()[0].rpartition(": ")[2], result.returncode) == (state, code)


def test_impact_reaches_the_models_and_the_export_beyond_a_gap(shop):
    rows = map(
        str.split, printed(shop, "impact", "shop.lake.orders_enriched", "--column", "amount").splitlines()
    )
    possible = {row[3].rpartition(".")[2] for row in rows if row[1:3] == ["possible", "dataset"]}
    assert possible >= {"stg_orders", "fct_orders", "dim_customers", "revenue_by_country", "finance_export"}


def test_pii_reaches_the_mailing_list(shop):
    rows = map(str.split, printed(shop, "exposure", "pii").splitlines())
    assert ["certain", "dataset", "shop.reporting.mailing_list"] in [row[1:4] for row in rows]
