// Beside the graph: the chosen node's details, or the list of all nodes.

import { errorState, fill, h, loading } from "../../lib/dom.js";
import { number } from "../../lib/widgets.js";
import { detailsHead, detailsOf } from "./details.js";
import { nodeList } from "./node-list.js";

export class SidePanel {
  #actions;
  #signal;
  #loading = new AbortController();
  #details = h("div", { class: "side-page stack", tabindex: -1 });
  #nodes = h("div", { class: "side-page" });
  #detailsTab = h("button", { onclick: () => this.#turnTo(this.#details) }, "Details");
  #nodesTab = h("button", { onclick: () => this.#turnTo(this.#nodes) }, "Nodes");

  constructor(actions, signal) {
    this.#actions = actions;
    this.#signal = signal;
    const tabs = h("div", { class: "side-tabs" }, this.#detailsTab, this.#nodesTab);
    this.element = h("aside", { class: "graph-side", "aria-label": "Side panel" }, tabs, this.#details, this.#nodes);
    this.#turnTo(this.#details);
  }

  list(graph) {
    fill(this.#nodesTab, `Nodes (${number(graph.nodes.length)})`);
    fill(this.#nodes, nodeList(graph, this.#actions));
  }

  clear() {
    this.#loading.abort();
    fill(this.#nodesTab, "Nodes");
    fill(this.#nodes);
    fill(this.#details);
  }

  async describe(node, graph, place) {
    this.#loading.abort();
    this.#loading = new AbortController();
    const signal = AbortSignal.any([this.#signal, this.#loading.signal]);
    const hadFocus = this.element.contains(document.activeElement);
    const rest = h("div", { class: "stack" }, loading());
    fill(this.#details, detailsHead(node, graph, place, this.#actions), rest);
    this.#turnTo(this.#details);
    this.#details.scrollTop = 0;
    if (hadFocus) this.#details.focus();
    try {
      fill(rest, await detailsOf(node, graph, place, this.#actions, signal));
    } catch (error) {
      if (!signal.aborted) fill(rest, errorState(error, () => this.describe(node, graph, place)));
    }
  }

  #turnTo(page) {
    for (const [tab, each] of [[this.#detailsTab, this.#details], [this.#nodesTab, this.#nodes]]) {
      each.hidden = each !== page;
      tab.setAttribute("aria-pressed", each === page);
    }
  }
}
