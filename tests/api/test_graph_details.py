"""What `details=true` adds to a graph."""

import pytest

from tests.support.catalog import Picture
from tests.support.events import at, column_lineage_facet, dataset, encode, parent_facet, run_event
from tests.support.in_process import InProcess
from wakeline_service.ingest.ingestor import Message


@pytest.fixture(scope="module")
def product(services):
    flour = dataset("flour", columnLineage=column_lineage_facet(kg=[("grain", "kg")]))
    under = {"parent": parent_facet("shift")}
    events = [
        run_event("shift", run_facets={"parent": parent_facet("bakery")}),
        run_event("harvest", inputs=["field"], outputs=["grain"]),
        run_event("mill", "FAIL", time=at(1), inputs=["grain"], outputs=[flour], run_facets=under),
        run_event("grind", time=at(2), inputs=["grain"], outputs=[flour]),
        run_event("bake", time=at(3), inputs=["flour"], outputs=["bread"], run_facets=under),
        run_event("weigh", time=at(4), inputs=["flour"]),
        run_event("brew", time=at(50), inputs=["grain"], outputs=["beer"]),
        *(run_event(f"drink_{index}", inputs=["well"], outputs=[f"cup_{index}"]) for index in range(120)),
        run_event("pump", inputs=["rain"], outputs=["well"]),
    ]
    with InProcess(services) as started:
        started.run(started.backends[0].ingestor.process([Message(encode(event)) for event in events]))
        yield started


@pytest.fixture(params=[{}, {"asOf": at(1000)}], ids=["now", "asOf"])
def period(request):
    return request.param


def reply(product, name, details="true", **params):
    [asset] = product.get("assets", name=name).json()["assets"]
    response = product.get("graph", asset=asset["id"], details=details, **params)
    assert response.status_code == 200, response.text
    return response.json()


def names_in(graph):
    return {asset["id"]: asset["name"] for asset in graph["nodes"] + graph["related"]}


def more_in(graph):
    return {
        (node["name"], side): has_more
        for node in graph["nodes"]
        for side, has_more in node["more"].items()
        if has_more is not False
    }


def test_without_details_the_reply_has_none_of_them(product):
    graph = reply(product, "grain", details="false", column="kg")
    assert graph.keys() == {"nodes", "edges", "truncated", "gaps"}
    assert not {"more", "root", "jobs", "lastRun"} & {
        key for each in graph["nodes"] + graph["edges"] for key in each
    }


def test_more_names_the_sides_that_have_a_neighbour_left_out(product, period):
    assert more_in(reply(product, "flour", view="datasets", depth=1, **period)) == {
        ("grain", "upstream"): True,
        ("grain", "downstream"): True,
    }
    assert more_in(reply(product, "field", view="jobs", depth=9, **period)) == {}


def test_a_later_reader_is_no_neighbour_of_the_past(product):
    graph = reply(product, "flour", view="datasets", depth=1, asOf=at(49))
    assert more_in(graph) == {("grain", "upstream"): True}


def test_a_hub_does_not_hide_that_another_node_has_more(product, period):
    graph = reply(product, "pump", view="jobs", depth=9, maxNodes=3, direction="downstream", **period)
    (reader,) = [node["name"] for node in graph["nodes"] if node["name"].startswith("drink")]
    assert more_in(graph) == {
        ("pump", "upstream"): True,
        ("well", "downstream"): True,
        (reader, "downstream"): True,
    }


def test_a_job_names_its_topmost_parent(product, period):
    graph = reply(product, "flour", view="jobs", depth=1, **period)
    names = names_in(graph)
    roots = {node["name"]: names[node["root"]] for node in graph["nodes"] if "root" in node}
    assert roots.items() >= {"mill": "bakery", "bake": "bakery"}.items()
    assert "grind" not in roots


@pytest.mark.parametrize("view", [{"view": "datasets"}, {"column": "kg"}], ids=["datasets", "columns"])
def test_an_edge_names_its_jobs_and_a_later_success_hides_no_failure(product, period, view):
    graph = reply(product, "grain", direction="downstream", **view, **period)
    edge = Picture(graph).edges["grain -feeds-> flour"]
    assert [names_in(graph)[job] for job in edge["jobs"]] == ["mill", "grind"]
    assert edge["lastRun"]["state"] == "FAIL"


def test_a_trace_names_its_gaps_and_the_readers_that_write_nothing(product, period):
    graph = reply(product, "grain", column="kg", direction="downstream", **period)
    names = names_in(graph)
    assert [(names[each["dataset"]], names[each["job"]]) for each in graph["readers"]] == [("flour", "weigh")]
    gaps = {tuple(names[gap[end]] for end in ("from", "job", "to")) for gap in graph["gaps"]}
    assert gaps == {("flour", "bake", "bread"), ("grain", "brew", "beer")}
    states = {each["name"]: each["latestRun"]["state"] for each in graph["related"] if each["type"] == "job"}
    assert states == {"mill": "FAIL"} | dict.fromkeys(["grind", "bake", "weigh", "brew"], "COMPLETE")


def test_related_assets_keep_to_twice_max_nodes(product):
    graph = reply(product, "well", column="litres", direction="downstream", maxNodes=10)
    assert len(graph["related"]) == 20
