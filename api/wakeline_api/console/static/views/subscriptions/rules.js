// The filters of a subscription, from those that the API offers.

import { fill, h } from "../../lib/dom.js";
import { select } from "../../lib/widgets.js";
import { picker } from "./pickers.js";
import { valueLabels } from "./words.js";

const FIRST = ["filterByUpstreamOf", "filterByChangeKind"];
const SECOND_NAME = "filterByOwner"; // of filterByOwnerName

/** `kinds` are all filters and actions; an action has the `resource` that it needs. */
export function ruleEditor(kinds, initial, signal) {
  const rows = new Set();
  const context = { showValue: valueLabels(signal), signal };
  const list = h("div", { class: "stack slot" });
  const offered = h("select", { "aria-label": "Filter to add", oninput: (event) => event.stopPropagation() });
  const addButton = h("button", { type: "button", onclick: addChosen }, "Add filter");
  const changed = () => list.dispatchEvent(new Event("input", { bubbles: true }));

  function addChosen() {
    const { element } = add({ name: offered.value });
    (element.querySelector("input") ?? element.querySelector("select")).focus();
    changed();
  }

  function add(rule) {
    const kind = kinds.find(({ name }) => name === rule.name);
    const effect = select({ "aria-label": `Effect of ${kind.displayName}` }, [["include", "Include"], ["exclude", "Exclude"]]);
    effect.value = rule.effect ?? "include";
    const values = kind.arguments.length > 0 && picker(kind.displayName, kind.arguments[0], rule.arguments?.[0]?.input ?? [], context);
    const remove = () => {
      rows.delete(row);
      element.remove();
      addButton.focus();
      changed();
    };
    const element = h(
      "div",
      { class: "rule" },
      h("div", null, h("strong", null, kind.displayName), h("p", { class: "muted small" }, kind.description)),
      effect,
      h("button", { type: "button", class: "quiet", onclick: remove }, "Remove"),
      values && values.element,
    );
    const row = { element, kind, effect, values };
    rows.add(row);
    list.append(element);
    return row;
  }

  /** A rule that the resource does not take stays, and the API says why: dropping it would widen the subscription. */
  function offer(resource) {
    const fitting = kinds.filter((kind) => (kind.resource ?? resource) === resource && kind.name !== SECOND_NAME);
    fitting.sort((one, other) => FIRST.includes(other.name) - FIRST.includes(one.name));
    fill(offered, fitting.map(({ name, displayName }) => h("option", { value: name }, displayName)));
  }

  const inGroup = (group) => [...rows].filter(({ kind }) => (kind.resource ? "actions" : "filters") === group);
  const ruleOf = ({ kind, effect, values }) => ({
    name: kind.name,
    effect: effect.value,
    arguments: kind.arguments.map((name) => ({ name, input: values.values() })),
  });

  function rowAt(path) {
    const [, group, index] = path.split(".");
    return inGroup(group)[index];
  }

  for (const rule of [...initial.filters, ...initial.actions]) add(rule);
  return {
    element: [list, h("div", { class: "row" }, offered, addButton)],
    offer,
    input: () => ({ filters: inGroup("filters").map(ruleOf), actions: inGroup("actions").map(ruleOf) }),
    unfinished: () => [...rows].find(({ values }) => values && !values.values().length)?.kind.displayName,
    titleOf: (path) => rowAt(path)?.kind.displayName ?? path,
    controlOf: (path) => rowAt(path)?.values.element ?? rowAt(path)?.effect,
  };
}
