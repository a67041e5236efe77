"""A page of the catalog reads about as many documents as it shows."""

import pytest

from tests.cost.metered import Metered
from tests.support.events import at, dataset, facet, run_event


def _tables(step):
    owned = facet(owners=[{"name": f"team{step % 2}"}])
    outputs = [dataset(f"t{step}x{n}", ownership=owned) for n in range(100)]
    return run_event(f"load_{step}", "FAIL" if step == 9 else "COMPLETE", time=at(step), outputs=outputs)


@pytest.fixture(scope="module")
def product(services):
    with Metered(services, _tables) as started:
        started.grow_to(10)
        while started.run(started.backends[0].checker.check()):
            pass
        yield started


@pytest.mark.parametrize(
    ("parameters", "total"),
    [({}, 1_010), ({"health": "ok"}, 909), ({"health": "failed", "type": "job"}, 1), ({"health": "late"}, 0)],
    ids=str,
)
def test_a_page(product, parameters, total):
    reply, cost = product.cold_read("assets", details="true", limit=10, **parameters)
    assert (reply["total"], reply["caveats"]) == (total, [])
    assert 0 < cost.documents < 50


def test_the_owners(product):
    reply, cost = product.cold_read("owners")
    assert reply["values"] == ["team0", "team1"]
    assert 0 < cost.documents + cost.keys < 30
