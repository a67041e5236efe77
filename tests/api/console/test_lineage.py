import itertools
import re
import time

from playwright.sync_api import expect

from tests.support.drawn_graph import (
    ask_graph,
    click_node,
    drawn_nodes,
    open_graph,
    post_events,
    warehouse_events,
)
from tests.support.events import at, column_lineage_facet, dataset, facet, run_event, schema_facet
from tests.support.waiting import eventually

MARKUP = "<img src=x>"


def title_in_panel(page):
    return page.locator(".graph-side h2")


def test_a_table_is_searched_and_a_column_traced_to_its_source_by_keyboard(page):
    page.goto("/#/lineage")
    expect(page.get_by_role("combobox", name="Search assets")).to_be_focused()
    page.keyboard.type("revenue.csv")
    expect(page.get_by_role("listbox").get_by_role("option")).to_contain_text(["finance/revenue.csv"])
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Trace margin").press("Enter")

    nodes = drawn_nodes(page)
    source = next(node for label, node in nodes.items() if label.startswith("shop.public.products"))
    assert "• cost_cents" in source["label"]
    assert source["box"]["x2"] < nodes["finance/revenue.csv• margin"]["box"]["x1"]

    page.get_by_role("button", name="Nodes (").press("Enter")
    page.get_by_label("Filter nodes").fill("shop.public.products")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(title_in_panel(page)).to_have_text("shop.public.products")

    page.reload()
    expect(page.get_by_role("button", name="Trace cost_cents")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".graph-side")).to_contain_text("team:checkout")
    assert drawn_nodes(page).keys() == nodes.keys()


def test_the_controls_reshape_the_graph_and_back_undoes_them(page, stack):
    chain = [run_event(f"to_{b}", inputs=[a], outputs=[b]) for a, b in itertools.pairwise("abcde")]
    post_events(stack, chain)
    assert open_graph(page, stack, "c").keys() == {*"abcde", "to_b", "to_c", "to_d", "to_e"}
    page.get_by_label("Direction").select_option("Downstream")
    page.get_by_label("Depth").select_option("1")
    nodes = drawn_nodes(page)
    assert nodes.keys() == {"c", "to_d", "d"}

    click_node(page, nodes["d"])
    expect(title_in_panel(page)).to_have_text("d")
    page.get_by_role("button", name="Expand").click()
    assert drawn_nodes(page).keys() == {"c", "to_d", "d", "to_e", "e"}
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as PNG").click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")

    page.go_back()
    expect(page.get_by_role("button", name="Nodes (3)")).to_be_visible()


def test_the_graph_shows_outcomes_lapsed_edges_and_deletions_now_and_as_of_a_time(page, stack):
    dropped = facet("LifecycleStateChangeDataset", lifecycleStateChange="DROP")
    first, second = (dataset("old", schema=schema_facet(*names)) for names in (["id"], ["id", "city"]))
    post_events(
        stack,
        [
            run_event("copy", time=at(0), inputs=["origin"], outputs=[first]),
            run_event("copy", time=at(300), inputs=["origin"], outputs=[second]),
            run_event("copy", time=at(600), inputs=["origin"], outputs=["new"]),
            run_event("copy", "FAIL", time=at(700), inputs=["origin"], outputs=["new"]),
            run_event("drop", time=at(800), outputs=[dataset("gone", lifecycleStateChange=dropped)]),
        ],
    )
    failed = open_graph(page, stack, "old")["copy"]
    assert "fail" in failed["classes"]
    assert "dashed" in ask_graph(page, "cy.edges().map((edge) => edge.style('line-style'))")

    page.get_by_label("As of").fill("2025-03-02T08:01")
    expect(page.get_by_text("Lineage as it was")).to_be_visible()
    completed = drawn_nodes(page)["copy"]
    expect(page.get_by_role("region", name="Changed since")).to_contain_text("+ city")
    assert "complete" in completed["classes"]
    assert completed["colour"] != failed["colour"]
    assert ask_graph(page, "cy.edges().map((edge) => edge.style('line-style'))") == ["solid", "solid"]

    page.emulate_media(color_scheme="dark")
    eventually(lambda: drawn_nodes(page)["copy"]["colour"] != completed["colour"])
    page.get_by_label("As of").fill("2020-01-01T00:00")
    expect(page.get_by_text("Nothing at this time")).to_be_visible()
    assert "gone(deleted)" in open_graph(page, stack, "gone")


