import pytest

from tests.support.catalog import column_pairs
from tests.support.events import at, column_lineage_facet, dataset, job_event, parent_facet, run_event
from tests.support.replies import assert_error

OLD, NEW, WRITES = "old -reads-> move", "new -reads-> move", "move -writes-> report"


@pytest.fixture(scope="module")
def moved(catalog):
    """A job that read `old` at 10 and 20, and has read `new` since 30."""
    history = [(30, "new"), (10, "old"), (20, "old")]
    catalog.post(*(run_event("move", time=at(s), inputs=[name], outputs=["report"]) for s, name in history))
    return catalog


@pytest.mark.parametrize(
    ("params", "currency"),
    [
        ({}, {NEW: True, WRITES: True}),
        ({"type": "reads"}, {NEW: True}),
        ({"scope": "all"}, {OLD: False, NEW: True, WRITES: True}),
        ({"since": at(20)}, {OLD: False, NEW: True, WRITES: True}),
        ({"since": at(21)}, {NEW: True, WRITES: True}),
        ({"until": at(30)}, {OLD: False, WRITES: True}),
        ({"until": at(10)}, {}),
        ({"since": at(11), "until": at(20)}, {}),
        ({"until": at(30), "scope": "current"}, {WRITES: True}),
        ({"asOf": at(29)}, {OLD: True, WRITES: True}),
        ({"asOf": at(30)}, {NEW: True, WRITES: True}),
        ({"asOf": at(30), "scope": "all"}, {OLD: False, NEW: True, WRITES: True}),
        ({"asOf": at(20), "since": at(15)}, {OLD: True, WRITES: True}),
    ],
    ids=str,
)
def test_the_time_parameters_select_the_same_relations_in_a_list_and_in_a_walk(moved, params, currency):
    listed = moved.relations("move", **params)
    assert {arrow: relation["current"] for arrow, relation in listed.items()} == currency
    if "type" not in params:
        assert moved.graph("move", **params).edges == listed


def test_before_its_first_event_an_asset_has_no_relations_and_no_graph(moved):
    assert moved.relations("move", asOf=at(9)) == {}
    assert moved.graph("move", asOf=at(9)).nodes == {}


def test_one_relation_is_served_whether_current_or_not_and_at_any_moment(moved):
    old = moved.relations("move", scope="all")[OLD]
    path = f"relations/{old['id']}"
    assert moved.get(path) == old
    assert (old["firstSeen"], old["lastSeen"]) == (at(10), at(20))
    assert moved.get(path, asOf=at(15)) == old | {"current": True, "lastSeen": at(10)}
    assert_error(moved.request("GET", path, params={"asOf": at(9)}), 404)
    assert_error(moved.request("GET", "relations/nonsense"), 404)


@pytest.mark.parametrize("params", [{}, {"scope": "all"}, {"asOf": at(30)}, {"since": at(0)}], ids=str)
def test_pages_of_relations_join_up(moved, params):
    whole = moved.all("relations", **params)
    assert len(whole) > 1
    assert moved.all("relations", limit=1, **params) == whole


def test_an_empty_a_read_only_or_a_failed_run_erases_nothing(catalog):
    catalog.post(
        run_event("steady", time=at(1), inputs=["in"], outputs=["out"]),
        run_event("steady", time=at(2)),
        run_event("steady", time=at(3), inputs=["peeked"]),
        run_event("steady", "FAIL", time=at(4), outputs=["tried"]),
    )
    assert {"in -reads-> steady", "steady -writes-> out"} <= catalog.relations("steady").keys()


def test_mapped_tasks_under_one_parent_run_are_current_together(catalog):
    last_night, tonight = ({"parent": parent_facet("fan")} for _ in range(2))
    runs = [(1, last_night, "gone"), (2, tonight, "eu"), (3, tonight, "us")]
    catalog.post(*(run_event("map", time=at(s), run_facets=under, outputs=[out]) for s, under, out in runs))
    assert catalog.relations("map").keys() == {"fan -parent-> map", "map -writes-> eu", "map -writes-> us"}


def test_a_job_event_replaces_lineage_like_a_complete_run(catalog):
    catalog.post(
        run_event("static", time=at(1), outputs=["ran"]), job_event("static", time=at(2), outputs=["said"])
    )
    assert catalog.relations("static").keys() == {"static -writes-> said"}


def test_column_mappings_follow_the_time_parameters(catalog):
    for seconds, column in ((1, "net"), (2, "gross")):
        total = dataset("totals", columnLineage=column_lineage_facet(total=[("sales", column)]))
        catalog.post(run_event("sum", time=at(seconds), inputs=["sales"], outputs=[total]))

    def sources(**params):
        listed = catalog.relations("totals", **params)["sales -feeds-> totals"]
        assert catalog.get(f"relations/{listed['id']}", **params) == listed
        return [source for source, _ in column_pairs(listed)]

    assert sources() == sources(since=at(2)) == ["gross"]
    assert sources(asOf=at(1)) == sources(until=at(2)) == ["net"]
    assert sources(scope="all") == ["gross", "net"]


@pytest.mark.parametrize(
    ("query", "blamed"),
    [
        ("scope=old&type=owns&asOf=x", ["scope", "type", "asOf"]),
        ("since=2025-03-02&until=2025-03-01", ["since"]),
    ],
)
def test_bad_parameters_are_named(catalog, query, blamed):
    assert_error(catalog.request("GET", f"relations?{query}"), 400, blamed)
