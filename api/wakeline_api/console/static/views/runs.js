// One run: how it ended, its own SQL, the runs below it, and what it read and wrote.

import { get } from "../lib/api.js";
import { asOfIn } from "../lib/as-of.js";
import { empty, fill, h, notice } from "../lib/dom.js";
import { assetLink, jobOf, runLink, runMark } from "../lib/links.js";
import { href } from "../lib/router.js";
import { counted, facts, panel, time } from "../lib/widgets.js";
import { changeList, difference } from "./pages/changes.js";
import { aside, caveatsOf, codeBlock, duration, head, linkButton, loaded, loadedPanel, longList } from "./pages/frame.js";
import { errorOf, hasSucceeded, runLine, runsPanel } from "./pages/run-parts.js";
import { sqlDiff } from "./pages/sql-diff.js";

export async function render(root, { parts, params, signal }) {
  if (!parts.length) return fill(root, empty("Choose a run", "A job's page lists its runs. ", h("a", { href: "#/catalog" }, "Go to the catalog")));
  const [asOf, path] = [asOfIn(params), `runs/${encodeURIComponent(parts[0])}`];
  const today = await get(path, {}, { signal });
  const run = asOf ? await get(path, { asOf }, { signal }).catch(unlessMissing) : today;
  const links = linkButton("Events", href("events", { runId: today.runId, to: asOf }));
  const top = head({ title: `Run of ${today.jobName}`, marks: run && runMark(run), about: today.runId, links }, asOf);
  if (!run) return fill(root, top, empty("This run had not begun yet", "Choose a later time, or go back to now."));
  const page = { run, path, asOf, params, signal };
  fill(
    root,
    top,
    asOf ? panel("Changed since then", h("div", { class: "stack parts" }, changesOf(run, today))) : null,
    h(
      "div",
      { class: "columns" },
      h("div", { class: "stack" }, outcomePanel(page), panel("SQL", run.sql ? codeBlock(run.sql, "The run's SQL") : aside("This run reported none."))),
      h("div", { class: "stack" }, loadedPanel("Inputs", () => inputsOf(page), signal), panel("Outputs", outputsOf(page))),
    ),
    runsPanel("Child runs", { parentRunId: run.runId }, "No run names this one as its parent.", page),
  );
}

function unlessMissing(error) {
  if (error.status !== 404) throw error;
  return null;
}

const asDataset = (used) => ({ ...used, type: "dataset" });

function outcomePanel({ run, asOf, signal }) {
  async function parentOf() {
    const { runs } = await get("runs", { runId: run.parentRunId, asOf }, { signal });
    return runs.length ? runs.map((parent) => runLine(parent, asOf)) : aside(h("code", null, run.parentRunId), " sent no event.");
  }
  const content = [
    facts([
      ["Job", assetLink(jobOf(run), asOf)],
      ["State", runMark(run)],
      ["Start (UTC)", time(run.startedAt)],
      ["End (UTC)", time(run.endedAt)],
      ["Duration", duration(run.durationMs)],
      ["Parent run", run.parentRunId && loaded(parentOf, signal)],
    ]),
    errorOf(run) || (run.state === "FAIL" && notice("bad", "It failed, and reported no error message.")),
    run.failedChildren > 0 && notice("bad", `${counted(run.failedChildren, "run")} below it failed. See its child runs.`),
    run.abandoned && notice("warn", "Its parent run ended, and it never reported an end."),
    run.error?.stackTrace && h("details", null, h("summary", null, "Stack trace"), codeBlock(run.error.stackTrace, "Stack trace")),
  ];
  return panel("Outcome", h("div", { class: "stack parts" }, content));
}

function datasetList(datasets, noteOf, asOf, noun) {
  const note = (content) => content && h("div", { class: "row muted small asset-note" }, content);
  const line = (used) => h("li", null, assetLink(asDataset(used), asOf), note(used.partition && `Partition ${used.partition}`), note(noteOf(used)));
  return longList(datasets, { draw: (some) => h("ul", { class: "timeline" }, some.map(line)), textOf: ({ name }) => name, noun });
}

async function inputsOf({ run, path, asOf, signal }) {
  if (!run.inputs.length) return aside("This run reported no inputs, so what it read is not known.");
  const answer = await get(`${path}/upstream`, { depth: 1, asOf }, { signal });
  const runs = new Map(answer.runs.map((each) => [each.run.id, each.run]));
  const writers = new Map(answer.runs[0].inputs.map(({ asset, writtenBy }) => [asset.id, writtenBy]));

  function writerOf({ id }) {
    const writer = writers.get(id);
    if (!writer) return answer.truncated ? "Its writer is not known." : "No run had completed writing it.";
    return ["Written by", runs.has(writer) ? runLine(runs.get(writer), asOf) : runLink({ id: writer }, asOf, "this run")];
  }

  // That more runs lie further upstream is no doubt about this list.
  const caveats = answer.caveats.filter(({ kind }) => kind !== "truncated");
  return [
    answer.truncated && notice("warn", "There are too many inputs to find the writer of each."),
    caveatsOf({ caveats }),
    datasetList(run.inputs, writerOf, asOf, "inputs"),
  ];
}

function outputsOf({ run, asOf }) {
  if (!run.outputs.length) return aside("This run reported no outputs.");
  function rowsOf({ outputFacets }) {
    const count = outputFacets?.outputStatistics?.rowCount;
    return Number.isInteger(count) && count >= 0 ? counted(count, "row") : null;
  }
  const doubt = !hasSucceeded(run) && aside("It names these, but has not completed in full, so it may not have written them.");
  return h("div", { class: "stack parts" }, doubt, datasetList(run.outputs, rowsOf, asOf, "outputs"));
}

function changesOf(then, now) {
  const datasets = (side) => changeList(difference(then[side].map(asDataset), now[side].map(asDataset)), "", `changed ${side}`);
  const hasNewState = ["state", "failedChildren", "abandoned"].some((part) => then[part] !== now[part]);
  const pairs = [["State now", hasNewState && runLine(now, "", { namesJob: false })], ["Inputs", datasets("inputs")], ["Outputs", datasets("outputs")]];
  const changes = [pairs.some(([, value]) => value) && facts(pairs), then.sql !== now.sql && sqlDiff(then.sql ?? "", now.sql ?? "")];
  return changes.some(Boolean) ? changes : aside("Its state, SQL, inputs and outputs are the same now.");
}
