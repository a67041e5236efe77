// The ways to correct an event. What is typed is kept as a draft until a replay has used it well.

import { fill, h } from "../../lib/dom.js";
import { dropDraft, readDraft, saveDraft } from "../../lib/drafts.js";
import { problemsOf } from "../events/payload.js";

export const asItIs = () => ({
  label: "As it is",
  help: "Runs the same bytes under today's code and settings. This helps after an upgrade or a change of settings.",
});

/** `subject` names what is corrected, so that each event and each cause has its own draft. */
export const byPayload = (subject, text) => ({
  label: "Edit payload",
  help: "The result becomes a new event, and the original is kept. Numbers keep their digits.",
  ...editing(subject, "payload", text, { "aria-label": "Payload", class: "editor tall" }),
});

export const byPatch = (subject, example) => ({
  label: "Patch",
  help: "A JSON Patch (RFC 6902). Each result becomes a new event, and the original is kept.",
  ...editing(subject, "patch", suggestedPatch(example), { "aria-label": "Patch", class: "editor", rows: 7 }),
});

function editing(subject, key, initial, props) {
  const name = `${key} ${subject}`;
  const draft = readDraft(name);
  const editor = h("textarea", { spellcheck: "false", value: draft ?? initial, oninput: keep, ...props });
  const state = h("span", { class: "muted small" });
  const discarding = h("button", { class: "quiet", onclick: discard }, "Discard edit");
  const draftLine = h("div", { class: "row apart", hidden: true }, state, discarding);

  function keep() {
    if (editor.value === initial) return forget();
    const isStored = saveDraft(name, editor.value);
    fill(state, isStored ? "Your edit is kept in this browser." : "This edit is too large to keep: reloading the page loses it.");
    draftLine.hidden = false;
  }

  function forget() {
    dropDraft(name);
    draftLine.hidden = true;
  }

  function discard() {
    editor.value = initial;
    editor.focus();
    editor.dispatchEvent(new Event("input", { bubbles: true }));
  }

  if (draft !== null) keep();
  return { key, editor, draftLine, hasDraft: draft !== null, forget };
}

/** The value is left to fill in. Until then the patch is not JSON, so it cannot be replayed by accident. */
function suggestedPatch(event) {
  const path = problemsOf(event)[0]?.path || "/job/namespace";
  // At an array index, `add` would insert instead of overwrite.
  const op = /\/\d+$/.test(path) ? "replace" : "add";
  return `[\n  {"op": "${op}", "path": ${JSON.stringify(path)}, "value": VALUE}\n]`;
}
