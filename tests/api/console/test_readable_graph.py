"""The graph stays readable: at a hub, among similar names, in the past, on a phone and as a picture."""

import struct

import pytest
from playwright.sync_api import expect

from tests.support.browsing import watched_page
from tests.support.drawn_graph import ask_graph, click_node, drawn_nodes, open_graph, post_events
from tests.support.events import at, column_lineage_facet, dataset, facet, new_run_id, run_event, schema_facet
from tests.support.hub import HUB, hub_events, reader_name
from tests.support.shared import SHARED

pytestmark = pytest.mark.slow

CAPTURED = sorted((SHARED / "captured").glob("*.jsonl"))
needs_captured = pytest.mark.skipif(not CAPTURED, reason="The captured events are not here.")
_RECORD_TEXT = """() => {
    const pen = CanvasRenderingContext2D.prototype, fillText = pen.fillText;
    window.written = [];
    pen.fillText = function (text, ...rest) { written.push(text); fillText.call(this, text, ...rest); };
}"""


@pytest.fixture(scope="module")
def hub(stack):
    post_events(stack, hub_events())


@pytest.fixture(scope="module")
def captured(stack):
    for path in CAPTURED:
        batch = b"[%s]" % b",".join(path.read_bytes().splitlines())
        assert stack.request("POST", "/api/v1/lineage/batch", data=batch).ok
    stack.drain()


@pytest.fixture(scope="module")
def ledger(stack):
    """A run fails at 08:01. From 09:00 on, the job has another source, SQL and owner. Then a reader comes."""

    def post(state, seconds, source, column, owner, **more):
        owners = facet("Ownership", owners=[{"name": owner}])
        table = dataset("ledger", schema=schema_facet("id", column), ownership=owners)
        facets = {"sql": facet("SQLJob", query=f"select {column} from {source}"), "ownership": owners}
        return run_event(
            "post", state, time=at(seconds), inputs=[source], outputs=[table], job_facets=facets, **more
        )

    then = {"source": "paper", "column": "note", "owner": "ann", "run_id": new_run_id()}
    events = [
        post("START", 0, **then),
        post("FAIL", 60, **then, run_facets={"errorMessage": facet(message="Out of ink")}),
        post("COMPLETE", 3600, "scans", "memo", "bo"),
        run_event("audit", time=at(3700), inputs=["ledger"], outputs=["findings"]),
    ]
    post_events(stack, events)


