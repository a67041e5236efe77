"""The work for an event does not grow with what came before it."""

import pytest

from tests.cost.meter import assert_at_most_doubles
from tests.cost.metered import Metered
from tests.cost.sizes import FEW_STEPS, MANY_STEPS
from tests.support.traffic import HISTORIES, job_id, table_id

pytestmark = pytest.mark.slow

# Several, so that work which is done only now and then weighs less on one side.
MEASURED_EVENTS = 3


def assert_in_the_graph(product, event):
    [output] = event["outputs"]
    relations = product.read("relations", asset=table_id(output["name"]), type="writes")["relations"]
    assert [relation["from"] for relation in relations] == [job_id(event["job"]["name"])]
    assert product.read(f"runs/{event['run']['runId']}")["jobName"] == event["job"]["name"]


@pytest.mark.parametrize("name", HISTORIES)
def test_one_more_event_after_ten_times_the_steps_costs_at_most_twice_as_much(services, name):
    history, costs = HISTORIES[name], []
    with Metered(services, history) as product:
        for steps in (FEW_STEPS, MANY_STEPS):
            product.grow_to(steps)
            costs.append(product.cost_of_steps(MEASURED_EVENTS))
        assert_in_the_graph(product, history(product.steps - 1))
    assert_at_most_doubles(*costs)
