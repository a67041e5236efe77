// The filters of a new subscription, from those that the API offers.

import { fill, h } from "../../lib/dom.js";
import { select } from "../../lib/widgets.js";

export function ruleEditor() {
  const rows = new Map();
  let kinds = [];
  const list = h("div", { class: "stack slot" });
  const picker = h("select", { "aria-label": "Filter to add" });
  const addButton = h("button", { type: "button", onclick: add }, "Add filter");

  function add() {
    const kind = kinds.find(({ name }) => name === picker.value);
    const effect = select({ "aria-label": `Effect of ${kind.displayName}` }, [["include", "Include"], ["exclude", "Exclude"]]);
    const values = kind.arguments.length > 0 && h("textarea", { rows: 2, required: true, "aria-label": kind.displayName, placeholder: "One value a line" });
    const remove = () => {
      drop(row);
      addButton.focus();
    };
    const row = h(
      "div",
      { class: "rule" },
      h("div", null, h("strong", null, kind.displayName), h("p", { class: "muted small" }, kind.description)),
      effect,
      h("button", { type: "button", class: "quiet", onclick: remove }, "Remove"),
      values,
    );
    rows.set(row, { kind, effect, values });
    list.append(row);
    (values || effect).focus();
  }

  function drop(row) {
    rows.delete(row);
    row.remove();
  }

  /** `actions` are those of the chosen resource; a rule that it does not take goes. */
  function offer(filters, actions) {
    kinds = [...actions.map((kind) => ({ ...kind, isAction: true })), ...filters];
    fill(picker, kinds.map(({ name, displayName }) => h("option", { value: name }, displayName)));
    for (const [row, { kind }] of rows) if (!kinds.some(({ name }) => name === kind.name)) drop(row);
  }

  function input() {
    const chosen = { filters: [], actions: [] };
    for (const { kind, effect, values } of rows.values()) {
      const lines = () => values.value.split("\n").map((line) => line.trim()).filter(Boolean);
      const rule = { name: kind.name, effect: effect.value, arguments: kind.arguments.map((name) => ({ name, input: lines() })) };
      chosen[kind.isAction ? "actions" : "filters"].push(rule);
    }
    return chosen;
  }

  return { element: [list, h("div", { class: "row" }, picker, addButton)], offer, input };
}
