// What the pages of a dataset, a job, a run and an impact share.

import { asOfControl, asOfNotice } from "../../lib/as-of.js";
import { errorState, fill, h, loading, notice } from "../../lib/dom.js";
import { typeMark } from "../../lib/links.js";
import { currentRoute, href, navigate } from "../../lib/router.js";
import { number, panel } from "../../lib/widgets.js";

const FIRST_SHOWN = 12;
const MORE_SHOWN = 200;

export const aside = (...words) => h("p", { class: "muted" }, words);
export const linkButton = (label, address) => h("a", { class: "button", href: address }, label);
export const textIn = (value) => (typeof value === "string" ? value : "");
export const tagText = ({ key, value }) => (value ? `${key}=${value}` : key);
export const ownerNames = ({ owners }) => owners.map(({ name }) => name).join(", ");
export const caveatsOf = ({ caveats }) => caveats.length > 0 && notice("warn", h("div", { class: "caveats" }, caveats.map(({ message }) => h("p", null, message))));
export const codeBlock = (text, label) => h("pre", { class: "code-block", tabindex: 0, role: "group", "aria-label": label }, text);

/** This page's address, with some parameters changed. */
export function addressWith(changes) {
  const { view, parts, params } = currentRoute();
  return href([view, ...parts], { ...Object.fromEntries(params), ...changes });
}

/** The title, the page's links and the choice of time. */
export function head({ type, title, marks, about, links }, asOf) {
  const choose = (chosen) => navigate(addressWith({ asOf: chosen, offset: null }));
  document.title = `${title} · wakeline`;
  return [
    h(
      "header",
      { class: "page-head record-head" },
      h("div", null, h("h1", null, type && typeMark(type), title), h("div", { class: "row muted" }, marks, h("span", null, about))),
      h("div", { class: "row" }, links, asOfControl(asOf, choose)),
    ),
    asOfNotice(asOf, choose),
  ];
}

/** An element that shows what `load` gives, or why it could not. `reload` shows the newest call's outcome. */
export function loaded(load, signal) {
  const body = h("div", { class: "stack parts" }, loading());
  let calls = 0;
  async function reload() {
    const call = ++calls;
    body.setAttribute("aria-busy", "true");
    const content = await load().catch((error) => errorState(error, reload));
    if (signal.aborted || call !== calls) return;
    const focusedId = body.contains(document.activeElement) && document.activeElement.id;
    fill(body, content).setAttribute("aria-busy", "false");
    if (focusedId) document.getElementById(focusedId)?.focus();
  }
  reload();
  return Object.assign(body, { reload });
}

/** A panel that loads by itself, so that one slow or failed answer leaves the others readable. */
export const loadedPanel = (title, load, signal) => panel(title, loaded(load, signal));

/** `draw` shows some items. A long list starts with its first ones, and gets a filter on `textOf`. */
export function longList(items, { draw, textOf, noun, first = FIRST_SHOWN }) {
  if (items.length <= first) return draw(items);
  let most = first;
  const filter = h("input", { type: "search", "aria-label": `Filter ${noun}`, placeholder: `Filter ${noun}`, oninput: show });
  const [body, count] = [h("div"), h("span", { class: "muted", role: "status" })];
  const more = h("button", { onclick: showMore }, "Show more");

  function show() {
    const wanted = filter.value.trim().toLowerCase();
    const found = items.filter((item) => textOf(item).toLowerCase().includes(wanted));
    fill(body, found.length > 0 && draw(found.slice(0, most)));
    fill(count, `${number(Math.min(most, found.length))} of ${number(found.length)}`, wanted && " that match");
    more.hidden = found.length <= most;
  }

  function showMore() {
    most += MORE_SHOWN;
    show();
    if (more.hidden) filter.focus({ preventScroll: true });
  }

  show();
  return h("div", { class: "stack parts" }, filter, body, h("div", { class: "row apart" }, count, more));
}

export function duration(ms) {
  if (ms === null) return null;
  if (ms < 1000) return ms ? `${ms} ms` : "0";
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))} s`;
  const seconds = Math.round(ms / 1000);
  const parts = [[seconds / 86_400, "d"], [(seconds / 3600) % 24, "h"], [(seconds / 60) % 60, "min"], [seconds % 60, "s"]];
  const largest = parts.findIndex(([amount]) => amount >= 1);
  return parts.slice(largest, largest + 2).filter(([amount]) => amount >= 1).map(([amount, unit]) => `${Math.floor(amount)} ${unit}`).join(" ");
}
