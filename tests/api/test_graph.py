import pytest

from tests.support.catalog import column_pairs
from tests.support.events import (
    DATASET_NAMESPACE,
    at,
    column_lineage_facet,
    dataset,
    facet,
    new_run_id,
    parent_facet,
    run_event,
    symlinks_facet,
)
from tests.support.replies import assert_error

CLEANING_RUN = new_run_id()
STREAMING = {"jobType": facet(processingType="STREAMING", integration="FLINK", jobType="JOB")}


def computed(name, **sources):
    return dataset(name, columnLineage=column_lineage_facet(**sources))


def changed(name, change, **details):
    return dataset(name, lifecycleStateChange=facet(lifecycleStateChange=change, **details))


@pytest.fixture(params=[{}, {"asOf": at(1000)}], ids=["now", "asOf"])
def walk(catalog, request):
    """Current lineage and a past moment are read from different collections, and must agree."""
    return lambda name=None, **params: catalog.graph(name, **request.param, **params)


@pytest.fixture(scope="module", autouse=True)
def pipeline(catalog):
    """raw -> clean -> mart -> sheet, with `rates` joining at mart and `audit` branching off raw."""
    clean = computed("clean", amount=[("raw", "cents")], day=[("raw", "time")])
    mart = computed("mart", total=[("clean", "amount")], day=[("clean", "day")])
    under_dag = {"parent": parent_facet("dag")}
    catalog.post(
        run_event("cleaning", run_id=CLEANING_RUN, inputs=["raw"], outputs=[clean], run_facets=under_dag),
        run_event("summing", inputs=["clean", "rates"], outputs=[mart], run_facets=under_dag),
        run_event("export", inputs=["mart"], outputs=["sheet"]),
        run_event("auditing", inputs=["raw"], outputs=["audit"]),
    )


@pytest.mark.parametrize(
    ("start", "params", "depths"),
    [
        ("clean", {"direction": "upstream"}, {"cleaning": 1, "raw": 1, "dag": 2}),
        ("clean", {"direction": "downstream"}, {"summing": 1, "mart": 1, "export": 2, "sheet": 2}),
        ("clean", {"depth": 1}, {"cleaning": 1, "raw": 1, "summing": 1, "mart": 1}),
        ("clean", {"depth": 0}, {}),
        ("clean", {"view": "datasets"}, {"raw": 1, "mart": 1, "sheet": 2}),
        ("sheet", {"view": "datasets", "depth": 2}, {"mart": 1, "clean": 2, "rates": 2}),
        ("mart", {"view": "columns"}, {"clean": 1, "raw": 2}),
        ("summing", {"depth": 1}, {"clean": 1, "rates": 1, "mart": 1, "cleaning": 1, "export": 1, "dag": 1}),
        ("dag", {"depth": 1}, {"cleaning": 1, "summing": 1, "raw": 1, "clean": 1, "rates": 1, "mart": 1}),
    ],
    ids=str,
)
def test_a_walk_follows_its_view_direction_and_depth_and_shows_no_siblings(walk, start, params, depths):
    graph = walk(start, **params)
    assert graph.depths == {start: 0} | depths
    assert graph.is_truncated is False


def test_the_jobs_view_joins_datasets_through_their_jobs(catalog, walk):
    graph = walk("clean", direction="upstream")
    assert graph.edges.keys() == {
        "raw -reads-> cleaning",
        "cleaning -writes-> clean",
        "dag -parent-> cleaning",
    }
    for edge in graph.edges.values():
        assert catalog.get(f"relations/{edge['id']}").items() <= edge.items()
    assert graph.nodes["cleaning"]["latestRun"]["runId"] == CLEANING_RUN


def test_an_edge_that_no_facet_states_is_marked_inferred_and_not_stored(catalog, walk):
    edges = walk("mart", view="datasets", direction="upstream", depth=1).edges
    stated, inferred = edges["clean -feeds-> mart"], edges["rates -feeds-> mart"]
    assert catalog.get(f"relations/{stated['id']}") == stated
    assert (inferred["inferred"], inferred["columns"], inferred["current"]) == (True, [], True)
    assert_error(catalog.request("GET", f"relations/{inferred['id']}"), 404)


def test_each_output_is_fed_by_its_most_exact_statement(catalog, walk):
    declared = facet(inputs=[{"type": "DATASET", "namespace": DATASET_NAMESPACE, "name": "i1"}])
    outputs = [dataset("o1", lineage=declared), computed("o2", x=[("i2", "x")]), "o3"]
    catalog.post(run_event("many", run_id="many", inputs=["i1", "i2", "i3"], outputs=outputs))
    sources = {name: walk(name, view="datasets").nodes.keys() - {name} for name in ("o1", "o2", "o3")}
    assert sources == {"o1": {"i1"}, "o2": {"i1", "i2", "i3"}, "o3": {"i1", "i2", "i3"}}
    assert walk("i2", view="datasets").nodes.keys() == {"i2", "o2", "o3"}


