// Creates a subscription, or edits one.

import { actionButton } from "../../lib/actions.js";
import { get, may, send } from "../../lib/api.js";
import { empty, fill, h, notice } from "../../lib/dom.js";
import { dropDraft, readDraft, saveDraft } from "../../lib/drafts.js";
import { markFields } from "../../lib/field-errors.js";
import { href, navigate } from "../../lib/router.js";
import { field, pageHead, panel, select } from "../../lib/widgets.js";
import { destinationsEditor } from "./destinations.js";
import { preview } from "./preview.js";
import { ruleEditor } from "./rules.js";
import { patch, RESOURCE_NAMES, SUBSCRIPTIONS } from "./status.js";

const LONGEST_NAME = 256;
const WATCHED = ["failedRun", "failedTest", "late", "schemaChange", "dropped"];

/** `id` is of the subscription to edit, and `watch` of the asset that a new one is about. */
export async function renderForm(root, { id, watch }, signal) {
  if (!may("admin")) return fill(root, empty("This needs an admin token", `Sign in with one to ${id ? "edit" : "create"} a subscription.`));
  const [kinds, saved, asset] = await Promise.all([
    ruleKinds(signal),
    id && get(`${SUBSCRIPTIONS}/${encodeURIComponent(id)}`, {}, { signal }),
    watch && get(`assets/${encodeURIComponent(watch)}`, {}, { signal }),
  ]);
  const draftName = `subscription.${id ?? watch ?? "new"}`;
  const draft = readDraft(draftName);
  const start = draft ?? startingPoint(saved, asset);
  const name = h("input", { required: true, maxlength: LONGEST_NAME, placeholder: "table-changes", value: start.name, readonly: Boolean(saved) });
  const resource = select({ oninput: () => rules.offer(resource.value) }, Object.entries(RESOURCE_NAMES));
  resource.value = start.resource;
  const rules = ruleEditor(kinds, start.input, signal);
  rules.offer(resource.value);
  const destinations = destinationsEditor(saved);
  const refused = h("div", { class: "slot" });
  const back = href(saved ? ["subscriptions", saved.id] : "subscriptions");

  function selection() {
    const input = rules.input();
    const observes = (input.actions.length || saved?.alertType === "Observability") && ["table", "pipeline"].includes(resource.value);
    return { alertType: observes ? "Observability" : "Notification", resources: [resource.value], input };
  }

  async function write() {
    const { resources, ...fields } = { ...selection(), destinations: destinations.values() };
    if (!saved) return send("POST", SUBSCRIPTIONS, { name: name.value, resources, ...fields });
    const { version } = await get(`${SUBSCRIPTIONS}/${saved.id}`);
    if (version !== saved.version) throw new Error("Someone changed this subscription after you opened it. Reload the page to see their destinations.");
    return patch(saved, { ...fields, "filteringRules/resources": resources });
  }

  async function save() {
    markFields(form, null);
    fill(refused);
    try {
      const { id: savedId } = await write();
      dropDraft(draftName);
      if (!signal.aborted) navigate(href(["subscriptions", savedId]));
    } catch (error) {
      markFields(form, error.status === 409 ? { problems: [{ path: "name", message: error.message }] } : error, controlOf);
      throw error;
    }
  }

  function controlOf(path) {
    if (path.startsWith("input.")) return rules.controlOf(path);
    return path.startsWith("destinations.") ? destinations.controlOf(path) : { name, resources: resource }[path];
  }

  function discard() {
    dropDraft(draftName);
    navigate(location.hash);
  }

  // Destinations stay out of the draft, since even an endpoint can be a secret.
  const keepDraft = () => saveDraft(draftName, { name: name.value, resource: resource.value, input: rules.input() });
  name.addEventListener("input", (event) => {
    event.stopPropagation(); // a name changes no preview
    keepDraft();
  });
  const what = h("div", { class: "stack", oninput: keepDraft }, h("div", { class: "pair" }, field("Name", name), field("About", resource)), rules.element);
  const saveButton = actionButton(saved ? "Save changes" : "Create subscription", { type: "submit", class: "primary" }, refused, () => form.reportValidity() && save());
  const form = h(
    "form",
    { class: "stack subscription-form", onsubmit: (event) => event.preventDefault() },
    pageHead(...heading(saved, asset)),
    draft && notice("info", "Your unsaved filters are back. Changes to destinations are not kept. ", h("button", { type: "button", onclick: discard }, "Discard them")),
    panel("What to send", what),
    panel("What it would have sent", preview(what, selection, rules, signal)),
    panel(
      "Where to send it",
      h(
        "div",
        { class: "stack" },
        saved && h("p", { class: "muted small" }, "Asterisks stand for a stored secret, which stays. If you change an endpoint or a type, give its secrets again."),
        destinations.element,
      ),
    ),
    refused,
    h("div", { class: "row" }, saveButton, h("a", { class: "button quiet", href: back, onclick: () => dropDraft(draftName) }, "Cancel")),
  );
  fill(root, form);
}

async function ruleKinds(signal) {
  const { data } = await get(`${SUBSCRIPTIONS}/observability/resources`, {}, { signal });
  return [...data.flatMap(({ name, supportedActions }) => supportedActions.map((kind) => ({ ...kind, resource: name }))), ...data[0].supportedFilters];
}

function startingPoint(saved, asset) {
  if (saved) return { name: saved.name, resource: saved.filteringRules.resources[0], input: saved.input };
  if (!asset) return { name: "", resource: "all", input: { filters: [], actions: [] } };
  const filters = [
    { name: "filterByUpstreamOf", arguments: [{ input: [asset.id] }] },
    { name: "filterByChangeKind", arguments: [{ input: WATCHED }] },
  ];
  const name = `watch ${asset.name}`.replace(/:{2,}|[\p{Cc}\p{Zl}\p{Zp}]/gu, " ").slice(0, LONGEST_NAME).toWellFormed();
  return { name, resource: "all", input: { filters, actions: [] } };
}

function heading(saved, asset) {
  if (saved) return [`Edit ${saved.name}`, "Changed filters also apply to what is waiting to be sent."];
  if (asset) return [`Watch ${asset.name}`, `Hear when this ${asset.type}, or anything upstream of it, goes wrong. Only a destination is missing.`];
  return ["New subscription", "It starts with the next change, and sends those that pass every filter."];
}
