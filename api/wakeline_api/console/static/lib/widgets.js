// Small parts that several views show.

import { h } from "./dom.js";

const TONES = new Map(
  Object.entries({
    ok: ["processed", "complete", "active", "done"],
    bad: ["failed", "fail"],
    warn: ["pending", "abort", "queued", "cancelling", "cancelled"],
    info: ["running"],
  }).flatMap(([tone, words]) => words.map((word) => [word, tone])),
);

export const number = (value) => value.toLocaleString("en-US");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const absent = () => h("span", { class: "muted" }, "–");

export function badge(text, tone = TONES.get(text.toLowerCase()) ?? "") {
  return h("span", { class: `badge ${tone}` }, text);
}

/** In UTC, like the API and its filters. Takes ISO 8601 or milliseconds. */
export function time(value) {
  if (!value) return absent();
  const iso = typeof value === "number" ? new Date(value).toISOString() : value;
  return h("time", { datetime: iso, title: iso }, iso.slice(0, 19).replace("T", " "));
}

export function pageHead(title, subtitle, ...actions) {
  return h(
    "header",
    { class: "page-head" },
    h("div", null, h("h1", null, title), subtitle && h("p", { class: "muted" }, subtitle)),
    h("div", { class: "row" }, actions),
  );
}

/** `title` is a text, or a list of a text and what stands opposite it. */
export function panel(title, ...children) {
  const [text, ...aside] = [title].flat();
  const head = h("header", { class: "panel-head" }, h("h2", null, text), aside);
  return h("section", { class: "panel", "aria-label": text }, head, children);
}

export function field(label, control) {
  return h("label", { class: "field" }, h("span", null, label), control);
}

/** An option is a value, or a pair of a value and its label. */
export function select(props, options) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", props, pairs.map(([value, label]) => h("option", { value: String(value) }, label)));
}

/** A column is `[heading, row => content, class]`. On a phone, a row of over three columns is shown as a list. */
export function table(columns, rows) {
  const headings = columns.map(([heading, , kind]) => h("th", { scope: "col", class: kind }, heading));
  const cells = (row) =>
    columns.map(([heading, cell, kind]) =>
      h("td", { class: kind, "data-label": typeof heading === "string" ? heading : heading?.textContent }, cell(row) ?? absent()),
    );
  const body = h("tbody", null, rows.map((row) => h("tr", null, cells(row))));
  return h("div", { class: "table-wrap" }, h("table", { class: columns.length > 3 && "wide" }, h("thead", null, h("tr", null, headings)), body));
}

/** Pairs of a label and a value; those with no value are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h("dl", { class: "facts" }, known.map(([label, value]) => [h("dt", null, label), h("dd", null, value)]));
}
