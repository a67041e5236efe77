"""A search reads about as many assets as it counts, and a run's upstream reads no other runs."""

import pytest

from tests.cost.meter import assert_at_most_doubles
from tests.cost.metered import Metered
from tests.support.events import at, dataset, facet, run_event, schema_facet

TABLES, TABLES_PER_STEP = 3_000, 100


def _tables(step):
    owned = facet(owners=[{"name": "team:finance"}])
    outputs = [
        dataset(
            f"db.sales_{step}x{n}", schema=schema_facet("customer_id", f"note{step}x{n}"), ownership=owned
        )
        for n in range(TABLES_PER_STEP)
    ]
    return run_event(f"load_{step}", time=at(step), outputs=outputs)


def _two_jobs(step):
    source, target = ("clean", "mart") if step % 2 else ("raw", "clean")
    return run_event(target, run_id=f"run{step}", time=at(step), inputs=[source], outputs=[target])


@pytest.fixture(scope="module")
def product(services):
    with Metered(services, _tables) as started:
        started.grow_to(TABLES // TABLES_PER_STEP)
        yield started


@pytest.mark.parametrize(
    ("parameters", "total"),
    [
        ({"q": "sales"}, 501),
        ({"q": "sales", "type": "job"}, 0),
        ({"q": "customer_id"}, 501),
        ({"q": "finance"}, 501),
        ({"q": "postgres"}, 501),
        ({"q": "note10x77"}, 1),
        ({"q": "absent"}, 0),
    ],
    ids=str,
)
def test_a_search(product, parameters, total):
    reply, cost = product.cold_read("search", **parameters)
    assert reply["total"] == total
    assert 0 < cost.documents < total + 200


def test_a_lookup_by_the_last_part_of_a_name(product):
    reply, cost = product.cold_read("assets/sales_10x7/history")
    assert reply["asset"]["name"] == "db.sales_10x7"
    assert cost.documents + cost.keys < 100


def test_a_new_table_needs_no_write_of_its_own_for_its_columns(services):
    with Metered(services, _tables) as product:
        product.grow_to(1)
        cost = product.cost_of_steps(1)
        assert product.read("search", q="note1x77")["total"] == 1
    assert 0 < cost.queries < TABLES_PER_STEP


def test_the_upstream_of_a_run(services):
    costs = []
    with Metered(services, _two_jobs) as product:
        for steps in (50, 500):
            product.grow_to(steps)
            reply, cost = product.cold_read("runs/run25/upstream")
            assert [each["run"]["runId"] for each in reply["runs"]] == ["run25", "run24"]
            costs.append(cost)
    assert_at_most_doubles(*costs)
