// A payload as a tree that folds. The way to each error and warning starts out open.

import { fill, h } from "../../lib/dom.js";
import { Digits } from "../../lib/exact-json.js";
import { counted, number } from "../../lib/widgets.js";

const ENTRIES_AT_ONCE = 200;
const CHARACTERS_AT_ONCE = 2000;

/** An event's errors and warnings, as `{path, message, tone}`. */
export function problemsOf({ error, warnings = [] }) {
  return [
    ...(error?.validationErrors ?? []).map((problem) => ({ ...problem, tone: "bad" })),
    ...warnings.map((problem) => ({ ...problem, tone: "warn" })),
  ];
}

export function payloadTree(payload, problems, { unfolded = false } = {}) {
  const marks = problems.map((problem) => ({ ...problem, steps: stepsOf(problem.path) }));
  return h("div", { class: "tree mono" }, node(null, payload, marks, 0, unfolded));
}

function stepsOf(pointer) {
  return pointer.split("/").slice(1).map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

const isContainer = (value) => typeof value === "object" && value !== null && !(value instanceof Digits);

/** `marks` are the problems at this value or below it. An undefined value is a key that the event lacks. */
function node(key, value, marks, depth, unfolded) {
  const below = isContainer(value) ? marks.filter(({ steps }) => steps.length > depth) : [];
  const here = marks.filter((mark) => !below.includes(mark));
  const tone = here.some((mark) => mark.tone === "bad") ? "bad" : "warn";
  const line = (tag, content) =>
    h(
      tag,
      { class: here.length ? `line marked ${tone}` : "line", "data-path": here[0]?.path },
      key !== null && h("span", { class: "key" }, `${key}: `),
      content,
      here.map((mark) => h("span", { class: "mark" }, mark.steps.length > depth && `${mark.path} `, mark.message)),
    );
  if (!isContainer(value)) return line("div", scalar(value));

  const size = Object.keys(value).length;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  if (!size && !below.length) return line("div", h("span", { class: "muted" }, open, close));
  const children = h("div", { class: "children" });
  const summary = `${open} ${counted(size, Array.isArray(value) ? "item" : "key")} ${close}`;
  const isOpen = unfolded || depth === 0 || below.length > 0;
  // Drawn when first opened, so that a huge facet costs nothing while it is folded.
  const draw = () => children.hasChildNodes() || fill(children, entries(value, below, depth, unfolded));
  if (isOpen) draw();
  return h("details", { open: isOpen, ontoggle: draw }, line("summary", h("span", { class: "muted" }, summary)), children);
}

function entries(value, marks, depth, unfolded) {
  const marked = new Set(marks.map(({ steps }) => steps[depth]));
  const keys = [...new Set([...Object.keys(value), ...marked])];
  const child = (key) => {
    const own = marks.filter(({ steps }) => steps[depth] === key);
    return node(key, Object.hasOwn(value, key) ? value[key] : undefined, own, depth + 1, unfolded);
  };
  const rest = keys.slice(ENTRIES_AT_ONCE);
  const [later, urgent] = [rest.filter((key) => !marked.has(key)), rest.filter((key) => marked.has(key))];
  return [keys.slice(0, ENTRIES_AT_ONCE).map(child), moreEntries(later, child), urgent.map(child)];
}

function moreEntries(keys, child) {
  const next = () => [keys.slice(0, ENTRIES_AT_ONCE).map(child), moreEntries(keys.slice(ENTRIES_AT_ONCE), child)];
  return keys.length > 0 && onRequest(`Show more (${number(keys.length)} left)`, next);
}

function onRequest(label, content) {
  const place = h("span", { tabindex: -1 });
  return fill(place, h("button", { class: "quiet", onclick: () => fill(place, content()).focus() }, label));
}

function scalar(value) {
  if (value === undefined) return h("em", { class: "muted" }, "missing");
  if (typeof value !== "string") return h("span", { class: "literal" }, value instanceof Digits ? value.text : String(value));
  const rest = value.slice(CHARACTERS_AT_ONCE);
  const more = rest && onRequest(`Show ${counted(rest.length, "more character")}`, () => rest);
  return h("span", { class: "string" }, `"${value.slice(0, CHARACTERS_AT_ONCE)}`, more, '"');
}
