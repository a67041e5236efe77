// What a form's filters would have sent.

import { send } from "../../lib/api.js";
import { fill, h, loading, notice } from "../../lib/dom.js";
import { trials } from "../../lib/trial.js";
import { counted, number } from "../../lib/widgets.js";
import { SUBSCRIPTIONS } from "./status.js";
import { changesTable, warningNotices } from "./words.js";

const TYPING_PAUSE_MS = 400;

/** Follows the controls in `inputs`. `selection` gives their alert type, resources and input. */
export function preview(inputs, selection, rules, signal) {
  const element = h("div", { class: "stack", "aria-live": "polite" });
  let pause;
  const { begin, changed } = trials(inputs, () => {
    clearTimeout(pause);
    const unfinished = rules.unfinished();
    fill(element, unfinished ? notice("info", `Choose a value for ${unfinished}.`) : loading());
    if (!unfinished) pause = setTimeout(ask, TYPING_PAUSE_MS);
  });

  async function ask() {
    if (signal.aborted) return;
    const outdated = begin();
    const content = await send("POST", `${SUBSCRIPTIONS}/preview`, selection()).then(result, (error) => [
      notice("bad", `No preview. ${error.message}`),
      h("div", null, h("button", { type: "button", onclick: changed }, "Try again")),
    ]);
    if (!outdated.aborted) fill(element, content);
  }

  function result({ matched, examined, hasOlder, data, warnings }) {
    const among = `${hasOlder ? "the latest" : "the"} ${counted(examined, "change")}${hasOlder ? "" : " in the log"}`;
    const summary = examined ? `${matched ? number(matched) : "None"} of ${among} would have been sent.` : "The log holds no changes to try this on.";
    const remarks = [
      matched > data.length && `These are the newest ${data.length}.`,
      selection().input.filters.some(({ name }) => name === "filterByUpstreamOf") && "Upstream is judged by today's lineage.",
      "Runs that ended long before they were reported are not in the log.",
    ];
    return [
      warningNotices(warnings, rules.titleOf),
      h("p", null, h("strong", null, summary), " ", h("span", { class: "muted" }, remarks.filter(Boolean).join(" "))),
      data.length > 0 && changesTable(data),
    ];
  }

  changed();
  return element;
}
