// Two versions of a query, line by line, with the changed words marked.

import "../../vendor/diff/diff.min.js";
import { h } from "../../lib/dom.js";
import { counted } from "../../lib/widgets.js";

const { diffLines, diffWordsWithSpace } = globalThis.Diff;
const CONTEXT_LINES = 3;
// Past this a comparison gives up, and both versions are shown whole.
const LIMIT = { maxEditLength: 1000 };

export function sqlDiff(before, after) {
  const [older, newer] = [before, after].map((text) => text && `${text.trimEnd()}\n`);
  const parts = diffLines(older, newer, LIMIT) ?? [{ removed: true, value: older }, { added: true, value: newer }];
  const blocks = parts.map((part, index) => {
    if (!part.added && !part.removed) return unchanged(part.value);
    const [removed, added] = part.removed ? [part, parts[index + 1]] : [parts[index - 1], part];
    const words = removed?.removed && added?.added && diffWordsWithSpace(removed.value, added.value, LIMIT);
    const own = words && words.filter((word) => !word[part.added ? "removed" : "added"]);
    const content = own ? own.map((word) => (word.added || word.removed ? h("mark", null, word.value) : word.value)) : part.value;
    return h(part.added ? "ins" : "del", { class: part.added ? "ok" : "bad" }, content);
  });
  return h("div", { class: "sql-diff mono", tabindex: 0, role: "group", "aria-label": "Changes to the SQL" }, blocks);
}

function unchanged(text) {
  const lines = text.split(/(?<=\n)/);
  const block = (from, to) => h("div", null, lines.slice(from, to).join(""));
  const hidden = lines.length - 2 * CONTEXT_LINES;
  if (hidden < 2) return block();
  const summary = h("summary", { class: "muted" }, counted(hidden, "unchanged line"));
  return [block(0, CONTEXT_LINES), h("details", null, summary, block(CONTEXT_LINES, -CONTEXT_LINES)), block(-CONTEXT_LINES)];
}
