// How ingest is doing, and what needs attention.

import { get } from "../lib/api.js";
import { empty, fill, h, loading, notice } from "../lib/dom.js";
import { assetLink, jobOf, runLink } from "../lib/links.js";
import { keepFresh, keepingPlace } from "../lib/refreshing.js";
import { href, navigate } from "../lib/router.js";
import { counted, number, pageHead, panel, select, table, time } from "../lib/widgets.js";
import { causeLink } from "./failures/causes.js";
import { hourlyChart, legend } from "./overview/chart.js";
import { setAsidePanel } from "./overview/set-aside.js";

const PERIODS = [
  ["24", "Last 24 hours"],
  ["72", "Last 3 days"],
  ["168", "Last 7 days"],
  ["720", "Last 30 days"],
];
const BEHIND_SECONDS = 60;
const FAILED_RUNS = "Recently failed runs";

export async function render(root, { params, signal }) {
  const hours = params.get("hours") || "72";
  const periods = PERIODS.some(([value]) => value === hours) ? PERIODS : [...PERIODS, [hours, `Last ${hours} hours`]];
  const choose = (event) => navigate(href("overview", { hours: event.target.value }));
  const period = select({ id: "period", "aria-label": "Period", value: hours, onchange: choose }, periods);
  const updated = h("span");
  const trouble = h("div", { class: "slot" });
  const content = h("div", { class: "stack" }, loading());
  const outcome = h("div", { class: "slot" });
  const runs = h("div", { class: "failed-runs" }, panel(FAILED_RUNS, loading()));
  let isReadingRuns = false;

  // Runs wait for the fold, and the rest must show just when that is behind.
  async function refreshRuns() {
    if (isReadingRuns) return;
    isReadingRuns = true;
    const unread = (error) => panel(FAILED_RUNS, empty("This could not be loaded", error.message));
    const shown = await get("runs", { state: "FAIL", limit: 5 }, { signal }).then(failedRuns, unread);
    keepingPlace(runs, () => fill(runs, shown));
    isReadingRuns = false;
  }

  async function refresh() {
    refreshRuns();
    const [stats, failures] = await Promise.all([
      get("stats", { hours }, { signal }),
      get("failures", { limit: 5 }, { signal }),
    ]);
    fill(updated, "As of ", time(stats.time), ". All times are UTC.");
    fill(outcome);
    keepingPlace(content, () => draw(stats, failures));
  }

  function draw(stats, failures) {
    fill(
      content,
      warnings(stats),
      tiles(stats),
      stats.setAside.total > 0 && setAsidePanel(stats.setAside, outcome, refresh),
      panel(["Events per hour", legend(stats.hourly)], activity(stats)),
      h("div", { class: "columns" }, topCauses(failures), runs),
      stats.lag.partitions.length > 0 && partitions(stats.lag.partitions),
    );
  }

  fill(root, pageHead("Overview", updated, period), trouble, outcome, content);
  await keepFresh(refresh, { banner: trouble, content, signal });
}

function warnings({ workers, lostOffsets, maintenance, setAside, outboxAgeSeconds }) {
  const command = (text) => h("code", null, text);
  return [
    workers.length === 0 && notice("bad", "No worker is running, so events wait. Start one: ", command("wakeline worker")),
    setAside.total > 0 &&
      notice("bad", `Lineage lacks the work of ${counted(setAside.total, "job")}, which is set aside. Mend the cause, then retry.`),
    outboxAgeSeconds >= BEHIND_SECONDS &&
      notice("warn", `The graph is ${counted(outboxAgeSeconds, "second")} behind, and lineage waits for it. See `, command("wakeline status")),
    lostOffsets.total > 0 &&
      notice("warn", `Kafka removed ${counted(lostOffsets.total, "offset")} unread. See `, command("wakeline status")),
    maintenance.rebuilding && notice("info", "Lineage is being rebuilt. The earlier graph is served until that ends."),
  ];
}

function tiles({ totals, unresolvedFailures, lag, workers, rates, outboxEntries, outboxAgeSeconds }) {
  const tile = (label, value, note, { link, tone = "" } = {}) =>
    h(
      link ? "a" : "div",
      { class: `panel tile ${tone}`, href: link },
      h("span", { class: "muted" }, label),
      h("strong", null, value),
      h("span", { class: "muted small" }, note),
    );
  const recent = rates.find((rate) => rate.seconds === 300);
  const hasKafka = lag.partitions.length > 0 || workers.length === 0 || workers.some((worker) => worker.readsKafka);
  const noLag = hasKafka ? ["Unknown", "Not measured lately"] : ["–", "No worker reads Kafka"];
  const lagShown = lag.total === null ? noLag : [number(lag.total), `Across ${counted(lag.partitions.length, "partition")}`];
  return h(
    "div",
    { class: "tiles" },
    tile("Processed events", number(totals.processed), `${number(recent.processed)} in the last 5 minutes`, {
      link: href("events", { status: "processed" }),
    }),
    tile("Unresolved failures", number(unresolvedFailures), `${number(totals.failed)} failed in all`, {
      link: href("failures"),
      tone: unresolvedFailures ? "bad" : "",
    }),
    tile("Pending events", number(totals.pending), "Posted, awaiting a worker", {
      link: href("events", { status: "pending" }),
    }),
    tile("Kafka lag", ...lagShown),
    tile("Graph behind", `${number(outboxAgeSeconds)} s`, `${number(outboxEntries)} to fold`, {
      tone: outboxAgeSeconds >= BEHIND_SECONDS ? "warn" : "",
    }),
    tile("Workers", number(workers.length), "Seen in the last 15 seconds", { tone: workers.length ? "" : "bad" }),
  );
}

function activity({ hourly, totals }) {
  if (hourly.some((hour) => hour.processed || hour.failed || hour.pending)) return hourlyChart(hourly);
  if (totals.processed || totals.failed || totals.pending) {
    return empty("No events in this period", "Choose a longer one, or ", h("a", { href: href("events") }, "see all events"), ".");
  }
  return empty("No events yet", "Point a producer at this API, or send a file with ", h("code", null, "wakeline send FILE"), ".");
}

function topCauses({ failures }) {
  const columns = [
    ["Cause", causeLink],
    ["Code", (cause) => cause.errorCode, "tight mono muted"],
    ["Events", (cause) => number(cause.count), "num"],
  ];
  return panel(
    ["Top failure causes", h("a", { href: href("failures") }, "All failures")],
    failures.length ? table(columns, failures) : empty("No unresolved failures", "Events that cannot be processed show up here."),
  );
}

function failedRuns({ runs }) {
  const columns = [
    ["Job", (run) => assetLink(jobOf(run), "", { brief: true })],
    ["Ended", (run) => time(run.endedAt), "tight muted"],
    ["Run", (run) => runLink(run), "tight"],
  ];
  return panel(
    FAILED_RUNS,
    runs.length ? table(columns, runs) : empty("No failed runs", "Runs that end with FAIL show up here."),
  );
}

function partitions(rows) {
  const columns = [
    ["Topic", (row) => row.topic],
    ["Partition", (row) => row.partition, "num"],
    ["Committed", (row) => (row.committedOffset === null ? null : number(row.committedOffset)), "num"],
    ["End", (row) => number(row.endOffset), "num"],
    ["Lag", (row) => (row.lag === null ? `unknown, was ${number(row.lastKnownLag)}` : number(row.lag)), "num"],
    ["Measured", (row) => time(row.measuredAt), "num muted"],
  ];
  return panel("Lag by partition", table(columns, rows));
}
