// The controls of the walk, and the buttons on the canvas.

import { asOfControl } from "../../lib/as-of.js";
import { h } from "../../lib/dom.js";
import { field, select } from "../../lib/widgets.js";
import { EVERY_LEVEL } from "./place.js";

export function controls(change) {
  const choice = (name, options) => select({ onchange: ({ target }) => change({ [name]: target.value, ...(name === "parents" && { open: "", closed: "" }) }) }, options);
  const choices = {
    direction: choice("direction", [["both", "Both"], ["upstream", "Upstream"], ["downstream", "Downstream"]]),
    depth: choice("depth", ["1", "2", "3", "4", "5", "10", [EVERY_LEVEL, "All"]]),
    view: choice("view", [["jobs", "Jobs and datasets"], ["datasets", "Datasets only"]]),
    parents: choice("parents", [["", "Collapse others"], ["grouped", "Collapse all"], ["steps", "Steps"], ["shown", "Steps and parents"]]),
    names: choice("names", [["", "One node"], ["apart", "A node per name"]]),
  };
  const asOf = asOfControl("", (chosen) => change({ asOf: chosen }));

  function show(place) {
    for (const [name, control] of Object.entries(choices)) {
      // A link may hold a value that the list does not offer.
      if (![...control.options].some(({ value }) => value === place[name])) control.add(new Option(place[name]));
      control.value = place[name];
    }
    choices.view.disabled = Boolean(place.column);
    choices.parents.disabled = Boolean(place.column) || place.view !== "jobs";
    asOf.show(place.asOf);
  }

  const element = h(
    "div",
    { class: "row graph-controls" },
    field("Direction", choices.direction),
    field("Depth", choices.depth),
    field("Show", choices.view),
    field("Pipelines", choices.parents),
    field("Same data", choices.names),
    asOf,
  );
  // Only a phone shows it: there the controls would push the graph off the screen.
  const onclick = () => toggle.setAttribute("aria-expanded", toggle.getAttribute("aria-expanded") === "false");
  const toggle = h("button", { class: "graph-options", "aria-expanded": "false", onclick }, "Options");
  return { element, toggle, show };
}

export function canvasButtons(drawing, save) {
  return h(
    "div",
    { class: "graph-buttons row" },
    h("button", { "aria-label": "Zoom out", onclick: () => drawing.zoomBy(0.7) }, "−"),
    h("button", { "aria-label": "Zoom in", onclick: () => drawing.zoomBy(1 / 0.7) }, "+"),
    h("button", { onclick: () => drawing.fit() }, "Fit"),
    h("button", { onclick: save }, "Save as PNG"),
  );
}
