// Choose a correction, try it in a dry run, and replay.

import { actionButton } from "../../lib/actions.js";
import { send } from "../../lib/api.js";
import { empty, fill, h } from "../../lib/dom.js";
import { syntaxError } from "../../lib/exact-json.js";
import { trials } from "../../lib/trial.js";
import { panel } from "../../lib/widgets.js";
import { follow } from "./progress.js";

/** `fields` go into every request to `path`. The first of `modes` is shown at first, unless another has a draft. */
export function workbench({ path, fields, modes, label, aside, mayStart = () => true, onReplayed, signal }) {
  const idle = () => empty("Nothing tried yet", "A dry run shows what would happen, and changes nothing.");
  // A dry run or a refusal is about the text that was sent. A replay has happened, whatever is typed afterwards.
  const tried = h("div", { class: "stack slot" }, idle());
  const replayed = h("div", { class: "stack slot" });
  const outcome = h("div", { class: "stack", "aria-live": "polite" }, tried, replayed);
  const editing = h("div", { class: "stack" });
  const trial = trials(editing, () => fill(tried, !replayed.hasChildNodes() && idle()));
  const tabs = modes.map((each) => h("button", { onclick: () => each === mode || choose(each) }, each.label));
  let mode;

  function choose(chosen) {
    mode = chosen;
    trial.changed();
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", modes[index] === chosen));
    fill(editing, h("p", { class: "muted" }, chosen.help), chosen.editor, chosen.draftLine);
  }

  async function dryRun() {
    const current = AbortSignal.any([signal, trial.begin()]);
    fill(tried);
    try {
      const replay = await send("POST", path, requestBody({ ...fields, dryRun: true }, mode));
      if (!current.aborted) await follow(tried, replay, current);
    } catch (error) {
      if (!current.aborted) throw error;
    }
  }

  async function replay() {
    const [used, text] = [mode, mode.editor?.value];
    const body = requestBody({ ...fields, dryRun: false }, used);
    if (!(await mayStart())) return;
    trial.begin();
    fill(tried);
    const ended = await follow(replayed, await send("POST", path, body), signal);
    if (signal.aborted) return;
    if (ended.processed > 0 && ended.processed === ended.matched && used.editor?.value === text) used.forget?.();
    await onReplayed();
  }

  choose(modes.find((each) => each.hasDraft) ?? modes[0]);
  const buttons = h(
    "div",
    { class: "row" },
    actionButton("Dry run", null, tried, dryRun),
    actionButton(label, { class: "primary" }, tried, replay),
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
