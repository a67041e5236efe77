"""The console on the sample's stock pipeline, which has the habits of real producers."""

import pytest
from playwright.sync_api import expect

from tests.support.drawn_graph import ask_graph, drawn_nodes, open_graph

pytestmark = pytest.mark.slow


def labelled(nodes, part):
    (node,) = [node for label, node in nodes.items() if part in label]
    return node


def test_the_same_data_is_one_node_with_the_columns_of_all_its_names(page, stack):
    nodes = open_graph(page, stack, "clean/shipments", depth=1)
    assert "start" in nodes["clean.shipments+ 2 other names"]["classes"]
    expect(page.get_by_role("region", name="Also known as")).to_contain_text("s3a://fernway-lake")
    expect(page.get_by_role("button", name="Trace delivered_at")).to_be_visible()
    page.get_by_label("Same data").select_option("A node per name")
    assert {
        "clean.shipments",
        "clean/shipmentss3://fernway-lake",
        "clean/shipmentss3a://fernway-lake",
    } <= set(drawn_nodes(page))


def test_a_mapped_task_is_red_only_on_the_edge_that_failed(page, stack):
    open_graph(page, stack, "stock_nightly.send_orders", depth=1, direction="downstream")
    labels = ask_graph(
        page, "cy.edges('.writes').map((edge) => [edge.target().data('label'), edge.style('label')])"
    )
    assert dict(labels) == {"/inbox/\norders_nl.csv": "failed", "/inbox/\norders_it.csv": ""}
    open_graph(page, stack, "/inbox/orders_nl.csv")
    expect(page.locator(".graph-side")).to_contain_text("closed the connection")


def test_a_parent_with_a_failed_child_is_no_plain_success(page, stack):
    task = open_graph(page, stack, "stock_nightly.forecast")["stock_nightly.forecast1 failed child run"]
    assert {"start", "partial"} <= set(task["classes"])
    expect(page.get_by_role("region", name="Runs")).to_contain_text("COMPLETE, 1 failed")


def test_a_failed_test_is_listed_before_one_that_passed_later(page, stack):
    (table,) = stack.all("assets", name="analytics.stock.reorder_plan", type="dataset")
    page.goto(f"/#/lineage?asset={table['id']}")
    expect(page.get_by_text("1 test failed.")).to_be_visible()
    expect(page.get_by_role("region", name="Tests").locator(".badge")).to_have_text(["failed", "passed"])


def test_a_trace_shows_its_gap(page, stack):
    nodes = open_graph(page, stack, "features.demand", column="expected_units", direction="downstream")
    assert "stg_demand" in labelled(nodes, "beyond a gap")["label"]
    expect(page.get_by_text("The trace has 1 gap")).to_be_visible()
    expect(page.get_by_role("region", name="Gaps")).to_contain_text("from analytics.stock.stg_demand")


def test_pipelines_are_drawn_in_place_of_their_steps(page, stack):
    open_graph(page, stack, "features.demand", depth=1)
    page.get_by_label("Pipelines").select_option("Collapse all")
    jobs = [label for label, node in drawn_nodes(page).items() if {"job", "pipeline"} & {*node["classes"]}]
    assert [label[:13] for label in jobs] == ["stock_nightly"]


def test_a_columns_tag_is_shown_beside_it(page, stack):
    open_graph(page, stack, "shop.public.customers", depth=0)
    expect(page.get_by_role("button", name="Trace email")).to_contain_text("pii=true")
