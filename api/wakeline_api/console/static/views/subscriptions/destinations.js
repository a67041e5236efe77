// The destinations of a form. What it has no control for, such as a timeout, is kept as it was.

import { actionButton } from "../../lib/actions.js";
import { fill, h, notice } from "../../lib/dom.js";
import { markFields } from "../../lib/field-errors.js";
import { trials } from "../../lib/trial.js";
import { field, select } from "../../lib/widgets.js";
import { tryDestinations } from "./status.js";

const TYPES = ["Webhook", "Slack", ["MsTeams", "Microsoft Teams"], ["GChat", "Google Chat"]];

// With an id of its own, a new destination cannot take over the backlog of one that was removed.
function blank() {
  const digits = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const id = digits.replace(/(.{8})(.{4}).(.{3}).(.{3})(.{12})/, "$1-$2-4$3-8$4-$5");
  return { id, category: "External", type: "Webhook", enabled: true, config: {} };
}

export function destinationsEditor(saved) {
  const editors = [];
  const list = h("div", { class: "stack destinations" });
  const addButton = h("button", { type: "button", onclick: () => add(blank()).controlOf("config.endpoint").focus() }, "Add destination");

  function add(destination) {
    const editor = destinationEditor(destination, saved?.id, () => {
      editors.splice(editors.indexOf(editor), 1);
      editor.element.remove();
      addButton.focus();
    });
    editors.push(editor);
    list.append(editor.element);
    return editor;
  }

  for (const destination of saved?.destinations ?? [blank()]) add(destination);
  return {
    element: [list, h("div", null, addButton)],
    values: () => editors.map((editor) => editor.value()),
    controlOf: (path) => editors[path.split(".")[1]]?.controlOf(path),
  };
}

function destinationEditor(original, subscriptionId, onRemove) {
  const { config } = original;
  const type = select({}, TYPES);
  type.value = original.type;
  const endpoint = h("input", { type: "url", required: true, value: config.endpoint, placeholder: "https://hooks.example.com/lineage" });
  const secret = h("input", { type: "password", autocomplete: "new-password", value: (config.authType ?? config).secretKey });
  const enabled = h("input", { type: "checkbox", checked: original.enabled });
  const [headers, queryParams] = [pairsEditor(config.headers), pairsEditor(config.queryParams)];
  const tried = h("div", { class: "slot" });
  const controls = { endpoint, secretKey: secret, authType: secret, headers: headers.box, queryParams: queryParams.box };
  const controlOf = (path) => controls[path.match(/config\.(\w+)/)?.[1]];

  function value() {
    const secretKey = secret.value || undefined;
    const signing = config.authType ? { authType: secretKey ? { type: "bearer", secretKey } : { type: "none" }, secretKey: undefined } : { secretKey };
    const edited = { endpoint: endpoint.value, ...signing, headers: headers.value(), queryParams: queryParams.value() };
    return { ...original, type: type.value, enabled: enabled.checked, config: { ...config, ...edited } };
  }

  async function test() {
    if (!endpoint.reportValidity()) return;
    const outdated = begin();
    markFields(element, null);
    fill(tried, notice("info", "Sending a test message…"));
    try {
      const notices = await tryDestinations([value()], subscriptionId);
      if (!outdated.aborted) fill(tried, notices);
    } catch (error) {
      if (outdated.aborted) return;
      markFields(element, error, controlOf);
      throw error;
    }
  }

  const element = h(
    "div",
    { class: "stack destination", role: "group", "aria-label": "Destination" },
    h("div", { class: "pair" }, field("Endpoint", endpoint), field("Type", type)),
    field("Signing secret (optional)", secret),
    h(
      "details",
      { open: Boolean(config.headers || config.queryParams) },
      h("summary", null, "Headers and query parameters"),
      h("div", { class: "stack" }, field("Headers", headers.box), field("Query parameters", queryParams.box)),
    ),
    h(
      "div",
      { class: "row" },
      actionButton("Send a test", {}, tried, test),
      h("label", { class: "choice" }, enabled, "Enabled"),
      h("button", { type: "button", class: "quiet remove", onclick: onRemove }, "Remove destination"),
    ),
    tried,
  );
  const { begin } = trials(element, () => fill(tried));
  return { element, value, controlOf };
}

function pairsEditor(pairs) {
  const text = Object.entries(pairs ?? {}).map(([name, value]) => `${name}: ${value}`).join("\n");
  const box = h("textarea", { rows: 2, value: text, placeholder: "Name: value, one a line", spellcheck: "false" });
  const split = (line) => line.match(/([^:]*):?(.*)/).slice(1).map((part) => part.trim());
  const value = () => (box.value === text ? pairs : Object.fromEntries(box.value.split("\n").filter((line) => line.trim()).map(split)));
  return { box, value };
}
