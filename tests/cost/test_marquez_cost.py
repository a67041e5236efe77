"""A page of Marquez's API costs the same number of queries at any length, and its limits hold."""

import ast
from pathlib import Path

import pytest

import wakeline_api.marquez
from tests.cost.meter import assert_at_most_doubles
from tests.cost.metered import Metered
from tests.support.events import (
    at,
    column_lineage_facet,
    dataset,
    facet,
    parent_facet,
    run_event,
    schema_facet,
)
from tests.support.marquez import dataset_path, job_path
from wakeline_service.answers.inventory import columns, facets, job_search, neighbourhood

STEPS = 260  # more than any of the store's batches of small queries holds
ROOT = "../"  # from the native prefix


def _output(name, source, step):
    return dataset(
        name,
        "db",
        schema=schema_facet("id"),
        dataSource=facet(name=f"source{step}"),
        columnLineage=column_lineage_facet(id=[(dataset(source, "db"), "id")]),
        tags=facet(tags=[{"key": f"tag{step}"}]),
    ) | {"outputFacets": {"outputStatistics": facet(rowCount=step)}}


def _step(step):
    """By turns, a new job with a table of its own, and one more run of the job that they all read from."""
    run = {"time": at(step), "run_facets": {"parent": parent_facet("dag")}}
    if step % 2:
        output = _output(f"table{step}", "hub", step)
        return run_event(f"job{step}", inputs=[dataset("hub", "db")], outputs=[output], **run)
    return run_event(
        "hub", inputs=[dataset(f"in{step}", f"ns{step}")], outputs=[_output("hub", "raw", 0)], **run
    )


@pytest.fixture(scope="module")
def product(services):
    with Metered(services, _step) as started:
        started.grow_to(2 * STEPS)
        yield started


@pytest.mark.parametrize(
    "path",
    [
        "namespaces",
        "sources",
        "tags",
        "namespaces/db/datasets",
        f"{dataset_path('hub', 'db')}/versions",
        "jobs",
        "namespaces/shop/jobs",
        f"{job_path('dag.hub')}/runs",
        f"{job_path('dag.hub')}/versions",
        "events/lineage",
        "search?q=job",
    ],
)
def test_a_page_costs_the_same_number_of_queries_whatever_its_length(product, path):
    queries = []
    for limit in (4, STEPS):
        reply, cost = product.cold_read(ROOT + path, limit=limit)
        assert [len(each) for each in reply.values() if isinstance(each, list)] == [limit]
        queries.append(cost.queries)
    # A long page can save one, when an earlier step has loaded every structure that a later one needs.
    assert 0 < queries[1] <= queries[0] < 40


@pytest.mark.parametrize(
    "path",
    ["lineage?nodeId=job:shop:hub&depth=1", "column-lineage?nodeId=dataset:db:hub&withDownstream=true"],
)
def test_a_graph_costs_no_query_for_a_node(product, path):
    reply, cost = product.cold_read(ROOT + path)
    assert len(reply["graph"]) > STEPS
    assert cost.queries < 60


def test_a_job_and_a_dataset_cost_no_more_after_more_runs(services):
    def step(number):
        return run_event("load", time=at(number), inputs=["table"], outputs=["table"])

    costs = []
    with Metered(services, step) as product:
        for steps in (50, 500):
            product.grow_to(steps)
            costs.append(
                [product.cold_read(ROOT + path)[1] for path in (job_path("load"), dataset_path("table"))]
            )
    for few, many in zip(*costs, strict=True):
        assert_at_most_doubles(few, many)


def test_the_cost_of_a_node_id_does_not_grow_with_its_colons(product):
    costs = []
    for name in ("a:" * 120, "a:" * 480):
        product.store(run_event(f"colons{len(name)}", time=at(-1), outputs=[_output(name, "raw", 0)]))
        reply, cost = product.cold_read(f"{ROOT}column-lineage", nodeId=f"datasetField:db:{name}:id", depth=1)
        assert len(reply["graph"]) == 2
        costs.append(cost)
    assert_at_most_doubles(*costs)


def test_a_limit_is_capped(product):
    product.store(*(run_event("many", namespace="late", time=at(10_000 + n)) for n in range(1_001)))
    reply = product.read(f"{ROOT}events/lineage", limit=5_000, after=at(10_000))
    assert (len(reply["events"]), reply["totalCount"]) == (1_000, 1_001)


def test_a_graph_that_is_cut_says_so(product, monkeypatch):
    monkeypatch.setattr(neighbourhood, "MAX_INVENTORY_NODES", 9)
    monkeypatch.setattr(columns, "MAX_INVENTORY_COLUMNS", 9)
    for path in ("lineage", "column-lineage"):
        cut = product.get(ROOT + path, nodeId="dataset:db:hub", withDownstream=True)
        assert (cut.headers["Wakeline-Truncated"], len(cut.json()["graph"])) == ("true", 9)
        assert "Wakeline-Truncated" not in product.get(ROOT + path, nodeId="job:shop:job1", depth=0).headers


def test_a_search_that_is_cut_says_so_and_still_finds_a_job_by_its_own_name(product, monkeypatch):
    assert "Wakeline-Truncated" not in product.get(f"{ROOT}search", q="dag").headers
    monkeypatch.setattr(job_search, "MAX_INVENTORY_SEARCHED_JOBS", 9)
    for text, found in (("dag", 9), ("job", 20)):
        cut = product.get(f"{ROOT}search", q=text, limit=20)
        assert (cut.headers["Wakeline-Truncated"], cut.json()["totalCount"]) == ("true", found)


def test_too_many_facets_are_refused(product, monkeypatch):
    monkeypatch.setattr(facets, "MAX_FACET_BYTES_PER_REPLY", 5_000)
    path = f"{ROOT}{job_path('hub')}/runs"
    assert product.get(path, limit=1).status_code == 200
    assert "Lower `limit`" in product.get(path).json()["message"]


def test_the_dialect_has_no_query_of_its_own():
    paths = list(Path(wakeline_api.marquez.__file__).parent.glob("*.py"))
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    assert "load" in used
    assert used.isdisjoint({"collection", "documents", "find", "aggregate", "count_documents", "narrowed"})
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    assert [text for text in texts if text.startswith("$")] == []
