import { get } from "../../lib/api.js";
import { empty, errorState, fill, h, loading, notice } from "../../lib/dom.js";
import { pager } from "../../lib/pager.js";
import { href, navigate } from "../../lib/router.js";
import { badge, counted, pageHead, table, time } from "../../lib/widgets.js";
import { filterForm, isFiltered } from "./filters.js";

export async function renderList(root, params, signal) {
  const results = h("section", { class: "panel", "aria-label": "Events" }, loading());
  fill(root, pageHead("Events", "Every message received, by event time in UTC."), filterForm(params), results);
  try {
    const page = await get("events", params, { signal });
    fill(results, page.events.length ? [eventTable(page.events), pager(page, "events", params)] : nothing(page, params));
  } catch (error) {
    const retry = () => navigate(location.hash);
    fill(results, error.status === 400 ? notice("bad", error.message, " Correct the filter above.") : errorState(error, retry));
  }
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

export function statusBadges({ status, resolved, dismissed, warnings = [] }) {
  return h(
    "span",
    { class: "badges" },
    badge(status),
    resolved && badge(dismissed ? "dismissed" : "resolved"),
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
  const short = runId.length > 9 ? `…${runId.slice(-8)}` : runId;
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