def test_a_job_hidden_by_the_view_starts_the_walk_at_its_datasets(walk):
    graph = walk("summing", view="datasets", depth=1)
    assert graph.depths == {"clean": 1, "rates": 1, "mart": 1}
    assert graph.edges.keys() == {"clean -feeds-> mart", "rates -feeds-> mart"}


def test_a_walk_from_a_run_starts_with_what_that_run_used(catalog, walk):
    catalog.post(
        run_event("rerun", run_id="first", time=at(1), inputs=["then"], outputs=["same"]),
        run_event("rerun", run_id="second", time=at(2), inputs=["now"], outputs=["same"]),
        run_event("onward", run_id="onward", inputs=["same"], outputs=["further"]),
    )
    graph = walk(run=catalog.get("runs/first")["id"])
    assert graph.depths == {"rerun": 0, "then": 1, "same": 1, "onward": 1, "further": 2}
    assert graph.edges["then -reads-> rerun"]["current"] is False
    assert walk(run="second", direction="upstream").nodes.keys() == {"rerun", "now"}
    assert walk(run="first", view="datasets").edges.keys() == {"then -feeds-> same", "same -feeds-> further"}


def test_a_column_is_traced_alone_in_both_directions(walk):
    graph = walk("clean", column="amount")
    assert graph.traced == {"raw": ["cents"], "clean": ["amount"], "mart": ["total"]}
    assert column_pairs(graph.edges["clean -feeds-> mart"]) == [("amount", "total")]
    assert walk("clean", column="unknown").edges == {}


def test_a_struct_and_its_fields_stand_for_each_other(catalog, walk):
    flat = computed("flat", city=[("people", "address.city")], line=[("people", "address_line")])
    catalog.post(
        run_event("copy", run_id="copy", outputs=[computed("people", address=[("forms", "home")])]),
        run_event("flatten", run_id="flatten", outputs=[flat]),
    )
    assert walk("forms", column="home").traced == {"forms": ["home"], "people": ["address"], "flat": ["city"]}
    assert walk("flat", column="city").traced == {
        "flat": ["city"],
        "people": ["address.city"],
        "forms": ["home"],
    }
    assert "forms" not in walk("flat", column="line").nodes


def test_a_filter_column_affects_every_column_downstream(catalog, walk):
    lineage = column_lineage_facet(id=[("users", "id")])
    lineage["dataset"] = [{"namespace": DATASET_NAMESPACE, "name": "users", "field": "is_active"}]
    catalog.post(
        run_event("filter", run_id="filter", outputs=[dataset("active", columnLineage=lineage)]),
        run_event("mail", run_id="mail", outputs=[computed("mailing", user=[("active", "id")])]),
    )
    graph = walk("users", column="is_active")
    assert column_pairs(graph.edges["users -feeds-> active"]) == [("is_active", None)]
    assert column_pairs(graph.edges["active -feeds-> mailing"]) == [("id", "user")]
    assert walk("mailing", column="user").traced["users"] == ["id", "is_active"]


def test_an_alias_is_crossed_both_ways_at_no_depth(catalog, walk):
    path = dataset(
        "/path", symlinks=symlinks_facet("db.table"), columnLineage=column_lineage_facet(b=[("src", "a")])
    )
    catalog.post(
        run_event("by_path", run_id="by_path", inputs=["src"], outputs=[path]),
        run_event(
            "by_name", run_id="by_name", inputs=["db.table"], outputs=[computed("dst", c=[("db.table", "b")])]
        ),
    )
    assert walk("src", view="datasets", depth=2).depths == {"src": 0, "/path": 1, "db.table": 1, "dst": 2}
    assert walk("dst", depth=1).depths == {"dst": 0, "by_name": 1, "db.table": 1, "/path": 1}
    assert walk("dst", column="c").traced == {"dst": ["c"], "db.table": ["b"], "/path": ["b"], "src": ["a"]}


def test_a_session_local_name_of_flink_is_linked_but_never_crossed(catalog, walk):
    local = "default_catalog.default_database.sink"
    catalog.post(
        *(
            run_event(f"to_{topic}", run_id=topic, outputs=[dataset(topic, symlinks=symlinks_facet(local))])
            for topic in ("ours", "theirs")
        )
    )
    assert walk("ours").nodes.keys() == {"ours", "to_ours"}
    assert f"ours -alias-> {local}" in catalog.relations("ours")


