"""A search reads no more among ten times the assets, and a run's upstream no more after ten times the runs."""

from contextlib import ExitStack

import pytest

from tests.cost.meter import assert_at_most_doubles
from tests.cost.metered import Metered
from tests.support.events import at, dataset, facet, run_event, schema_facet


def _step(number):
    """Every other step runs the same two jobs, and the rest each add ten tables."""
    if number % 2:
        inputs, outputs = (["raw"], ["clean"]) if number % 4 == 1 else (["clean"], ["mart"])
        return run_event(outputs[0], run_id=f"run{number}", time=at(number), inputs=inputs, outputs=outputs)
    tables = [
        dataset(
            f"db.sales_{number}x{each}",
            schema=schema_facet("customer_id", f"note{number}x{each}"),
            ownership=facet(owners=[{"name": "team:finance"}]),
        )
        for each in range(10)
    ]
    return run_event(f"load_{number}", time=at(number), outputs=tables)


@pytest.fixture(scope="module")
def products(services):
    with ExitStack() as cleanup:
        both = [cleanup.enter_context(Metered(services, _step)) for _ in range(2)]
        for product, steps in zip(both, (240, 2_400), strict=True):
            product.grow_to(steps)
        yield both


@pytest.mark.parametrize(
    ("parameters", "total"),
    [
        ({"q": "sales"}, 1_001),
        ({"q": "sales", "type": "job"}, 0),
        ({"q": "customer_id"}, 1_001),
        ({"q": "finance"}, 1_001),
        ({"q": "postgres"}, 1_001),
        ({"q": "note100x7"}, 1),
        ({"q": "absent"}, 0),
    ],
    ids=str,
)
def test_a_search(products, parameters, total):
    replies, costs = zip(*(each.cold_read("search", **parameters) for each in products), strict=True)
    print("COST", parameters, costs)
    assert [reply["total"] for reply in replies] == [total, total]
    assert_at_most_doubles(*costs)


def test_a_name_and_the_upstream_of_a_run(products):
    for path, field in (("assets/sales_100x7/history", "history"), ("runs/run119/upstream", "runs")):
        replies, costs = zip(*(each.cold_read(path) for each in products), strict=True)
        print("COST", path, costs)
        assert replies[0][field] and len(replies[0][field]) == len(replies[1][field])
        assert_at_most_doubles(*costs)
