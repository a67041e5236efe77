import { empty, errorState, fill, h, loading, notice } from "../../lib/dom.js";
import { markFields } from "../../lib/field-errors.js";
import { pager } from "../../lib/pager.js";
import { href } from "../../lib/router.js";
import { badge, counted, pageHead, table, time } from "../../lib/widgets.js";
import { filterForm, isFiltered } from "./filters.js";
import { findEvents, RUN_ID_SHOWN } from "./finding.js";

export async function renderList(root, params, signal) {
  const results = h("section", { class: "panel", "aria-label": "Events" }, loading());
  const form = filterForm(params);

  async function load() {
    try {
      const { page, runIdEnd } = await findEvents(params, signal);
      if (!page.events.length) return fill(results, nothing(page, params));
      const note = runIdEnd && h("p", { class: "muted found-by" }, "Of every run whose id ends in ", h("code", null, runIdEnd), ".");
      fill(results, note, eventTable(page.events), pager(page, "events", params));
    } catch (error) {
      markFields(form, error);
      fill(results, error.status === 400 ? notice("bad", error.message, "\nCorrect the filter above.") : errorState(error, load));
    }
  }

  fill(root, pageHead("Events", "Every message received, by event time in UTC."), form, results);
  await load();
}

export function eventTable(events) {
  const columns = [
    ["Event time", (event) => h("a", { href: href(["events", event.id]) }, time(event.eventTime ?? event.createdAt)), "tight"],
    ["Status", statusBadges, "tight"],
    ["Type", ({ eventType }) => (eventType === "FAIL" ? h("b", { class: "failing" }, eventType) : eventType), "tight mono"],
    ["Job", job],
    ["Namespace", (event) => event.jobNamespace, "muted namespace"],
    ["Run", run, "tight mono"],
  ];
  return table(columns, events);
}

export function statusBadges({ status, resolved, resolvedBy, dismissed, warnings = [] }) {
  return h(
    "span",
    { class: "badges" },
    badge(status),
    resolved && badge(dismissed ? "dismissed" : resolvedBy ? "resolved" : "superseded"),
    warnings.length > 0 && badge(counted(warnings.length, "warning"), "warn"),
  );
}

function job({ jobName, error }) {
  if (!jobName && !error) return null;
  return [jobName && h("div", { class: "clamped" }, jobName), error && h("div", { class: "clamped small muted" }, error.message)];
}

function run({ runId }) {
  if (!runId) return null;
  // The end, because time-ordered UUIDs all start alike.
  const characters = [...runId];
  const short = characters.length > RUN_ID_SHOWN + 1 ? `…${characters.slice(-RUN_ID_SHOWN).join("")}` : runId;
  return h("a", { href: href("events", { runId }), title: runId }, short);
}

function nothing({ total }, params) {
  if (total) {
    const first = href("events", { ...Object.fromEntries(params), offset: null });
    return empty("This page is past the end", h("a", { href: first }, "Go to the first page"));
  }
  if (isFiltered(params)) return empty("No event matches", "Names must match exactly. Loosen or clear the filters.");
  return empty("No events yet", "Point a producer at this API, or send a file with ", h("code", null, "wakeline send FILE"), ".");
}
