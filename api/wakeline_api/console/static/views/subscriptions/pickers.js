// Controls for the values of one filter. Each gives `{ element, values() }`, and fires `input` when they change.

import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { typeMark } from "../../lib/links.js";
import { CHOICES, labelOf } from "./words.js";

const TYPING_PAUSE_MS = 150;
const MOST_OFFERED = 8;

const ASSETS = { hint: "Search datasets and jobs", find: findAssets };
const SEARCHES = { fqnList: ASSETS, entityIdList: ASSETS, ownerNameList: { hint: "Search owners", find: findOwners } };

export function picker(title, argument, chosen, context) {
  return CHOICES[argument] ? checkboxes(title, argument, chosen) : searchPicker(title, argument, chosen, context);
}

function checkboxes(title, argument, chosen) {
  // A value that was saved through the API stays, in whatever spelling.
  const boxes = [...new Set([...Object.keys(CHOICES[argument]), ...chosen])].map((value) =>
    h("input", { type: "checkbox", value, checked: chosen.includes(value) }),
  );
  const labels = boxes.map((box) => h("label", { class: "choice" }, box, labelOf(argument, box.value)));
  return {
    element: h("div", { class: "row choices", role: "group", "aria-label": title }, labels),
    values: () => boxes.filter((box) => box.checked).map((box) => box.value),
  };
}

function searchPicker(title, argument, initial, { showValue, signal }) {
  const { hint = "Type a value and press Enter", find } = SEARCHES[argument] ?? {};
  const chosen = new Set(initial);
  let [pause, asking] = [undefined, new AbortController()];
  const chips = h("div", { class: "row slot" });
  const offers = h("div", { class: "offers slot", role: "group", "aria-label": "Matches" });
  const input = h("input", { type: "search", placeholder: hint, "aria-label": title, autocomplete: "off", spellcheck: "false", oninput });
  const element = h("div", { class: "stack picker", onkeydown }, chips, input, offers);
  const typed = () => input.value.trim();

  function oninput() {
    clearTimeout(pause);
    asking.abort();
    fill(offers);
    if (find && typed()) pause = setTimeout(search, TYPING_PAUSE_MS);
  }

  async function search() {
    asking = new AbortController();
    const wanted = AbortSignal.any([signal, asking.signal]);
    const remark = (text) => h("p", { class: "muted small", role: "status" }, text);
    try {
      const { found, hasMore, caveats } = await find(typed(), wanted);
      fill(
        offers,
        found.map(([value, label]) => h("button", { type: "button", class: "quiet", onclick: () => add(value) }, label)),
        hasMore ? remark("There may be more. Type more to narrow them.") : !found.length && remark("Nothing known matches this."),
        caveats.map(({ message }) => remark(message)),
      );
    } catch (error) {
      if (!wanted.aborted) fill(offers, remark(`The search failed. ${error.message}`));
    }
  }

  function add(value) {
    chosen.add(value);
    input.value = "";
    changed();
  }

  function changed() {
    draw();
    input.focus();
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function draw() {
    const remove = (value) => h("button", { type: "button", class: "quiet", "aria-label": "Remove this value", onclick: () => chosen.delete(value) && changed() }, "×");
    fill(chips, [...chosen].map((value) => h("span", { class: "picked" }, showValue(argument, value), remove(value))));
  }

  function onkeydown(event) {
    const stops = [input, ...offers.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key !== "Enter" || event.target !== input) return;
    else if (typed()) add(typed());
    event.preventDefault();
  }

  draw();
  // Text that is still in the box counts: dropping it would save another filter than the one on the screen.
  return { element, values: () => [...new Set([...chosen, typed()])].filter(Boolean) };
}

async function findAssets(q, signal) {
  const { results, total, caveats } = await get("search", { q, limit: MOST_OFFERED }, { signal });
  const label = ({ asset, matched, text }) => {
    const reason = ["name", "namespace"].includes(matched) ? "" : ` · ${matched} ${text}`;
    return h("span", { class: "asset-link" }, typeMark(asset.type), h("span", null, asset.name, h("small", { class: "muted" }, asset.namespace + reason)));
  };
  return { found: results.map((each) => [each.asset.id, label(each)]), hasMore: total > results.length, caveats };
}

async function findOwners(q, signal) {
  const { results, total } = await get("search", { q, limit: 100 }, { signal });
  const names = new Set(results.flatMap(({ asset }) => asset.owners.map(({ name }) => name)));
  const fitting = [...names].filter((name) => name.toLowerCase().includes(q.toLowerCase()));
  const hasMore = total > results.length || fitting.length > MOST_OFFERED;
  return { found: fitting.slice(0, MOST_OFFERED).map((name) => [name, name]), hasMore, caveats: [] };
}