def test_a_rename_keeps_the_history_and_the_columns(catalog, walk):
    renamed = changed("after", "RENAME", previousIdentifier=dataset("before"))
    catalog.post(
        run_event("make", run_id="make", inputs=["seed"], outputs=[computed("before", b=[("seed", "a")])]),
        run_event("alter", run_id="alter", time=at(1), outputs=[renamed]),
    )
    graph = walk("after", column="b")
    assert graph.traced == {"after": ["b"], "before": ["b"], "seed": ["a"]}
    assert graph.nodes["before"]["deleted"] is True
    for view in ("jobs", "datasets", "columns"):
        assert "after" in walk("seed", view=view).nodes


def test_a_job_that_writes_many_tables_in_turn_shows_them_all_downstream(catalog, walk):
    turns = [("feed", "t1"), ("feed", "t2"), ("other_feed", "t3"), ("feed", "dropped"), ("feed", "t4")]
    catalog.post(
        *(
            run_event("generic", run_id=table, time=at(seconds), inputs=[source], outputs=[table])
            for seconds, (source, table) in enumerate(turns)
        ),
        run_event("tidy", "START", run_id="tidy", time=at(9), outputs=[changed("dropped", "DROP")]),
    )
    writes = walk("generic", direction="downstream").edges
    assert {arrow[-2:]: edge["current"] for arrow, edge in writes.items()} == {
        "t1": False, "t2": False, "t3": False, "t4": True,
    }  # fmt: skip
    assert walk("feed").nodes.keys() == {"feed", "generic", "t1", "t2", "t4"}
    assert walk("feed", view="datasets").nodes.keys() == {"feed", "t1", "t2", "t4"}
    assert walk("t3").nodes.keys() == {"t3", "generic", "other_feed"}


def test_a_redeployed_streaming_job_drops_its_old_topics(catalog, walk):
    def deployed(kind, seconds, topic):
        parts = {"inputs": [topic], "outputs": ["sink"], "job_facets": STREAMING}
        return run_event("stream", kind, run_id=topic, time=at(seconds), **parts)

    catalog.post(deployed("START", 1, "v1"), deployed("RUNNING", 2, "v1"), deployed("START", 3, "v2"))
    assert walk("sink").nodes.keys() == {"sink", "stream", "v2"}
    assert walk("v1").nodes.keys() == {"v1"}
    assert catalog.graph("sink", asOf=at(2)).nodes.keys() == {"sink", "stream", "v1"}
    assert catalog.graph("sink", scope="all").edges["v1 -reads-> stream"]["current"] is False


def test_a_cycle_ends(catalog, walk):
    catalog.post(
        run_event("there", run_id="there", inputs=["ping"], outputs=["ping", "pong"]),
        run_event("back", run_id="back", inputs=["pong"], outputs=["ping"]),
    )
    edges = walk("ping", view="datasets", depth=100).edges
    assert edges.keys() == {"ping -feeds-> ping", "ping -feeds-> pong", "pong -feeds-> ping"}


@pytest.mark.parametrize("most", range(1, 7))
def test_past_max_nodes_the_nearest_are_kept(walk, most):
    whole, cut = walk("raw", view="datasets"), walk("raw", view="datasets", maxNodes=most)
    assert list(cut.depths.values()) == [0, 1, 1, 2, 3][:most]
    assert cut.is_truncated is (most < len(whole.nodes))
    kept = {node["id"] for node in cut.nodes.values()}
    assert cut.edges == {arrow: e for arrow, e in whole.edges.items() if {e["from"], e["to"]} <= kept}


@pytest.mark.parametrize(
    ("query", "blamed"),
    [
        ("", ["asset"]),
        ("asset=a&run=b", ["asset"]),
        ("asset=a&direction=up&view=tables", ["direction", "view"]),
        ("asset=a&depth=101&maxNodes=20001", ["depth", "maxNodes"]),
        ("asset=a&depth=-1&maxNodes=0", ["depth", "maxNodes"]),
        ("asset=a&view=jobs&column=c", ["column"]),
        ("asset=a&asOf=tuesday", ["asOf"]),
    ],
)
def test_bad_parameters_are_named(catalog, query, blamed):
    assert_error(catalog.request("GET", f"graph?{query}"), 400, blamed)


@pytest.mark.parametrize("query", ["asset=nonsense", f"asset=asset-{'0' * 32}", "run=nonsense"])
def test_an_unknown_start_is_not_found(catalog, query):
    assert_error(catalog.request("GET", f"graph?{query}"), 404)
