// One job: how its runs went, what it reads and writes, and what changed.

import { h } from "../lib/dom.js";
import { healthMark } from "../lib/links.js";
import { plot } from "../lib/plot.js";
import { badge, counted, facts, number } from "../lib/widgets.js";
import { aboutPanel, assetList, neighboursPanel, renderAsset } from "./pages/asset-page.js";
import { causesPanel } from "./pages/causes.js";
import { sincePanel } from "./pages/changes.js";
import { aside, caveatsOf, codeBlock, duration, loadedPanel } from "./pages/frame.js";
import { historyPanel } from "./pages/history.js";
import { errorOf, hasSucceeded, runLine, runsPanel } from "./pages/run-parts.js";

const READS = { title: "Reads", side: "before", type: "dataset", none: "The current lineage has no input." };
const WRITES = { title: "Writes", side: "after", type: "dataset", none: "The current lineage has no output." };
const SERIES = [
  { label: "Completed", colour: "--accent" },
  { label: "Failed or aborted", colour: "--bad" },
];
const SECONDS = [0.001, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400, 864_000, 8_640_000, 864_000_000];

export function render(root, route) {
  return renderAsset(root, route, "job", (page) => [
    sincePanel(page, ["Upstream", "Downstream"]),
    h(
      "div",
      { class: "record-columns" },
      h(
        "div",
        { class: "stack" },
        loadedPanel("Health", () => healthOf(page), page.signal),
        causesPanel(page),
        runsPanel("Runs", { asset: page.today.id }, "No run was reported.", page),
        loadedPanel("SQL", () => sqlOf(page), page.signal),
        historyPanel(page),
      ),
      h(
        "div",
        { class: "stack" },
        aboutPanel(page),
        neighboursPanel(READS, page),
        neighboursPanel(WRITES, page),
        loadedPanel("Related jobs", () => relatedTo(page), page.signal),
      ),
    ),
  ]);
}

async function healthOf({ health, asOf, signal }) {
  const answer = await health();
  const { state, latestRun, runs, failed, recent } = answer;
  const { medianMs, p95Ms, trend } = answer.duration;
  const points = recent
    .filter(({ durationMs }) => durationMs !== null)
    .map((run) => ({ at: run.at, value: run.durationMs, series: hasSucceeded(run) ? 0 : 1 }));
  const untimed = runs - points.length;
  return [
    facts([
      ["State", healthMark(state)],
      ["Latest run", latestRun ? runLine(latestRun, asOf, { namesJob: false }) : aside("None reported")],
      ["Failures", runs > 0 && `${number(failed)} of its last ${counted(runs, "run")}`],
      ["Duration", medianMs !== null && `Median ${duration(medianMs)}, 95th percentile ${duration(p95Ms)}`],
      ["Trend", runs > 0 && badge(trend, trend === "slower" ? "warn" : "")],
    ]),
    latestRun?.state !== "COMPLETE" && errorOf(latestRun),
    caveatsOf(answer),
    points.length > 1 && [
      plot(points, { title: "Duration", series: SERIES, format: duration, steps: SECONDS.map((each) => each * 1000), signal }),
      untimed > 0 && aside(`The plot leaves out ${counted(untimed, "run")} with no start or no end.`),
    ],
  ];
}

async function sqlOf({ snapshot }) {
  const { sql } = await snapshot();
  return sql ? codeBlock(sql, "The job's SQL") : aside("None reported.");
}

async function relatedTo({ snapshot, asOf }) {
  const { before, after, steps } = await snapshot();
  const jobs = ({ assets }, wanted) => assets.filter(({ relation }) => relation === wanted);
  const lists = [["Part of", jobs(before, "parent")], ["Runs after", jobs(before, "precedes")], ["Runs before", jobs(after, "precedes")], ["Steps", steps]];
  const shown = lists.filter(([, assets]) => assets.length);
  if (!shown.length) return aside("The current lineage has none.");
  return shown.map(([title, assets]) => h("div", null, h("h3", { class: "muted" }, title), assetList(assets, asOf, "jobs")));
}
