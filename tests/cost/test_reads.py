"""A read with an answer of one size costs at most twice as much after ten times the steps."""

from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from functools import cache

import pytest

from tests.cost.meter import assert_at_most_doubles
from tests.cost.metered import Metered
from tests.cost.sizes import FEW_STEPS, MANY_STEPS
from tests.support import traffic
from tests.support.traffic import JOBS, TABLES, job_id, run_id_of, table_id, time_of

pytestmark = pytest.mark.slow

MAX_NODES = 20
now_and_past = pytest.mark.parametrize("is_past", [False, True], ids=["now", "asOf"])


@pytest.fixture(scope="module")
def check(services):
    """`check(history, ask)` calls `ask(product)`, which returns a cost, after few steps and after many."""
    with ExitStack() as cleanup:

        @cache
        def after(history, steps):
            product = cleanup.enter_context(Metered(services, history))
            product.grow_to(steps)
            return product

        yield lambda history, ask: assert_at_most_doubles(
            *(ask(after(history, steps)) for steps in (FEW_STEPS, MANY_STEPS))
        )


def last_known_step(product, is_past):
    return product.steps * 4 // 5 if is_past else product.steps - 1


def walk(product, start, is_past, **parameters):
    period = {"asOf": time_of(last_known_step(product, is_past))} if is_past else {}
    return product.cold_read("graph", asset=table_id(start), direction="downstream", **period, **parameters)


def is_at(text, step):
    return datetime.fromisoformat(text) == datetime.fromisoformat(time_of(step))


def named_edges(graph):
    names = {node["id"]: node["name"] for node in graph["nodes"]}
    return {(edge["type"], names[edge["from"]], names[edge["to"]]) for edge in graph["edges"]}


def edges_until(history, last_step):
    edges = set()
    for event in map(history, range(last_step + 1)):
        edges |= {("reads", table["name"], event["job"]["name"]) for table in event["inputs"]}
        edges |= {("writes", event["job"]["name"], table["name"]) for table in event["outputs"]}
    return edges


@now_and_past
@pytest.mark.parametrize(("history", "start"), [(traffic.hub, "hub"), (traffic.long_stream, "topic")])
def test_a_walk_that_max_nodes_cuts_short(check, history, start, is_past):
    def ask(product):
        graph, cost = walk(product, start, is_past, maxNodes=MAX_NODES)
        last_step, edges = last_known_step(product, is_past), named_edges(graph)
        assert (len(graph["nodes"]), graph["truncated"]) == (MAX_NODES, True)
        assert edges <= edges_until(history, last_step)
        assert {target for _, _, target in edges} == {node["name"] for node in graph["nodes"]} - {start}
        assert all(edge["current"] for edge in graph["edges"])
        assert graph["nodes"][0]["name"] == start
        assert is_at(graph["nodes"][0]["lastSeen"], last_step)
        # As the limits page says, `asOf` passes an index entry for each later structure of a node.
        return replace(cost, keys=0) if is_past else cost

    check(history, ask)


def test_a_walk_into_the_past_of_a_streaming_run(check):
    def ask(product):
        graph, cost = walk(product, "well", is_past=True)
        assert named_edges(graph) == {("reads", "well", "pump"), ("writes", "pump", "tank")}
        for part in graph["nodes"] + graph["edges"]:
            assert is_at(part["firstSeen"], 0)
            assert is_at(part["lastSeen"], last_known_step(product, is_past=True))
        assert graph["nodes"][1]["latestRun"]["state"] == "RUNNING"
        return cost

    check(traffic.heartbeats, ask)


def test_a_streaming_run(check):
    def ask(product):
        run, cost = product.cold_read(f"runs/{run_id_of('pump')}")
        assert (run["jobName"], run["state"]) == ("pump", "RUNNING")
        assert [[table["name"] for table in run[side]] for side in ("inputs", "outputs")] == [
            ["well"],
            ["tank"],
        ]
        return cost

    check(traffic.heartbeats, ask)


def test_the_job_of_a_streaming_run(check):
    def ask(product):
        job, cost = product.cold_read(f"assets/{job_id('pump')}")
        assert job["latestRun"]["runId"] == run_id_of("pump")
        assert job["facets"]["jobType"]["processingType"] == "STREAMING"
        assert is_at(job["lastSeen"], product.steps - 1)
        return cost

    check(traffic.heartbeats, ask)


def test_the_first_page_of_assets(check):
    def ask(product):
        page, cost = product.cold_read("assets", limit=20)
        assert page["total"] == 2 * product.steps + 1
        names = sorted(["hub", *(f"mart{step}x" for step in range(product.steps))])
        assert [asset["name"] for asset in page["assets"]] == names[:20]
        return cost

    check(traffic.hub, ask)


def test_a_search_for_a_rare_text(check):
    def ask(product):
        page, cost = product.cold_read("assets", q="ART7X")
        assert (page["total"], [asset["name"] for asset in page["assets"]]) == (1, ["mart7x"])
        return cost

    check(traffic.hub, ask)


def test_the_namespaces(check):
    def ask(product):
        page, cost = product.cold_read("namespaces")
        counts = {row["namespace"]: (row["datasets"], row["jobs"]) for row in page["namespaces"]}
        assert counts == {TABLES: (product.steps + 1, 0), JOBS: (0, product.steps)}
        assert all(is_at(row["lastSeen"], product.steps - 1) for row in page["namespaces"])
        return cost

    check(traffic.hub, ask)
