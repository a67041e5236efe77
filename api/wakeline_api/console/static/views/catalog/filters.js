// The filters of a list. They live in the address.

import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { field, select } from "../../lib/widgets.js";

const TYPING_PAUSE_MS = 150;
const MOST_OFFERED = 100;

/** A value that the address has and the options lack is shown too, so that the API's refusal can be understood and undone. */
export function choice(name, label, options, params) {
  const value = params.get(name) ?? "";
  const unlisted = value && !options.some(([known]) => known === value) ? [value] : [];
  return field(label, select({ name, value }, [["", "Any"], ...options, ...unlisted]));
}

/** Takes any text, and offers what `offer` gives for the text so far. */
function typed(name, label, offer, params) {
  const offers = h("datalist", { id: `${name}-offers` });
  let pause;
  // The field works without offers, and the list below it tells of an outage.
  const show = () => offer(input.value).then((values) => fill(offers, values.map((value) => h("option", { value }))), () => {});
  const input = h("input", {
    name,
    value: params.get(name) ?? "",
    list: offers.id,
    placeholder: "Any",
    autocomplete: "off",
    spellcheck: "false",
    onfocus: show,
    oninput() {
      clearTimeout(pause);
      pause = setTimeout(show, TYPING_PAUSE_MS);
    },
  });
  return [field(label, input), offers];
}

export function namespaceField(params, signal) {
  let all;
  const offer = async () => (all ??= (await get("namespaces", { limit: 1000 }, { signal })).namespaces.map(({ namespace }) => namespace));
  return typed("namespace", "Namespace", offer, params);
}

/** The browser matches an offer anywhere in it, so all are offered for as long as they are few. */
function labelField(name, label, params, signal) {
  const ask = (startsWith) => get(`${name}s`, { startsWith, limit: MOST_OFFERED }, { signal });
  let first;
  async function offer(text) {
    first ??= await ask("");
    return first.truncated && text ? [...new Set([...(await ask(text)).values, ...first.values])] : first.values;
  }
  return typed(name, label, offer, params);
}

export const ownerField = (params, signal) => labelField("owner", "Owner", params, signal);
export const tagField = (params, signal) => labelField("tag", "Tag", params, signal);
