// A list under its filters, which keeps itself fresh.

import { empty, errorState, fill, h, loading } from "../../lib/dom.js";
import { keepFresh, keepingPlace } from "../../lib/refreshing.js";
import { currentRoute, href, navigate } from "../../lib/router.js";
import { addressWith } from "../pages/frame.js";

/**
 * `load(params, signal)` fetches what `draw(answer, params)` shows. A change of a filter redraws only the list, so the
 * focus stays in the form. Resolves when the list is first shown.
 */
export async function showFilteredList(root, { fields, load, draw, signal }) {
  const results = h("div", { class: "stack" });
  const clear = h("a", { class: "button quiet", href: href(currentRoute().view) }, "Clear");
  const form = h("form", { class: "list-filters", "aria-label": "Filters", onchange: apply, onsubmit: (event) => event.preventDefault() }, fields, clear);
  let showing = new AbortController();

  function apply({ target }) {
    navigate(addressWith({ [target.name]: target.value.trim(), offset: null }), { render: false });
    show();
  }

  async function show() {
    showing.abort();
    showing = new AbortController();
    const [{ params }, wanted] = [currentRoute(), AbortSignal.any([signal, showing.signal])];
    const [banner, content] = [h("div", { class: "slot" }), h("div", { class: "stack" }, loading())];
    let drawn;

    async function refresh() {
      const answer = await load(params, wanted).finally(() => drawn ?? fill(content));
      // Drawing the same again would drop the user's selection.
      const text = JSON.stringify(answer);
      if (text !== drawn) keepingPlace(content, () => fill(content, draw(answer, params)));
      drawn = text;
    }

    clear.hidden = [...params.keys()].every((name) => name === "offset");
    fill(results, banner, content);
    try {
      await keepFresh(refresh, { banner, content, signal: wanted });
    } catch (error) {
      if (!wanted.aborted) fill(results, errorState(error, show));
    }
  }

  root.append(form, results);
  await show();
}

export const pastTheEnd = () => empty("This page is past the end", h("a", { href: addressWith({ offset: null }) }, "Go to the first page"));
export const noLineage = () => empty("No lineage yet", "Point a producer at wakeline, or try ", h("code", null, "wakeline up --sample"), ".");

/** Those of the address's parameters that have a value. */
export const picked = (params, ...names) => Object.fromEntries(names.filter((name) => params.get(name)).map((name) => [name, params.get(name)]));
