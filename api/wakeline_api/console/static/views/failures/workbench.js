// Choose a correction, try it in a dry run, and replay.

import { actionButton } from "../../lib/actions.js";
import { send } from "../../lib/api.js";
import { empty, fill, h } from "../../lib/dom.js";
import { syntaxError } from "../../lib/exact-json.js";
import { panel } from "../../lib/widgets.js";
import { problemsOf } from "../events/payload.js";
import { follow } from "./progress.js";

const editor = (label, value, props) => h("textarea", { "aria-label": label, spellcheck: "false", value, ...props });

export const asItIs = () => ({
  label: "As it is",
  help: "Runs the same bytes under today's code and settings. This helps after an upgrade or a change of settings.",
});

export const byPayload = (text) => ({
  label: "Edit payload",
  help: "The result becomes a new event, and the original is kept. Numbers keep their digits.",
  key: "payload",
  editor: editor("Payload", text, { class: "editor tall" }),
});

export const byPatch = (example) => ({
  label: "Patch",
  help: "A JSON Patch (RFC 6902). Each result becomes a new event, and the original is kept.",
  key: "patch",
  editor: editor("Patch", suggestedPatch(example), { class: "editor", rows: 7 }),
});

/** The value is left to fill in. Until then the patch is not JSON, so it cannot be replayed by accident. */
function suggestedPatch(event) {
  const path = problemsOf(event)[0]?.path || "/job/namespace";
  // At an array index, `add` would insert instead of overwrite.
  const op = /\/\d+$/.test(path) ? "replace" : "add";
  return `[\n  {"op": "${op}", "path": ${JSON.stringify(path)}, "value": VALUE}\n]`;
}

/** `fields` go into every request to `path`. The first of `modes` is the one shown at first. */
export function workbench({ path, fields, modes, label, aside, mayStart = () => true, onReplayed, signal }) {
  const idle = () => empty("Nothing tried yet", "A dry run shows what would happen, and changes nothing.");
  const outcome = h("div", { class: "stack", "aria-live": "polite" }, idle());
  const editing = h("div", { class: "stack" });
  const tabs = modes.map((each) => h("button", { onclick: () => choose(each) }, each.label));
  let mode;
  let following = new AbortController();

  function choose(chosen) {
    mode = chosen;
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", modes[index] === chosen));
    fill(editing, h("p", { class: "muted" }, chosen.help), chosen.editor);
  }

  async function start(dryRun) {
    const body = requestBody({ ...fields, dryRun }, mode);
    if (!dryRun && !(await mayStart())) return;
    const replay = await send("POST", path, body);
    following.abort();
    following = new AbortController();
    await follow(outcome, replay, AbortSignal.any([signal, following.signal]));
    if (!dryRun && !signal.aborted) await onReplayed();
  }

  choose(modes[0]);
  const buttons = h(
    "div",
    { class: "row" },
    actionButton("Dry run", null, outcome, () => start(true)),
    actionButton(label, { class: "primary" }, outcome, () => start(false)),
  );
  return h(
    "div",
    { class: "with-aside" },
    panel(["Correction", h("div", { class: "row" }, tabs)], h("div", { class: "stack" }, editing, buttons)),
    h("div", { class: "stack" }, aside, panel("Outcome", outcome)),
  );
}

/** The editor's text is spliced in, never parsed and written again, so that its numbers stay exact. */
function requestBody(fields, { key, editor: input }) {
  const body = JSON.stringify(fields);
  if (!key) return body;
  const fault = syntaxError(input.value);
  if (fault) {
    const hasBlank = /"value": VALUE/.test(input.value);
    throw new Error(hasBlank ? 'Replace VALUE with the right value, such as "text".' : `The ${key} is not JSON. ${fault}`);
  }
  return `${body.slice(0, -1)},"${key}":${input.value}}`;
}
