// Lineage: keeps the address, the graph and the side panel in step.

import { empty, errorState, fill, h, loading, notice } from "../lib/dom.js";
import { navigate } from "../lib/router.js";
import { canvasButtons, controls } from "./lineage/controls.js";
import { Drawing } from "./lineage/drawing.js";
import { loadGraph, nodeNamed } from "./lineage/graph.js";
import { standInFor } from "./lineage/groups.js";
import { renderLanding } from "./lineage/landing.js";
import { legend } from "./lineage/legend.js";
import { tooltipOf } from "./lineage/names.js";
import { noticesAbout } from "./lineage/notices.js";
import { hashOf, idsIn, including, placeFrom, startAt, without } from "./lineage/place.js";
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
  #drawn;
  #drawing;
  #side;
  #controls;
  #loading = new AbortController();
  #notices = h("div", { class: "graph-notices slot" });
  #saved = h("div", { class: "graph-notices slot" });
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
      open: (id) => this.#open(id),
      close: (id) => this.#close(id),
      visit: (id) => {
        this.#drawing.reveal(standInFor(id, this.#drawn));
        this.#select(id);
      },
      point: (id) => {
        this.#drawing.highlight(standInFor(id, this.#drawn));
        this.#drawing.reveal(standInFor(id, this.#drawn));
      },
    };
    this.#controls = controls(actions.change);
    this.#side = new SidePanel(actions, signal);
    const stage = h("div", { class: "graph-stage" }, this.#canvas, this.#cover);
    root.classList.add("full");
    fill(
      root,
      h("h1", { hidden: true }, "Lineage"),
      h("div", { class: "graph-bar" }, searchBox(({ id }) => actions.start(id), signal), this.#controls.toggle, this.#controls.element),
      h(
        "div",
        { class: "graph-body" },
        h("div", { class: "graph-main" }, this.#notices, this.#saved, stage, legend()),
        this.#side.element,
      ),
    );
    const titleOf = (id) => tooltipOf(this.#drawn.byId.get(id));
    this.#drawing = new Drawing(this.#canvas, { onSelect: actions.select, onExpand: actions.expand, titleOf, signal });
    stage.append(canvasButtons(this.#drawing, () => this.#save()));
  }

  async load(steady = "") {
    this.#loading.abort();
    this.#loading = new AbortController();
    const [place, signal] = [this.#place, AbortSignal.any([this.#signal, this.#loading.signal])];
    this.#controls.show(place);
    this.#canvas.setAttribute("aria-busy", "true");
    fill(this.#cover, loading("Drawing the graph…"));
    try {
      const { graph, drawn } = await loadGraph(place, signal);
      fill(this.#saved);
      fill(this.#notices, noticesAbout(graph, place, (changes) => this.#change(changes)));
      await this.#drawing.show(drawn, steady, signal);
      [this.#graph, this.#drawn] = [graph, drawn];
      const advice = "The asset did not exist yet. Choose a later time, or clear it.";
      fill(this.#cover, !graph.nodes.length && empty("Nothing at this time", advice));
      this.#side.list(graph, drawn);
      this.#showSelection();
    } catch (error) {
      if (signal.aborted) return;
      this.#graph = undefined;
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
    this.#side.reveal();
  }

  #showSelection() {
    const { byId, nodes, start } = this.#graph;
    const { selected } = this.#place;
    const group = this.#drawn.groups.get(selected);
    const node = (group?.isOpen ? group.members[0] : group) ?? nodeNamed(selected, nodes) ?? byId.get(start) ?? nodes[0];
    if (!node) return this.#side.clear();
    this.#drawing.highlight(standInFor(node.id, this.#drawn));
    this.#side.describe(node, this.#graph, this.#drawn, this.#place);
  }

  #toggleExpansion(id) {
    const { column, expand } = this.#place;
    if (this.#drawn.groups.has(id)) this.#open(id);
    else if (!column) this.#change({ expand: (idsIn(expand).includes(id) ? without : including)(expand, id), selected: id }, id);
  }

  /** Takes a group, or one member of a bundle. */
  #open(id) {
    this.#change({ open: including(this.#place.open, id), closed: without(this.#place.closed, id), selected: id });
  }

  #close(id) {
    this.#change({ open: without(this.#place.open, id), closed: including(this.#place.closed, id), selected: id });
  }

  async #save() {
    if (!this.#graph) return;
    const { name } = this.#graph.byId.get(this.#graph.start) ?? {};
    const hasMore = this.#drawn.nodes.some(({ more }) => more.length);
    const picture = await this.#drawing.picture([
      name && `Lineage of ${name}`,
      ...[...this.#notices.querySelectorAll(".notice > span")].map(({ textContent }) => textContent.trim()),
      hasMore && "A plus marks a node with more neighbours than are drawn.",
    ]);
    if (!picture) return;
    fill(this.#saved, picture.cut && notice("warn", picture.cut));
    const href = URL.createObjectURL(picture.blob);
    h("a", { href, download: "lineage.png" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
