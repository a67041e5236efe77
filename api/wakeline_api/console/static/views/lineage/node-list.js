// The graph as a list, for keyboards and screen readers. Arrows move through it, and Enter opens a node.

import { fill, h } from "../../lib/dom.js";
import { badge } from "../../lib/widgets.js";
import { assetLine } from "./asset-line.js";

export function nodeList(nodes, { point, select }, title, failed = new Set()) {
  const entries = nodes.map((node) => ({
    name: node.name.toLowerCase(),
    button: h(
      "button",
      { tabindex: -1, title: node.name, onfocus: () => point(node.id), onclick: () => select(node.id) },
      assetLine(node),
      failed.has(node) && badge("failed"),
    ),
  }));
  const list = h("div", { class: "node-list", role: "group", "aria-label": title });
  const prompt = `Filter ${title.toLowerCase()}`;
  const filter = h("input", { type: "search", "aria-label": prompt, placeholder: prompt, oninput: narrow });

  function narrow() {
    const buttons = entries.filter(({ name }) => name.includes(filter.value.toLowerCase())).map(({ button }) => button);
    buttons.forEach((button, index) => (button.tabIndex = index ? -1 : 0));
    fill(list, buttons.length ? buttons : h("p", { class: "muted" }, "None has such a name."));
  }

  function onkeydown(event) {
    const isInFilter = event.target === filter;
    const next = {
      ArrowDown: isInFilter ? list.firstChild : event.target.nextSibling,
      ArrowUp: event.target.previousSibling ?? filter,
      Home: !isInFilter && list.firstChild,
      End: !isInFilter && list.lastChild,
    }[event.key];
    if (!next) return;
    event.preventDefault();
    next.focus();
  }

  narrow();
  return h("div", { class: "stack", onkeydown }, filter, list);
}
