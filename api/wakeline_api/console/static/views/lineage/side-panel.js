// Beside the graph: the chosen node's details, or the list of all nodes.

import { errorState, fill, h, loading } from "../../lib/dom.js";
import { number } from "../../lib/widgets.js";
import { detailsHead, detailsOf } from "./details.js";
import { groupDetails } from "./group-details.js";
import { nodeList } from "./node-list.js";
import { changeList } from "./since.js";

export class SidePanel {
  #actions;
  #signal;
  #loading = new AbortController();
  #details = h("div", { class: "side-page stack", tabindex: -1 });
  #nodes = h("div", { class: "side-page" });
  #changes = h("div", { class: "side-page stack" });
  #changesTab = h("button", { hidden: true, onclick: () => this.#turnTo(this.#changes) }, "Since then");
  #detailsTab = h("button", { onclick: () => this.#turnTo(this.#details) }, "Details");
  #nodesTab = h("button", { onclick: () => this.#turnTo(this.#nodes) }, "Nodes");

  constructor(actions, signal) {
    this.#actions = actions;
    this.#signal = signal;
    const tabs = h("div", { class: "side-tabs" }, this.#detailsTab, this.#nodesTab, this.#changesTab);
    this.element = h("aside", { class: "graph-side", "aria-label": "Side panel" }, tabs, this.#details, this.#nodes, this.#changes);
    this.#turnTo(this.#details);
  }

  list(graph, drawn) {
    fill(this.#nodesTab, `Nodes (${number(graph.nodes.length)})`);
    fill(this.#nodes, nodeList([...drawn.nodes.filter(({ members }) => members), ...graph.nodes], this.#actions, "Nodes"));
    this.#changesTab.hidden = !graph.changes;
    fill(this.#changes, graph.changes && changeList(graph.changes));
  }

  clear() {
    this.#loading.abort();
    fill(this.#nodesTab, "Nodes");
    fill(this.#nodes);
    fill(this.#details);
    fill(this.#changes);
    this.#changesTab.hidden = true;
  }

  async describe(node, graph, drawn, place) {
    this.#loading.abort();
    this.#loading = new AbortController();
    const signal = AbortSignal.any([this.#signal, this.#loading.signal]);
    const hadFocus = this.element.contains(document.activeElement);
    const rest = h("div", { class: "stack" }, loading());
    if (node.members) fill(this.#details, groupDetails(node, place, this.#actions));
    else fill(this.#details, detailsHead(node, graph, drawn, place, this.#actions), rest);
    this.#turnTo(this.#details);
    this.#details.scrollTop = 0;
    if (hadFocus) this.#details.focus();
    if (node.members) return;
    try {
      fill(rest, await detailsOf(node, graph, place, this.#actions, signal));
    } catch (error) {
      if (!signal.aborted) fill(rest, errorState(error, () => this.describe(node, graph, drawn, place)));
    }
  }

  /** On a phone the panel lies below the graph, where a tap's answer would go unseen. */
  reveal() {
    this.#details.querySelector("h2")?.scrollIntoView({ block: "nearest" });
  }

  #turnTo(page) {
    for (const [tab, each] of [[this.#detailsTab, this.#details], [this.#nodesTab, this.#nodes], [this.#changesTab, this.#changes]]) {
      each.hidden = each !== page;
      tab.setAttribute("aria-pressed", each === page);
    }
  }
}
