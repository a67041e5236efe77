// Lineage: keeps the address, the graph and the side panel in step.

import { empty, errorState, fill, h, loading } from "../lib/dom.js";
import { navigate } from "../lib/router.js";
import { canvasButtons, controls } from "./lineage/controls.js";
import { Drawing } from "./lineage/drawing.js";
import { loadGraph, nodeNamed } from "./lineage/graph.js";
import { renderLanding } from "./lineage/landing.js";
import { legend } from "./lineage/legend.js";
import { tooltipOf } from "./lineage/names.js";
import { noticesAbout } from "./lineage/notices.js";
import { expandedIn, hashOf, placeFrom, startAt } from "./lineage/place.js";
import { searchBox } from "./lineage/search.js";
import { SidePanel } from "./lineage/side-panel.js";

export async function render(root, { params, signal }) {
  signal.throwIfAborted(); // The user may have left while the graph library loaded.
  const place = placeFrom(params);
  if (place.asset) await new Explorer(root, place, signal).load();
  else await renderLanding(root, signal);
}

class Explorer {
  #place;
  #signal;
  #graph;
  #drawing;
  #side;
  #controls;
  #loading = new AbortController();
  #notices = h("div", { class: "graph-notices slot" });
  #cover = h("div", { class: "graph-cover slot" });
  #canvas = h("div", {
    class: "graph-canvas",
    tabindex: 0,
    role: "application",
    "aria-label": "Lineage graph. Arrows move, plus and minus zoom, 0 fits. The side panel lists the nodes.",
  });

  constructor(root, place, signal) {
    this.#place = place;
    this.#signal = signal;
    const actions = {
      change: (changes) => this.#change(changes),
      start: (id, column) => this.#change(startAt(this.#place, id, column)),
      select: (id) => this.#select(id),
      expand: (id) => this.#toggleExpansion(id),
      visit: (id) => {
        this.#drawing.reveal(id);
        this.#select(id);
      },
      point: (id) => {
        this.#drawing.highlight(id);
        this.#drawing.reveal(id);
      },
    };
    this.#controls = controls(actions.change);
    this.#side = new SidePanel(actions, signal);
    const stage = h("div", { class: "graph-stage" }, this.#canvas, this.#cover);
    root.classList.add("full");
    fill(
      root,
      h("h1", { hidden: true }, "Lineage"),
      h("div", { class: "graph-bar" }, searchBox(({ id }) => actions.start(id), signal), this.#controls.element),
      h(
        "div",
        { class: "graph-body" },
        h("div", { class: "graph-main" }, this.#notices, stage, legend()),
        this.#side.element,
      ),
    );
    const titleOf = (id) => tooltipOf(this.#graph.byId.get(id));
    this.#drawing = new Drawing(this.#canvas, { onSelect: actions.select, onExpand: actions.expand, titleOf, signal });
    stage.append(canvasButtons(this.#drawing));
  }

  async load(steady = "") {
    this.#loading.abort();
    this.#loading = new AbortController();
    const [place, signal] = [this.#place, AbortSignal.any([this.#signal, this.#loading.signal])];
    this.#controls.show(place);
    this.#canvas.setAttribute("aria-busy", "true");
    fill(this.#cover, loading("Drawing the graph…"));
    try {
      const graph = await loadGraph(place, signal);
      fill(this.#notices, noticesAbout(graph, place, (changes) => this.#change(changes)));
      await this.#drawing.show(graph, steady, signal);
      this.#graph = graph;
      const advice = "The asset did not exist yet. Choose a later time, or clear it.";
      fill(this.#cover, !graph.nodes.length && empty("Nothing at this time", advice));
      this.#side.list(graph);
      this.#showSelection();
    } catch (error) {
      if (signal.aborted) return;
      fill(this.#notices);
      this.#side.clear();
      fill(this.#cover, errorState(error, () => this.load()));
    }
    this.#canvas.setAttribute("aria-busy", "false");
  }

  #change(changes, steady) {
    this.#place = { ...this.#place, ...changes };
    navigate(hashOf(this.#place), { render: false });
    return this.load(steady);
  }

  #select(selected) {
    this.#place = { ...this.#place, selected };
    navigate(hashOf(this.#place), { replace: true, render: false });
    this.#showSelection();
  }

  #showSelection() {
    const { byId, nodes, start } = this.#graph;
    const node = nodeNamed(this.#place.selected, nodes) ?? byId.get(start) ?? nodes[0];
    if (!node) return this.#side.clear();
    this.#drawing.highlight(node.id);
    this.#side.describe(node, this.#graph, this.#place);
  }

  #toggleExpansion(id) {
    if (this.#place.column) return;
    const expanded = new Set(expandedIn(this.#place));
    if (!expanded.delete(id)) expanded.add(id);
    this.#change({ expand: [...expanded].join(","), selected: id }, id);
  }
}
