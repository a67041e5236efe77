// Finds an asset by its name, a column, a tag or an owner while that is typed: a combobox.

import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { typeMark } from "../../lib/links.js";
import { href, navigate } from "../../lib/router.js";
import { number } from "../../lib/widgets.js";

const TYPING_PAUSE_MS = 150;
const FETCHED = 8;
// A UUID, or its end as the lists of runs and events show it.
const RUN_ID = /^(…|\.\.\.|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{4})?[\da-f]{8}$/i;

/** Nothing where the name or the namespace, which are shown anyway, is what matched. */
export const whyMatched = ({ matched, text }) => !["name", "namespace"].includes(matched) && `${matched} ${text}`;

function resultLine(result) {
  const { type, name, namespace } = result.asset;
  const about = [whyMatched(result), namespace].filter(Boolean).join(" · ");
  const word = h("small", { class: `type-word ${type}`, "aria-hidden": "true" }, type);
  return h("span", { class: "search-result" }, typeMark(type), h("span", null, name, h("small", { class: "muted" }, about)), word);
}

export function searchBox(onChoose, signal, value = "") {
  let [found, active, pause, asking] = [[], 0, undefined, new AbortController()];
  const options = h("div", { id: "asset-options", role: "listbox", "aria-label": "Matches" });
  const remark = h("p", { class: "muted small slot", role: "status" });
  // Pressing the list must not take the focus, whose loss closes it.
  const keepFocus = (event) => event.preventDefault();
  const popup = h("div", { class: "search-popup", tabindex: -1, hidden: true, onmousedown: keepFocus }, options, remark);
  const input = h("input", {
    id: "asset-search",
    type: "search",
    role: "combobox",
    value,
    placeholder: "Search datasets, jobs, columns, tags, owners",
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": "Search assets",
    "aria-controls": options.id,
    "aria-expanded": "false",
    oninput() {
      close();
      if (input.value.trim()) pause = setTimeout(search, TYPING_PAUSE_MS);
    },
    onblur: close,
    onkeydown,
  });

  async function search() {
    close();
    asking = new AbortController();
    const [q, wanted] = [input.value.trim(), AbortSignal.any([signal, asking.signal])];
    try {
      const { results, total, totalIsLowerBound, caveats } = await get("search", { q, limit: FETCHED }, { signal: wanted });
      const offers = results.map((result) => ({ content: resultLine(result), choose: () => onChoose(result.asset) }));
      const all = h("span", { class: "all-matches" }, totalIsLowerBound ? "List all matches" : `List all ${number(total)} matches`);
      if (total > results.length) offers.push({ content: all, choose: () => navigate(href("catalog", { q })) });
      if (RUN_ID.test(q)) offers.push({ content: h("span", { class: "all-matches" }, `Events of the run ${q}`), choose: () => navigate(href("events", { runId: q })) });
      const notes = caveats.filter(({ kind }) => kind !== "truncated").map(({ message }) => message);
      open(offers, [...(offers.length ? [] : ["Nothing matches this text. Try a shorter part of it."]), ...notes].join(" ") || null);
    } catch (error) {
      if (!wanted.aborted) open([], error.message);
    }
  }

  function open(offers, text) {
    found = offers;
    const option = (offer, index) => h("div", { id: `asset-option-${index}`, role: "option", onclick: () => choose(offer) }, offer.content);
    fill(options, offers.map(option));
    fill(remark, text);
    popup.hidden = false;
    input.setAttribute("aria-expanded", "true");
    if (offers.length) activate(0);
  }

  function close() {
    clearTimeout(pause);
    asking.abort();
    found = [];
    popup.hidden = true;
    input.setAttribute("aria-expanded", "false");
    input.removeAttribute("aria-activedescendant");
  }

  function activate(index) {
    active = (index + found.length) % found.length;
    [...options.children].forEach((option, at) => option.setAttribute("aria-selected", at === active));
    input.setAttribute("aria-activedescendant", options.children[active].id);
    options.children[active].scrollIntoView({ block: "nearest" });
  }

  function choose(offer) {
    input.value = "";
    close();
    offer.choose();
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) activate(active + step);
    else if (event.key === "Enter" && found.length) choose(found[active]);
    else if (event.key === "Enter" && input.value.trim()) search();
    else if (event.key === "Escape" && !popup.hidden) close();
    else return;
    event.preventDefault();
  }

  return h("div", { class: "asset-search" }, input, popup);
}
