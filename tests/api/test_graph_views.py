"""Spellings, merging, gaps and pipelines in the graph."""

import pytest

from tests.support.catalog import Picture, column_pairs
from tests.support.events import (
    at,
    column_lineage_facet,
    dataset,
    encode,
    new_run_id,
    parent_facet,
    run_event,
    schema_facet,
    symlinks_facet,
)
from tests.support.in_process import InProcess
from wakeline_schemas.rules import Rules
from wakeline_service.ingest.ingestor import Message


@pytest.fixture(scope="module")
def product(services):
    with InProcess(services) as started:
        yield started


@pytest.fixture(params=[{}, {"asOf": at(1000)}], ids=["now", "asOf"])
def period(request):
    return request.param


def post(product, *events):
    product.run(product.backends[0].ingestor.process([Message(encode(event)) for event in events]))


def id_of(product, name):
    [asset] = product.get("assets", name=name).json()["assets"]
    return asset["id"]


def reply(product, name, **params):
    response = product.get("graph", asset=id_of(product, name), **params)
    assert response.status_code == 200, response.text
    return response.json()


def walk(product, name, **params):
    return Picture(reply(product, name, **params))


def computed(name, **sources):
    return dataset(name, columnLineage=column_lineage_facet(**sources))


def test_a_new_spelling_joins_a_known_walk_but_not_the_past(product):
    post(product, run_event("dig", inputs=["pit"], outputs=[dataset("/ore", "s3a://mine")]))
    assert walk(product, "pit", view="datasets").depths == {"pit": 0, "/ore": 1}
    post(product, run_event("smelt", time=at(9), inputs=[dataset("ore/", "s3://mine")], outputs=["iron"]))
    for period in ({}, {"asOf": at(9)}):
        graph = walk(product, "pit", view="datasets", **period)
        assert graph.depths == {"pit": 0, "/ore": 1, "ore/": 1, "iron": 2}
        assert graph.edges["/ore -alias-> ore/"]["inferred"] is True
        merged = walk(product, "iron", view="datasets", merge="true", **period)
        assert merged.edges.keys() == {"pit -feeds-> /ore", "/ore -feeds-> iron"}
        assert [each["name"] for each in merged.nodes["/ore"]["names"]] == ["/ore", "ore/"]
    assert walk(product, "pit", view="datasets", asOf=at(8)).nodes.keys() == {"pit", "/ore"}

    post(product, run_event("refill", time=at(20), outputs=[dataset("ore/", "s3://mine")]))
    assert "ore/" in walk(product, "pit", merge="true").nodes
    assert "/ore" in walk(product, "pit", merge="true", asOf=at(19)).nodes


def test_the_rules_turn_spellings_off(services):
    with InProcess(services) as product:
        product.run(product.stores[0].naming.write(Rules(linkSpellings=False)))
        post(product, run_event(outputs=[dataset("a", "s3://b"), dataset("a/", "s3://b")]))
        assert walk(product, "a", view="datasets").nodes.keys() == {"a"}


def test_many_spellings_make_as_many_edges_and_keep_to_max_nodes(product, period):
    topics = [dataset("ticks", f"kafka://main:9092,other{number}:9092") for number in range(80)]
    post(product, run_event("tick", inputs=["clock"], outputs=topics[:1]), run_event("tock", inputs=topics))
    whole = reply(product, "clock", view="datasets", **period)
    assert (len(whole["nodes"]), len(whole["edges"]), whole["truncated"]) == (81, 80, False)
    cut = reply(product, "clock", view="datasets", maxNodes=5, **period)
    assert (len(cut["nodes"]), cut["truncated"]) == (5, True)


def test_a_merged_node_has_the_name_in_the_catalog(product, period):
    path = dataset("/hive/sales", "file", symlinks=symlinks_facet(dataset("db.sales", "hive://store")))
    post(product, run_event("sell", outputs=[path]))
    assert walk(product, "/hive/sales", merge="true", **period).edges.keys() == {"sell -writes-> db.sales"}


def test_merging_joins_edges_and_columns_through_temporary_tables(product, period):
    under = {"parent": parent_facet("payroll")}
    first = computed("pg_temp.one", b=[("hours", "a")])
    second = computed("pg_temp.two", c=[("pg_temp.one", "B")])
    post(
        product,
        run_event("stage", inputs=["hours"], outputs=[first], run_facets=under),
        run_event("restage", inputs=["pg_temp.one"], outputs=[second], run_facets=under),
        run_event(
            "pay",
            inputs=[second["name"]],
            outputs=[computed("wages", d=[(second["name"], "c")])],
            run_facets=under,
        ),
    )
    graph = walk(product, "hours", column="a", merge="true", **period)
    assert graph.traced == {"hours": ["a"], "wages": ["d"]}
    cut_short = walk(product, "hours", column="a", merge="true", depth=2, **period)
    assert sorted(cut_short.traced.values()) == [["a"], ["c"]]
    assert column_pairs(graph.edges["hours -feeds-> wages"]) == [("a", "d")]
    assert walk(product, "hours", merge="true", **period).edges.keys() == {
        "hours -reads-> stage",
        "stage -precedes-> restage",
        "restage -precedes-> pay",
        "pay -writes-> wages",
    }


