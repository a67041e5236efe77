// The controls of the walk, and the buttons on the canvas.

import { h } from "../../lib/dom.js";
import { field, select } from "../../lib/widgets.js";
import { EVERY_LEVEL } from "./place.js";

const TYPING_PAUSE_MS = 600;

export function controls(change) {
  const choice = (name, options) => select({ onchange: ({ target }) => change({ [name]: target.value }) }, options);
  const choices = {
    direction: choice("direction", [["both", "Both"], ["upstream", "Upstream"], ["downstream", "Downstream"]]),
    depth: choice("depth", ["1", "2", "3", "4", "5", "10", [EVERY_LEVEL, "All"]]),
    view: choice("view", [["jobs", "Jobs and datasets"], ["datasets", "Datasets only"]]),
    parents: choice("parents", [["", "Hidden"], ["shown", "Shown"], ["grouped", "In place of their steps"]]),
    names: choice("names", [["", "One node"], ["apart", "A node per name"]]),
  };
  const asOf = h("input", { type: "datetime-local", max: "9999-12-31T23:59", onchange: chooseTime });
  let pause;

  // Each digit of a year is a change, so a time is taken once the typing rests.
  function chooseTime() {
    clearTimeout(pause);
    pause = setTimeout(() => {
      if (asOf.isConnected && !asOf.validity.badInput) change({ asOf: asOf.value && `${asOf.value}:00Z` });
    }, TYPING_PAUSE_MS);
  }

  function show(place) {
    for (const [name, control] of Object.entries(choices)) {
      // A link may hold a value that the list does not offer.
      if (![...control.options].some(({ value }) => value === place[name])) control.add(new Option(place[name]));
      control.value = place[name];
    }
    choices.view.disabled = Boolean(place.column);
    choices.parents.disabled = Boolean(place.column) || place.view !== "jobs";
    const minute = place.asOf.slice(0, 16);
    if (asOf.value !== minute) asOf.value = minute;
  }

  const element = h(
    "div",
    { class: "row" },
    field("Direction", choices.direction),
    field("Depth", choices.depth),
    field("Show", choices.view),
    field("Parent jobs", choices.parents),
    field("Same data", choices.names),
    field("As of (UTC)", asOf),
  );
  return { element, show };
}

export function canvasButtons(drawing) {
  async function save() {
    const picture = await drawing.picture();
    if (!picture) return;
    const href = URL.createObjectURL(picture);
    h("a", { href, download: "lineage.png" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  return h(
    "div",
    { class: "graph-buttons row" },
    h("button", { "aria-label": "Zoom out", onclick: () => drawing.zoomBy(0.7) }, "−"),
    h("button", { "aria-label": "Zoom in", onclick: () => drawing.zoomBy(1 / 0.7) }, "+"),
    h("button", { onclick: () => drawing.fit() }, "Fit"),
    h("button", { onclick: save }, "Save as PNG"),
  );
}
