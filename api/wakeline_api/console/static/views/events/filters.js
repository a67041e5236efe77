// The form for the list's filters. Its fields are named as the API's parameters are.

import { h } from "../../lib/dom.js";
import { href, navigate } from "../../lib/router.js";
import { field, select } from "../../lib/widgets.js";

const ANY = ["", "Any"];
const YES_OR_NO = [ANY, ["false", "No"], ["true", "Yes"]];
const ERROR_CODES = [
  "INVALID_EVENT",
  "NOT_JSON",
  "NOT_AN_EVENT",
  "TOO_LARGE",
  "TOO_DEEP",
  "FORBIDDEN_NAMESPACE",
  "INTERNAL",
];

// A name, a label, and the choices or a placeholder.
const USUAL = [
  ["status", "Status", [ANY, "processed", "failed", "pending"]],
  ["eventType", "Event type", [ANY, "START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"]],
  ["jobNamespace", "Job namespace", "Exact namespace"],
  ["jobName", "Job name", "Exact name"],
  ["from", "From (UTC)", "YYYY-MM-DD"],
  ["to", "Before (UTC)", "YYYY-MM-DDThh:mm"],
];
const MORE = [
  ["runId", "Run id", "Whole, or last 8"],
  ["producer", "Producer"],
  ["asset", "Asset id"],
  ["errorCode", "Error code", [ANY, ...ERROR_CODES]],
  ["errorPath", "Error path", "/inputs/*/name"],
  ["hasProducer", "Has a producer", YES_OR_NO],
  ["hasErrorPath", "Failed at a path", YES_OR_NO],
  ["resolved", "Resolved", YES_OR_NO],
  ["order", "Order", [["", "Newest first"], ["asc", "Oldest first"]]],
  ["limit", "Per page", [["", "50"], "10", "200", "1000"]],
];

export const isFiltered = (params) => [...USUAL, ...MORE].some(([name]) => params.get(name));

export function filterForm(params) {
  const fields = (list) => h("div", { class: "filter-grid" }, list.map((each) => filterField(each, params)));
  const more = h("div", { hidden: !MORE.some(([name]) => params.get(name)) }, fields(MORE));

  function toggle(event) {
    more.hidden = !more.hidden;
    event.target.setAttribute("aria-expanded", !more.hidden);
  }

  function apply(event) {
    event.preventDefault();
    navigate(href("events", Object.fromEntries(new FormData(event.target))));
  }

  return h(
    "form",
    { class: "panel stack filters", role: "search", onsubmit: apply },
    fields(USUAL),
    more,
    h(
      "div",
      { class: "row" },
      h("button", { class: "primary", id: "apply-filters" }, "Apply"),
      h("button", { type: "button", "aria-expanded": String(!more.hidden), onclick: toggle }, "More filters"),
      isFiltered(params) && h("a", { class: "button quiet", href: href("events") }, "Clear"),
    ),
  );
}

function filterField([name, label, choices], params) {
  const props = { name, id: `filter-${name}`, value: params.get(name) ?? "" };
  if (!Array.isArray(choices)) return field(label, h("input", { ...props, placeholder: choices, spellcheck: "false" }));
  // A link may hold a value that is not among the choices, and the form must not drop it.
  const isOffered = choices.some((choice) => [choice].flat()[0] === props.value);
  return field(label, select(props, isOffered ? choices : [...choices, props.value]));
}