def test_a_column_matches_in_any_case_unless_the_table_has_both(product, period):
    both = dataset("twins", schema=schema_facet("id", "ID"))
    post(
        product,
        run_event("shout", inputs=["boats"], outputs=[computed("loud", X=[("boats", '"DRAFT"')])]),
        run_event(
            "pick",
            inputs=["boats"],
            outputs=[computed("exact", y=[("boats", "draft")], z=[("boats", "Draft")])],
        ),
        run_event("split", inputs=[both], outputs=[computed("upper", x=[("twins", "ID")])]),
    )
    traced = walk(product, "boats", column="draft", **period).traced
    assert traced == {"boats": ["draft"], "loud": ["X"], "exact": ["y"]}
    assert walk(product, "twins", column="id", **period).traced == {"twins": ["id"]}


def test_a_trace_names_the_edges_that_have_no_column_lineage(product, period):
    post(
        product,
        run_event("map", inputs=["seeds"], outputs=[computed("plants", kind=[("seeds", "kind")])]),
        run_event("copy", inputs=["plants"], outputs=["garden"]),
    )
    gap = {"from": id_of(product, "plants"), "to": id_of(product, "garden"), "job": id_of(product, "copy")}
    graph = reply(product, "seeds", column="kind", **period)
    assert ([node["name"] for node in graph["nodes"]], graph["gaps"]) == (["seeds", "plants"], [gap])
    assert reply(product, "garden", column="kind", direction="upstream", **period)["gaps"] == [gap]
    assert reply(product, "seeds", column="kind", depth=1, **period)["gaps"] == []


@pytest.fixture(scope="module")
def bakery(product):
    """A root with a child and a grandchild. Gives the root's run."""
    root, middle = new_run_id(), new_run_id()
    under_root, under_oven = (
        {"parent": parent_facet(*each)} for each in (("bakery", root), ("oven", middle))
    )
    post(
        product,
        run_event("bakery", run_id=root),
        run_event("knead", inputs=["flour"], outputs=["dough"], run_facets=under_root),
        run_event("oven", run_id=middle, run_facets=under_root),
        run_event("bake", inputs=["dough"], outputs=["bread"], run_facets=under_oven),
        run_event("eat", inputs=["bread"], outputs=["crumbs"]),
    )
    return root


def test_a_walk_from_a_parent_starts_at_the_data_of_its_descendants(product, bakery, period):
    assert walk(product, "bakery", view="datasets", **period).depths == {
        "flour": 1,
        "dough": 1,
        "bread": 1,
        "crumbs": 2,
    }
    upstream = walk(product, "bakery", direction="upstream", depth=1, **period)
    assert upstream.nodes.keys() == {"bakery", "knead", "oven", "bake", "flour", "dough"}
    assert walk(product, "bakery", maxNodes=2, **period).is_truncated


@pytest.mark.parametrize("view", ["jobs", "datasets"])
def test_a_walk_from_a_parent_run_starts_at_the_data_of_the_runs_below_it(product, bakery, period, view):
    graph = Picture(product.get("graph", run=bakery, view=view, depth=1, **period).json())
    assert graph.nodes.keys() >= {"flour", "dough", "bread"}
    assert ("oven -parent-> bake" if view == "jobs" else "dough -feeds-> bread") in graph.edges


def test_grouping_shows_the_root_in_place_of_its_descendants(product, bakery, period):
    graph = walk(product, "flour", group="parents", **period)
    assert graph.edges.keys() == {
        "flour -reads-> bakery",
        "bakery -writes-> dough",
        "dough -reads-> bakery",
        "bakery -writes-> bread",
        "bread -reads-> eat",
        "eat -writes-> crumbs",
    }
    assert graph.nodes["bakery"]["latestRun"]["runId"] == bakery


def test_jobs_that_are_each_others_parents_become_one(product, period):
    post(
        product,
        run_event("hen", outputs=["nest"], run_facets={"parent": parent_facet("egg")}),
        run_event("egg", outputs=["nest"], run_facets={"parent": parent_facet("hen")}),
    )
    assert len(walk(product, "nest", group="parents", **period).nodes) == 2
