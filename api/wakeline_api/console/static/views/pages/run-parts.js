// A run in a line, and a list of runs that filters and pages.

import { get } from "../../lib/api.js";
import { fill, h, notice } from "../../lib/dom.js";
import { assetLink, jobOf, runLink, runMark } from "../../lib/links.js";
import { pager } from "../../lib/pager.js";
import { currentRoute, navigate } from "../../lib/router.js";
import { field, panel, select, table, time } from "../../lib/widgets.js";
import { addressWith, aside, duration, loaded } from "./frame.js";

const PAGE_SIZE = 20;
const DAY_MS = 86_400_000;
const STATES = [["", "Any"], "COMPLETE", "FAIL", "ABORT", "RUNNING", "UNKNOWN"];

export const hasSucceeded = (run) => run?.state === "COMPLETE" && !run.failedChildren;
export const hasFailed = (run) => ["FAIL", "ABORT"].includes(run?.state) || run?.failedChildren > 0;

export function runLine(run, asOf, { namesJob = true } = {}) {
  const when = run.endedAt ?? run.startedAt;
  const link = runLink(run, asOf, when ? time(when) : undefined);
  return h("span", { class: "row" }, runMark(run), link, namesJob && assetLink(jobOf(run), asOf, { brief: true }));
}

export const errorOf = (run) => run?.error?.message && fill(notice("bad"), h("div", { class: "error-text", tabindex: 0 }, run.error.message));

/** `among` is the filter of `/runs` that chooses the list. The user's filters and the page are in the address. */
export function runsPanel(title, among, none, { asOf, params, signal }) {
  const columns = [
    ["Run", (run) => runLink(run, asOf), "tight"],
    among.parentRunId && ["Job", (run) => assetLink(jobOf(run), asOf, { brief: true })],
    ["State", runMark],
    ["Start (UTC)", (run) => time(run.startedAt)],
    ["End (UTC)", (run) => time(run.endedAt)],
    ["Duration", (run) => duration(run.durationMs), "num"],
  ].filter(Boolean);

  async function load() {
    const { view, parts, params: now } = currentRoute();
    const [state, from, through, offset] = ["state", "from", "through", "offset"].map((name) => now.get(name));
    const query = { ...among, state, from: from && startOfDay(from, 0), to: through && startOfDay(through, 1), offset, limit: PAGE_SIZE, asOf };
    const page = await get("runs", query, { signal });
    const isFiltered = Boolean(state || from || through);
    filters.hidden &&= !page.total && !isFiltered;
    const remark = state?.toUpperCase() === "FAIL" && aside("A run that reported COMPLETE is not listed here, even if a run below it failed.");
    if (!page.total) return [aside(isFiltered ? "No run matches these filters." : none), remark];
    if (!page.runs.length) return aside("This page is past the last run. ", h("a", { href: addressWith({ offset: null }) }, "Go to the first"));
    const pages = pager(page, [view, ...parts], now);
    pages.addEventListener("click", turnPage);
    return [remark, table(columns, page.runs), pages];
  }

  // Only the list is drawn again, so the page keeps its place.
  function show(address) {
    navigate(address, { render: false });
    list.reload();
  }

  function turnPage(click) {
    const link = click.target.closest("a");
    if (!link || click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    show(link.getAttribute("href"));
  }

  const onchange = ({ target }) => show(addressWith({ [target.name]: target.value, offset: null }));
  const day = (name) => h("input", { type: "date", name, max: "9998-12-31", value: params.get(name) ?? "", onchange });
  const filters = h("div", { class: "row", hidden: !["state", "from", "through"].some((name) => params.has(name)) }, [
    field("State", select({ name: "state", value: params.get("state")?.toUpperCase() ?? "", onchange }, STATES)),
    field("First day (UTC)", day("from")),
    field("Last day (UTC)", day("through")),
  ]);
  const list = loaded(load, signal);
  return panel(title, h("div", { class: "stack parts" }, filters, list));
}

function startOfDay(day, daysLater) {
  const start = Date.parse(`${day}T00:00:00Z`);
  if (Number.isNaN(start)) throw new Error(`"${day}" is not a day. Write it as 2026-03-01.`);
  return new Date(start + daysLater * DAY_MS).toISOString();
}