def test_a_cut_graph_says_so_and_an_unknown_asset_is_an_error(page, stack):
    cut = open_graph(page, stack, "analytics.core.fct_sales", maxNodes=3)
    expect(page.get_by_text("cut to the nearest 3 nodes")).to_be_visible()
    page.get_by_role("button", name="Show up to").click()
    assert len(drawn_nodes(page)) > 3 >= len(cut)
    expect(page.get_by_text("cut to the nearest")).to_have_count(0)

    page.expected_statuses.add(404)
    page.goto("/#/lineage?asset=nothing")
    expect(page.get_by_role("alert")).to_contain_text("Not found")


def test_markup_stays_text_in_the_graph_and_its_panel(page, stack):
    table = dataset(
        f"t{MARKUP}",
        schema=schema_facet(MARKUP),
        columnLineage=column_lineage_facet(**{MARKUP: [(f"s{MARKUP}", MARKUP)]}),
        ownership=facet("OwnershipDataset", owners=[{"name": f"owner{MARKUP}"}]),
    )
    event = run_event(
        f"j{MARKUP}",
        "FAIL",
        inputs=[f"s{MARKUP}", table],  # It reads what it writes, so the layout meets a cycle.
        outputs=[table],
        job_facets={"sql": facet("SQLJob", query=f"select '{MARKUP}'")},
        run_facets={
            "errorMessage": facet("ErrorMessageRun", message=f"no {MARKUP}", programmingLanguage="sql")
        },
    )
    post_events(stack, [event])
    panel, images = page.locator(".graph-side"), page.locator("main img")

    nodes = open_graph(page, stack, f"j{MARKUP}")
    expect(panel).to_contain_text(f"select '{MARKUP}'")
    expect(panel).to_contain_text(f"no {MARKUP}")
    expect(images).to_have_count(0)
    click_node(page, nodes[f"t{MARKUP}"])
    page.get_by_role("button", name=f"Trace {MARKUP}").click()
    expect(panel).to_contain_text(f"{MARKUP} → {MARKUP}")
    expect(panel).to_contain_text(f"owner{MARKUP}")
    page.get_by_role("combobox", name="Search assets").fill(MARKUP)
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text([re.compile(MARKUP)] * 3)
    expect(images).to_have_count(0)


def test_500_nodes_do_not_overlap_and_can_be_chosen_and_zoomed(page, stack, record_property):
    def overlap(one, other):
        return all(
            one[f"{axis}1"] < other[f"{axis}2"] and other[f"{axis}1"] < one[f"{axis}2"] for axis in "xy"
        )

    post_events(stack, warehouse_events())
    began = time.monotonic()
    nodes = open_graph(page, stack, "warehouse.source", depth=100)
    record_property("seconds_to_draw", round(time.monotonic() - began, 2))
    assert len(nodes) == 500
    assert not any(
        overlap(one["box"], other["box"]) for one, other in itertools.combinations(nodes.values(), 2)
    )

    page.get_by_role("button", name="Nodes (500)").click()
    page.get_by_label("Filter nodes").fill("layer4.table_30")
    page.keyboard.press("ArrowDown")
    assert ask_graph(page, "cy.zoom() * parseFloat(cy.nodes().style('font-size'))") >= 8
    node = drawn_nodes(page)["warehouse.layer4.table_30"]
    began = time.monotonic()
    click_node(page, node)
    expect(title_in_panel(page)).to_have_text("warehouse.layer4.table_30")
    record_property("seconds_to_choose", round(time.monotonic() - began, 2))

    zoom, began = ask_graph(page, "cy.zoom()"), time.monotonic()
    page.keyboard.press("+")
    assert ask_graph(page, "cy.zoom()") > zoom
    record_property("seconds_to_zoom", round(time.monotonic() - began, 2))
    page.get_by_role("button", name="Fit").click()
    assert ask_graph(page, "cy.elements().boundingBox().h <= cy.extent().h")