def part(page, title):
    return page.get_by_role("region", name=title, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")
    return drawn_nodes(page)


def edges(page):
    """Each edge's ends, and the word on it."""
    names = "[edge.source(), edge.target()].map((node) => node.data('label').replaceAll('\\n', ''))"
    found = ask_graph(page, f"cy.edges().map((edge) => [...{names}, edge.style('label')])")
    return {tuple(edge) for edge in found}


def sides_with_more(page):
    return dict(ask_graph(page, "cy.nodes('.more').map((node) => [node.data('label'), node.data('more')])"))


def saved_picture(page):
    """Its width and height, and the text that was drawn for it."""
    page.evaluate(_RECORD_TEXT)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as PNG").click()
    size = struct.unpack(">II", download.value.path().read_bytes()[16:24])
    return *size, " ".join(page.evaluate("written"))


def test_a_hubs_readers_are_one_node_that_leads_to_the_one_that_failed(page, stack, hub):
    nodes = open_graph(page, stack, HUB)
    jobs, tables = "400 jobs1 failed", "400 datasets1 failed"
    assert nodes.keys() == {"mart.raw.orders", "load_hub", HUB, jobs, tables}
    assert (jobs, tables, "failed") in edges(page)
    width, height, text = saved_picture(page)
    assert width > height
    assert f"Lineage of {HUB}" in text
    assert "cut" not in text

    click_node(page, nodes[jobs])
    expect(page.get_by_text("1 of 400 jobs failed.")).to_be_visible()
    first = page.get_by_role("group", name="Members").get_by_role("button").first
    expect(first).to_contain_text(reader_name(123))
    first.press("Enter")
    expect(page.locator(".graph-side")).to_contain_text("The disk is full")
    nodes = press(page, "Draw it")
    assert "complete" in nodes["399 jobs"]["classes"]
    drawn = [node for label, node in nodes.items() if "latam" in label and label.endswith("030")]
    assert sorted(node["classes"][:2] for node in drawn) == [["dataset"], ["job", "fail"]]


def test_a_picture_says_what_it_leaves_out_and_keeps_its_text_legible(page, stack, hub):
    nodes = open_graph(page, stack, HUB, direction="downstream", maxNodes=201)
    click_node(page, next(node for label, node in nodes.items() if label.startswith("200 jobs")))
    assert len(press(page, "Draw all 200")) == 201
    _, height, text = saved_picture(page)
    assert "The graph is cut to the nearest 201 nodes" in text
    assert "This picture is cut" in text
    expect(page.get_by_text("of the 201 nodes")).to_be_visible()
    row = ask_graph(page, "cy.nodes().boundingBox().h") / 200
    assert 4500 > height >= text.count("reporting_daily") * row > 0
    assert len(press(page, "Bundle the 200 jobs")) == 2


def test_a_trace_through_a_hub_counts_its_gaps(page, stack, hub):
    nodes = open_graph(page, stack, HUB, column="amount", direction="downstream")
    assert nodes.keys() == {f"{HUB}• amount", "400 jobs1 failed", "400 datasets200 beyond a gap"}
    expect(page.get_by_text("The trace has 200 gaps")).to_be_visible()


def test_labels_keep_what_tells_a_name_from_its_neighbours(page, stack):
    long = "finance_reporting_consolidated_daily_{}_revenue_by_customer_segment_and_product_line"
    regions = [f"warehouse.marts.{long.format(region)}" for region in ("emea", "apac")]
    hosts = [
        dataset("public.users", f"postgres://orders-db.{env}.eu-west-1.internal.example:5432")
        for env in ("prod", "dev")
    ]
    digests = [f"{'a' * 70}{middle}{'b' * 70}" for middle in "17"]
    post_events(stack, [run_event("compare", inputs=[*regions, *hosts, *digests])])
    labels = open_graph(page, stack, "compare")
    assert len(labels) == 7
    for word in ("emea", "apac", "prod.", "dev.", "a1b", "a7b"):
        assert sum(word in label for label in labels) == 1, (word, list(labels))
    assert ask_graph(page, "cy.nodes().max((node) => node.width()).value") < 320


def test_a_node_with_neighbours_that_are_not_drawn_is_marked_until_they_are(page, stack):
    events = [run_event("saw", inputs=["log"], outputs=["plank"]), run_event("burn", inputs=["log"])]
    post_events(stack, events)
    nodes = open_graph(page, stack, "plank")
    assert sides_with_more(page) == {"log": ["downstream"]}
    click_node(page, nodes["log"])
    expect(page.locator(".graph-side")).to_contain_text("More downstream")
    assert "burn" in press(page, "Expand")
    assert sides_with_more(page) == {}


def test_a_pipeline_of_the_sample_is_collapsed_and_opens_by_keyboard(page, stack):
    collapsed = open_graph(page, stack, "analytics.marts.daily_revenue", depth=4, direction="upstream")
    (pipeline,) = [node for label, node in collapsed.items() if label.startswith("lake_nightly")]
    assert "pipeline" in pipeline["classes"]
    page.get_by_role("button", name="Nodes (").press("Enter")
    page.get_by_label("Filter nodes").fill("lake_nightly")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    opened = press(page, "Show its steps")
    assert len(opened) > len(collapsed)
    assert pipeline["label"] not in opened
    page.reload()
    assert drawn_nodes(page).keys() == opened.keys()
    assert press(page, "Collapse pipeline").keys() == collapsed.keys()


def test_a_trace_draws_its_jobs_and_every_reader_without_column_lineage(page, stack):
    taxed = dataset("taxed", columnLineage=column_lineage_facet(gross=[("prices", "net")]))
    other = dataset("labels", columnLineage=column_lineage_facet(text=[("prices", "name")]))
    events = [
        run_event("tax", "FAIL", inputs=["prices"], outputs=[taxed]),
        run_event("dump", inputs=["prices"], outputs=["backup"]),
        run_event("label", inputs=["prices"], outputs=[other]),
        run_event("dashboard", inputs=["prices"]),
    ]
    post_events(stack, events)
    open_graph(page, stack, "prices", column="net")
    assert edges(page) == {
        ("prices• net", "tax", ""),
        ("tax", "taxed• gross", "failed"),
        ("prices• net", "dump", "gap"),
        ("dump", "backup(beyond a gap)", "gap"),
        ("prices• net", "dashboard", "gap"),
    }
    expect(page.get_by_text("1 reader without column lineage may use it: dashboard.")).to_be_visible()
    expect(part(page, "Gaps")).to_contain_text("No column lineage from dump")


def test_the_panel_of_a_past_graph_has_that_times_sql_owners_runs_and_columns(page, stack, ledger):
    side = page.locator(".graph-side")
    nodes = open_graph(page, stack, "post", asOf=at(120))
    expect(side.get_by_role("alert")).to_contain_text("Out of ink")
    expect(part(page, "SQL").locator("pre")).to_have_text("select note from paper")
    expect(side.locator(".facts")).to_contain_text("Ownersann")
    expect(part(page, "Runs").locator(".badge")).to_have_text(["FAIL"])
    expect(part(page, "Changed since").locator("ins")).to_have_text("select memo from scans")
    click_node(page, nodes["ledger"])
    expect(part(page, "Columns").locator("code")).to_have_text(["id", "note"])
    changes = ["− note", "+ memo", "− owner ann", "+ owner bo"]  # noqa: RUF001
    expect(part(page, "Changed since").locator("code")).to_have_text(changes)

    assert "running" in open_graph(page, stack, "post", asOf=at(30))["post"]["classes"]
    expect(part(page, "Runs").locator(".badge")).to_have_text(["RUNNING"])
    expect(side).not_to_contain_text("Out of ink")
    press(page, "Back to now")
    expect(part(page, "SQL").locator("pre")).to_have_text("select memo from scans")
    expect(part(page, "Runs").locator(".badge")).to_have_text(["COMPLETE", "FAIL"])


def test_a_past_graph_shows_what_was_added_and_removed_since(page, stack, ledger):
    nodes = open_graph(page, stack, "ledger", asOf=at(120))
    assert nodes.keys() == {"paper(removed since)", "post", "ledger"}
    expect(page.get_by_text("3 nodes and 3 edges added, 1 node and 1 edge removed")).to_be_visible()
    page.get_by_role("button", name="Since then").click()
    expect(part(page, "Added since")).to_contain_text("ledger is read by audit")
    expect(part(page, "Removed since")).to_contain_text("paper is read by post")
    press(page, "Draw what was added")
    assert edges(page) >= {
        ("paper(removed since)", "post", "removed"),
        ("scans(added since)", "post", "added"),
        ("post", "ledger", "failed"),
    }


@pytest.mark.parametrize(
    ("written", "utc", "state"),
    [
        ("2025-03-02T10:02:00%2B02:00", "2025-03-02 08:02", "fail"),
        ("2025-03-02T10:02:00+02:00", "2025-03-02 08:02", "fail"),
        ("2025-03-02T04:30-05:00", "2025-03-02 09:30", "complete"),
        ("2025-03-03", "2025-03-03 00:00", "complete"),
    ],
)
def test_a_links_time_may_have_an_offset_or_be_a_date(page, stack, ledger, written, utc, state):
    (job,) = stack.all("assets", name="post")
    page.goto(f"/#/lineage?asset={job['id']}&asOf={written}")
    assert state in drawn_nodes(page)["post"]["classes"]
    expect(page.get_by_text(f"Lineage as it was at {utc}:00 UTC.")).to_be_visible()
    expect(page.get_by_label("As of")).to_have_value(utc.replace(" ", "T"))


def test_a_link_with_no_real_time_is_refused(page):
    page.goto("/#/lineage?asset=any&asOf=2025-02-30")
    expect(page.get_by_role("alert")).to_contain_text('"2025-02-30", is not a time')


def test_a_phone_opens_on_the_graph_and_a_tap_shows_its_answer(browser, stack, ledger):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
    with watched_page(browser, stack.url, stack.token, **phone) as page:
        open_graph(page, stack, "ledger")
        canvas = page.locator(".graph-canvas")
        expect(canvas).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Options").tap()
        page.get_by_label("Direction").select_option("Upstream")
        nodes = drawn_nodes(page)
        assert nodes.keys() == {"scans", "post", "ledger"}
        canvas.tap(position=nodes["post"]["onScreen"])
        expect(page.locator(".graph-side").get_by_role("heading", name="post")).to_be_in_viewport()
        expect(part(page, "SQL")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@needs_captured
def test_real_producers_get_one_node_for_a_table_and_a_pipeline_that_shows_its_failure(page, stack, captured):
    nodes = open_graph(page, stack, "shop.analytics.fct_orders", depth=4)
    assert len(nodes) == ask_graph(page, "cy.nodes().length")
    assert "silver.orders_enriched+ 1 other name" in nodes
    (name,) = [label for label in nodes if label.startswith("reporting_daily")]
    assert "fail" in nodes[name]["classes"]

    open_graph(page, stack, "reporting_daily.load_region", depth=1, direction="downstream")
    written = {target.split(".")[-1]: word for _, target, word in edges(page)}
    assert (written["revenue_eu"], written["revenue_us"]) == ("failed", "")


@needs_captured
def test_a_trace_of_real_producers_stops_at_the_model_that_selects_all(page, stack, captured):
    open_graph(page, stack, "shop.lake.orders_enriched", column="amount", direction="downstream")
    assert edges(page) >= {
        ("shop.lake.orders_enriched• amount", "model.shop.stg_orders", "gap"),
        ("model.shop.stg_orders", "shop.analytics.stg_orders(beyond a gap)", "gap"),
    }
