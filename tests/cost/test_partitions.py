"""A table costs the same however many partitions it has."""

from tests.cost.meter import assert_at_most_doubles
from tests.cost.metered import Metered
from tests.support.events import at, dataset, run_event

LAKE = "s3://lake"
FEW, PER_EVENT, EVENTS = 10, 500, 200


def load(step):
    count = FEW if step == 0 else PER_EVENT
    partitions = [dataset(f"orders/batch={step}/shard={shard}", LAKE) for shard in range(count)]
    return run_event(time=at(60 * step), inputs=["raw"], outputs=partitions)


def test_a_table_with_100_000_partitions_is_one_asset_and_costs_as_much_as_one_with_ten(services):
    walks = []
    with Metered(services, load) as product:
        for steps in (1, EVENTS + 1):
            product.grow_to(steps)
            [table] = product.read("assets", namespace=LAKE)["assets"]
            graph, cost = product.cold_read("graph", asset=table["id"], direction="both")
            assert {node["name"] for node in graph["nodes"]} == {"raw", "load_orders", "orders"}
            walks.append(cost)
    assert_at_most_doubles(*walks)
