// Finds an asset while its name is typed: a combobox.

import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { number } from "../../lib/widgets.js";
import { assetLine } from "./asset-line.js";

const TYPING_PAUSE_MS = 150;
const FETCHED = 50;

export function searchBox(onChoose, signal) {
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
    placeholder: "Search tables, files, topics and jobs",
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
    asking = new AbortController();
    const [q, wanted] = [input.value.trim(), AbortSignal.any([signal, asking.signal])];
    try {
      const { assets, total } = await get("assets", { q, limit: FETCHED }, { signal: wanted });
      const more = total > FETCHED && `${FETCHED} of ${number(total)} matches. Type more to narrow them.`;
      // The shorter a name that holds the text, the closer the match.
      assets.sort((one, other) => one.name.length - other.name.length);
      open(assets, total ? more : "No name holds this text. Try a shorter part of it.");
    } catch (error) {
      if (!wanted.aborted) open([], error.message);
    }
  }

  function open(assets, text) {
    found = assets;
    const option = (asset, index) =>
      h("div", { id: `asset-option-${index}`, role: "option", onclick: () => choose(asset) }, assetLine(asset));
    fill(options, assets.map(option));
    fill(remark, text);
    popup.hidden = false;
    input.setAttribute("aria-expanded", "true");
    if (assets.length) activate(0);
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

  function choose(asset) {
    input.value = "";
    close();
    onChoose(asset);
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) activate(active + step);
    else if (event.key === "Enter" && found.length) choose(found[active]);
    else if (event.key === "Escape" && !popup.hidden) close();
    else return;
    event.preventDefault();
  }

  return h("div", { class: "asset-search" }, input, popup);
}
