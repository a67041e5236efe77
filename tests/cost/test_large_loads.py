"""One job's large load reaches the graph whole, and keeps no other job out of it."""

import pytest

from tests.cost.sizes import LOAD_SIZES
from tests.support.events import run_event
from tests.support.lineage import reached
from tests.support.traffic import LOADS, TABLES, job_id, table_id, wide_relation_id


@pytest.mark.parametrize("name", LOADS)
def test_a_large_load_reaches_the_graph_and_so_does_another_job(running, name):
    load = LOADS[name](LOAD_SIZES[name])
    running.produce([*load.events, run_event("bystander", inputs=["orders"], outputs=["totals"])])
    running.drain()

    assert running.get("events", status="processed", limit=1)["total"] == len(load.events) + 1
    assert reached(running, "orders", "downstream") == {"bystander", "totals"}
    assert running.get("assets", namespace=TABLES, limit=1)["total"] == load.tables
    assert running.get("relations", asset=job_id(load.job), limit=1)["total"] == load.tables
    last_output = load.events[-1]["outputs"][-1]["name"]
    upstream = running.get("graph", asset=table_id(last_output), direction="upstream")
    assert job_id(load.job) in {node["id"] for node in upstream["nodes"]}
    if load.mappings:
        columns = running.get(f"relations/{wide_relation_id()}")["columns"]
        assert sorted(int(column["from"]) for column in columns) == list(range(load.mappings))
        assert all(column["to"] == "c" for column in columns)
        assert columns[0]["transformations"]
        assert all(column["transformations"] == columns[0]["transformations"] for column in columns)
