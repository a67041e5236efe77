"""The console's lineage graph as the browser has drawn it, and a large one to draw."""

import random
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support.browsing import PATIENCE_MS
from tests.support.events import run_event

# The graph is a canvas, so tests ask the Cytoscape instance that its container holds.
_CYTOSCAPE = "document.querySelector('.graph-canvas')._cyreg.cy"
_NODES = """cy.nodes().map((node) => ({
    id: node.id(), label: node.data("label").replaceAll("\\n", ""), classes: node.classes(),
    colour: node.style("background-color"), box: node.boundingBox({includeOverlays: false}),
    onScreen: node.renderedPosition()}))"""


def ask_graph(page, expression):
    return page.evaluate(f"() => {{ const cy = {_CYTOSCAPE}; return {expression}; }}")


def wait_until_drawn(page):
    expect(page.locator(".graph-canvas")).to_have_attribute("aria-busy", "false", timeout=3 * PATIENCE_MS)


def drawn_nodes(page):
    """By their label, without its line breaks."""
    wait_until_drawn(page)
    return {node["label"]: node for node in ask_graph(page, _NODES)}


def open_graph(page, stack, name, **params):
    page.goto("about:blank")
    asset = stack.get("assets", name=name)["assets"][0]["id"]
    page.goto(f"/#/lineage?{urlencode({'asset': asset} | params)}")
    return drawn_nodes(page)


def click_node(page, node):
    page.locator(".graph-canvas").click(position=node["onScreen"])


def post_events(stack, events):
    assert stack.request("POST", "/api/v1/lineage/batch", json=events).json()["status"] == "success"
    stack.drain()


def warehouse_events():
    """500 nodes, from `warehouse.source` on: each job reads one or two tables of the layer before."""
    chance = random.Random(7)
    events, before = [], ["warehouse.source"]
    for layer, width in enumerate([6, 18, 40, 60, 65, 59]):
        tables = [f"warehouse.layer{layer}.table_{index}" for index in range(width)]
        for index, table in enumerate(tables):
            nearest = index * len(before) // width
            inputs = {before[nearest], chance.choice(before[max(0, nearest - 3) : nearest + 4])}
            state = chance.choices(["COMPLETE", "FAIL", "START"], [18, 1, 1])[0]
            events.append(run_event(f"build_{layer}_{index}", state, inputs=sorted(inputs), outputs=[table]))
        before = tables
    return [*events, run_event("publish", inputs=before[:3], outputs=["report.a", "report.b"])]
