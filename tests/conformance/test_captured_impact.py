"""Impact, exposure and check on the events that were captured from Spark, dbt and Airflow."""

import json

import pytest

from tests.support.shared import SHARED
from tests.support.tracing import Tracing, found

FILES = sorted((SHARED / "captured").glob("*.jsonl"))

pytestmark = pytest.mark.skipif(not FILES, reason="the captured events are not beside this checkout")


def events_in(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.fixture(scope="module")
def shop(services):
    with Tracing(services) as api:
        api.store(*(event for path in FILES for event in events_in(path)))
        yield api


def test_amount_possibly_reaches_the_models_and_the_export(shop):
    tables = found(shop.answer("assets/shop.lake.orders_enriched/impact", column="amount")["affected"])
    assert {
        "shop.analytics.stg_orders": ("possible", "amount"),
        "shop.analytics.fct_orders": ("possible", "amount"),
        "shop.analytics.dim_customers": ("possible", "ltv"),
        "shop.analytics.revenue_by_country": ("possible", "revenue"),
        "shop.reporting.finance_export": ("possible", "revenue"),
    }.items() <= tables.items()


def test_pii_reaches_the_mailing_list(shop):
    assert found(shop.answer("exposure", tag="pii")["exposed"]).keys() == {"shop.reporting.mailing_list"}


def test_the_dbt_build_passes_until_a_model_loses_a_column(shop):
    trial = events_in(FILES[1])
    reply = shop.check(trial)
    assert (reply["state"], len(reply["compared"])) == ("ok", 4)
    for output in (output for event in trial for output in event["outputs"]):
        if output["name"].endswith("fct_orders"):
            del output["facets"]["columnLineage"]["fields"]["amount"]
    [lost] = shop.check(trial)["breaking"]
    assert (lost["asset"]["name"], lost["column"]) == ("shop.analytics.fct_orders", "amount")
    assert found(lost["affected"])["shop.reporting.finance_export"] == ("certain", "revenue")
