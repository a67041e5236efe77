import pytest

from tests.support.events import (
    DATASET_NAMESPACE,
    at,
    dataset,
    dataset_event,
    facet,
    run_event,
    schema_facet,
    symlinks_facet,
)
from tests.support.in_process import InProcess
from tests.support.replies import assert_error


@pytest.fixture(scope="module")
def product(services):
    labelled = {
        "tags": facet(tags=[{"key": "Tier", "value": "gold"}, {"key": "pii", "field": "EMAIL"}]),
        "ownership": facet(owners=[{"name": "team:Growth"}]),
    }
    with InProcess(services) as started:
        started.store(
            run_event("orders", outputs=[f"a.orders_{number}" for number in range(400)]),
            run_event("nightly.orders", outputs=["shop.public.orders", "orders", 'SHOP."ORDERS"']),
            run_event("bulk", outputs=[f"bulk_{number}" for number in range(1_100)]),
            run_event(
                "mail",
                inputs=[
                    dataset("invoices", "s3://archive", schema=schema_facet("billingEmail", "a.zip_code"))
                ],
                outputs=[dataset("people", schema=schema_facet("id", "EMAIL"), **labelled)],
                job_facets={"ownership": labelled["ownership"]},
            ),
            dataset_event("x[1]*\0"),
        )
        yield started


def found(product, text, **more):
    results = product.get("search", q=text, **more).json()["results"]
    return [(each["asset"]["name"], each["matched"], each["text"]) for each in results]


def test_the_exact_name_comes_first_then_the_last_part_and_datasets_before_jobs(product):
    reply = product.get("search", q="Orders", limit=6).json()
    assert [(each["asset"]["type"], each["asset"]["name"]) for each in reply["results"]] == [
        ("dataset", "orders"),
        ("job", "orders"),
        ("dataset", 'SHOP."ORDERS"'),
        ("dataset", "shop.public.orders"),
        ("job", "nightly.orders"),
        ("dataset", "a.orders_0"),
    ]
    assert (reply["total"], reply["totalIsLowerBound"]) == (405, False)
    assert [name for name, _, _ in found(product, "orders", type="job")] == ["orders", "nightly.orders"]


@pytest.mark.parametrize(
    ("text", "results"),
    [
        ("email", [("people", "column", "EMAIL"), ("invoices", "column", "billingEmail")]),
        ("zip_c", [("invoices", "column", "a.zip_code")]),
        ("pii", [("people", "tag", "pii")]),
        ("gold", [("people", "tag", "Tier=gold")]),
        ("tier=gold", [("people", "tag", "Tier=gold")]),
        ("growth", [("people", "owner", "team:Growth"), ("mail", "owner", "team:Growth")]),
        ("ARCHIVE", [("invoices", "namespace", "s3://archive")]),
        ("]*\0", [("x[1]*\0", "name", "x[1]*\0")]),
        ("[", [("x[1]*\0", "name", "x[1]*\0")]),
        (".*", []),
    ],
)
def test_each_result_says_what_matched(product, text, results):
    assert found(product, text) == results


def test_a_total_that_is_a_lower_bound_says_so_and_pages_go_past_it(product):
    first = product.get("search", q="bulk_", limit=600).json()
    assert (first["total"], first["totalIsLowerBound"]) == (601, True)
    assert "truncated" in [caveat["kind"] for caveat in first["caveats"]]
    second = product.get("search", q="bulk_", limit=600, offset=600).json()
    assert (second["total"], second["totalIsLowerBound"]) == (1_100, False)
    assert len({each["asset"]["id"] for each in first["results"] + second["results"]}) == 1_100
    assert found(product, "bulk_", offset=10**30) == []


def test_columns_are_those_of_the_latest_schema(product):
    for seconds, column in ((0, "fax"), (20, "telex"), (10, "pager")):
        product.store(dataset_event(dataset("contacts", schema=schema_facet(column)), time=at(seconds)))
        assert found(product, "fax" if seconds == 0 else "telex")[0][0] == "contacts"
    assert found(product, "fax") == found(product, "pager") == []
    product.store(dataset_event(dataset("contacts", schema=facet(_deleted=True)), time=at(30)))
    assert found(product, "telex") == []


def test_a_table_too_wide_to_index_is_named(product):
    columns = [f"c{number}x" for number in range(2_500)]
    product.store(dataset_event(dataset("sensors", schema=schema_facet(*columns))))
    assert found(product, "c1999x") == [("sensors", "column", "c1999x")]
    [caveat] = product.get("search", q="c2499x").json()["caveats"]
    assert "sensors" in caveat["message"]


def test_data_with_several_names_is_listed_once(product):
    path = dataset("wh/visits", "s3://lake", symlinks=symlinks_facet(dataset("web.visits", "hive://h")))
    product.store(run_event("track", outputs=[path, dataset("wh/visits/", "s3a://lake"), "visits_eu"]))
    assert [name for name, _, _ in found(product, "visits")] == ["wh/visits", "visits_eu"]


def test_bad_parameters_are_named(product):
    assert_error(product.get("search"), 400, ["q"])
    assert_error(product.get("search", q=DATASET_NAMESPACE, type="table"), 400, ["type"])


def test_an_erase_brings_back_the_columns_before_it(catalog):
    def tables(column):
        return [each["asset"]["name"] for each in catalog.get("search", q=column)["results"]]

    for seconds, column in ((0, "surname"), (10, "passport")):
        catalog.post(dataset_event(dataset("staff", schema=schema_facet(column)), time=at(seconds)))
    assert (tables("surname"), tables("passport")) == ([], ["staff"])
    [latest] = [each for each in catalog.all("events") if each["eventTime"] == at(10)]
    assert catalog.request("DELETE", f"events/{latest['id']}").ok
    assert (tables("surname"), tables("passport")) == (["staff"], [])
