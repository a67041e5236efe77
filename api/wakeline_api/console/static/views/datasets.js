// One dataset: whether it can be trusted, what it holds, and who writes and reads it.

import { h } from "../lib/dom.js";
import { graphHref, healthMark, impactHref, runLink } from "../lib/links.js";
import { plot } from "../lib/plot.js";
import { badge, counted, facts, number, table, time } from "../lib/widgets.js";
import { aboutPanel, neighboursPanel, renderAsset } from "./pages/asset-page.js";
import { causesPanel } from "./pages/causes.js";
import { sincePanel } from "./pages/changes.js";
import { aside, caveatsOf, duration, loadedPanel, longList, tagText } from "./pages/frame.js";
import { historyPanel } from "./pages/history.js";
import { errorOf, runLine } from "./pages/run-parts.js";

const WRITERS = { title: "Writers", side: "before", type: "job", none: "No job writes it in the current lineage.", othersTitle: "Also built from" };
const READERS = { title: "Readers", side: "after", type: "job", none: "No job reads it in the current lineage.", othersTitle: "Built from it" };
const FRESHNESS_TONES = { fresh: "ok", late: "warn" };
const WARNINGS = /^(warn|warning|info)$/i;

export function render(root, route) {
  return renderAsset(root, route, "dataset", (page) => [
    sincePanel(page, ["Writers", "Readers"]),
    h(
      "div",
      { class: "record-columns" },
      h(
        "div",
        { class: "stack" },
        loadedPanel("Health", () => healthOf(page), page.signal),
        causesPanel(page),
        loadedPanel("Columns", () => columnsOf(page), page.signal),
        historyPanel(page),
      ),
      h(
        "div",
        { class: "stack" },
        aboutPanel(page),
        neighboursPanel(WRITERS, page),
        neighboursPanel(READERS, page),
      ),
    ),
  ]);
}

async function healthOf({ health, asOf, signal }) {
  const answer = await health();
  const { state, lastWrite, lastAttempt, freshness, tests, rows } = answer;
  const failedTests = tests.filter(({ success }) => !success).length;
  const points = rows.map(({ at, rowCount }) => ({ at, value: rowCount }));
  return [
    facts([
      ["State", healthMark(state)],
      ["Last attempt", lastAttempt && lastAttempt.id !== lastWrite?.id && runLine(lastAttempt, asOf)],
      ["Last write", lastWrite ? runLine(lastWrite, asOf) : aside("None completed")],
      ["Freshness", freshnessOf(freshness)],
      ["Tests", tests.length ? `${number(failedTests)} of ${counted(tests.length, "test")} failed` : aside("None reported")],
      ["Rows", rows.length ? [number(rows[0].rowCount), " written at ", time(rows[0].at)] : aside("No count reported")],
    ]),
    lastAttempt?.state !== "COMPLETE" && errorOf(lastAttempt),
    caveatsOf(answer),
    rows.length > 1 && plot(points, { title: "Rows written", series: [{ label: "Rows written", colour: "--accent" }], signal }),
    tests.length > 0 && testsOf(tests, asOf),
  ];
}

function freshnessOf({ state, expectedEverySeconds: every, dueAt }) {
  const usual = every && `Written about every ${duration(roughly(every) * 1000)}. `;
  const due = dueAt && [state === "late" ? "It was due by " : "Next due by ", time(dueAt), "."];
  return h("span", { class: "row" }, badge(state, FRESHNESS_TONES[state] ?? ""), h("span", null, usual || null, due));
}

/** So that a daily table is not written "every 23 h 59 min". */
function roughly(seconds) {
  const unit = [86_400, 3600, 300, 60].find((each) => seconds >= 4 * each) ?? 1;
  return Math.round(seconds / unit) * unit;
}

function testsOf(tests, asOf) {
  const result = ({ success, severity }) =>
    success ? badge("passed", "ok") : WARNINGS.test(severity ?? "") ? badge(`failed, ${severity}`, "warn") : badge("failed", "bad");
  const columns = [
    ["Test", ({ name }) => name],
    ["Column", ({ column }) => column, "mono"],
    ["Result", result, "tight"],
    ["Time (UTC)", ({ at, run }) => (run ? runLink(run, asOf, time(at)) : time(at)), "tight"],
  ];
  return longList(tests, { draw: (some) => table(columns, some), textOf: ({ name, column }) => `${name ?? ""} ${column ?? ""}`, noun: "tests" });
}

async function columnsOf({ snapshot, today, asOf }) {
  const { columns } = await snapshot();
  if (!columns.length) return aside("No schema was reported.");
  const note = (words) => words && h("div", { class: "muted small prose" }, words);
  const nameOf = ({ name, description, under, tags }) => [
    h("div", { class: "row" }, h("code", null, name), tags.map((tag) => badge(tagText(tag), "info"))),
    note(description),
    note(under && `Reported only under the name ${under}`),
  ];
  const linksOf = ({ name }) => [
    h("a", { href: impactHref(today, asOf, name), "aria-label": `Impact of ${name}` }, "Impact"),
    " ",
    h("a", { href: graphHref(today, asOf, name), "aria-label": `Trace ${name}` }, "Trace"),
  ];
  const draw = (some) => table([["Column", nameOf], ["Type", ({ type }) => type, "mono"], ["Lineage", linksOf, "column-links"]], some);
  return longList(columns, { draw, textOf: ({ name, tags }) => [name, ...tags.map(tagText)].join(" "), noun: "columns", first: 30 });
}
