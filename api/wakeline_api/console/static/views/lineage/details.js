// What is known about one node.

import { h, notice } from "../../lib/dom.js";
import { href } from "../../lib/router.js";
import { badge, counted, facts, time } from "../../lib/widgets.js";
import { assetLine } from "./asset-line.js";
import { iconOf, kindOfRun } from "./kinds.js";
import { otherNames } from "./names.js";
import { expandedIn } from "./place.js";
import { recordsOf } from "./records.js";

const text = (value) => (typeof value === "string" ? value : "");
const tagText = ({ key, value }) => (value ? `${key}=${value}` : key);
const aside = (words) => h("p", { class: "muted small" }, words);
const section = (title, ...children) => h("section", { "aria-label": title }, h("h3", null, title), children);

export function detailsHead(node, graph, place, { start, expand }) {
  const isStart = node.id === graph.start;
  const isExpanded = expandedIn(place).includes(node.id);
  return h(
    "header",
    null,
    h("div", { class: "row" }, badge(node.type), node.temporary && badge("temporary"), node.deleted && badge("deleted", "bad"), node.retired && badge("retired", "warn")),
    h("h2", null, node.name),
    aside(node.namespace),
    h(
      "div",
      { class: "row" },
      !isStart && h("button", { onclick: () => start(node.id) }, "Start here"),
      !place.column && h("button", { onclick: () => expand(node.id) }, isExpanded ? "Collapse" : "Expand"),
      h("a", { class: "button", href: href("events", { asset: node.id }) }, "Events"),
    ),
  );
}

export async function detailsOf(node, graph, place, actions, signal) {
  const isDataset = node.type === "dataset";
  const { asset, runs, schemas, failures } = await recordsOf(node, graph, place, signal);
  const failedTests = asset.tests.filter(({ success }) => !success).length;
  const failedChildren = node.latestRun?.failedChildren;
  const [description, sql] = [text(asset.facets.documentation?.description), text(asset.facets.sql?.query)];
  return [
    place.asOf && aside("Columns, schemas, tests and the outcomes of runs are shown as they are now."),
    failures.map(({ jobName, error }) =>
      isDataset
        ? notice("bad", `The last write by ${jobName} failed. ${error?.message ?? ""}`)
        : notice("bad", error?.message ?? "The last run failed."),
    ),
    failedChildren > 0 && notice("bad", `The last run has ${counted(failedChildren, "failed child run")}.`),
    failedTests > 0 && notice("bad", `${counted(failedTests, "test")} failed.`),
    description && h("p", null, description),
    facts([
      ["Owners", node.owners.map(({ name }) => name).join(", ") || h("span", { class: "muted" }, "None reported")],
      ["Tags", asset.tags.map(tagText).join(", ")],
      ["Last seen", time(node.lastSeen)],
    ]),
    place.column && sources(node, graph, actions),
    place.column && gaps(node, graph, actions),
    asset.tests.length > 0 && section("Tests", asset.tests.map(testLine)),
    isDataset && columns(node, asset, actions),
    !place.column && neighbours(node, graph, actions),
    aliases(node, asset, actions),
    sql && section("SQL", h("pre", null, sql)),
    schemas.length > 0 && section("Schema history", h("ol", { class: "history" }, schemas.map(schemaChange))),
    section("Runs", runs.total ? runs.runs.map((run) => runLine(run, isDataset)) : aside("None reported.")),
    runs.total > runs.runs.length && aside(`The newest ${runs.runs.length} of ${runs.isExact ? "" : "at least "}${counted(runs.total, "run")}.`),
  ];
}

function columns(node, asset, { start }) {
  const traced = node.tracedColumns ?? [];
  const undeclared = traced.filter((name) => !asset.columns.some((column) => column.name === name));
  const all = [...asset.columns, ...undeclared.map((name) => ({ name }))];
  const line = ({ name, type, description, tags = [] }) =>
    h(
      "button",
      {
        class: "side-line",
        title: description,
        "aria-label": `Trace ${name}`,
        "aria-pressed": String(traced.includes(name)),
        onclick: () => start(node.id, name),
      },
      h("code", null, name),
      h("small", { class: "muted" }, [...tags.map(tagText), type].filter(Boolean).join(" · ")),
    );
  return section("Columns", aside(all.length ? "Choose one to trace it." : "No schema was reported."), all.map(line));
}

function sources(node, graph, { visit }) {
  const incoming = graph.edges.filter(({ to }) => to === node.id);
  const lines = incoming.flatMap((edge) =>
    (edge.columns ?? []).map(({ from, to, transformations }) => {
      const how = transformations.map((step) => text(step.description) || text(step.subtype).toLowerCase());
      return h(
        "button",
        { class: "side-line mapping", onclick: () => visit(edge.from) },
        h("code", null, `${from} → ${to ?? "every column"}`),
        h("small", { class: "muted" }, [graph.byId.get(edge.from).name, ...how].filter(Boolean).join(" · ")),
      );
    }),
  );
  return lines.length > 0 && section("Comes from", lines);
}

/** The node's edges as lines, so that they can be followed without seeing them. */
function neighbours(node, graph, { visit }) {
  const line = ([id, run]) =>
    h(
      "button",
      { class: "side-line", title: run && (run.endedAt ?? run.startedAt), onclick: () => visit(id) },
      // A job is shown with the run that wrote this dataset.
      assetLine(run ? { ...graph.byId.get(id), latestRun: run } : graph.byId.get(id)),
      run && runBadge(run),
    );
  return [["Upstream", "to", "from"], ["Downstream", "from", "to"]].map(([title, near, far]) => {
    const edges = graph.edges.filter((edge) => edge[near] === node.id && edge.type !== "alias");
    return edges.length > 0 && section(title, [...new Map(edges.map((edge) => [edge[far], edge.lastRun]))].map(line));
  });
}

function aliases(node, asset, { start }) {
  const merged = otherNames(node).map((name) => h("div", { class: "side-line" }, assetLine({ ...name, type: "dataset" })));
  const apart = asset.aliases
    .filter(({ id }) => !node.names?.some((name) => name.id === id))
    .map((alias) => h("button", { class: "side-line", onclick: () => start(alias.id) }, assetLine(alias)));
  return merged.length + apart.length > 0 && section("Also known as", merged, apart);
}

function gaps(node, graph, { visit }) {
  const lines = graph.edges
    .filter(({ type, from, to }) => type === "gap" && [from, to].includes(node.id))
    .map(({ from, to, jobName }) => {
      const other = from === node.id ? to : from;
      return h(
        "button",
        { class: "side-line mapping", onclick: () => visit(other) },
        `${from === node.id ? "To" : "From"} ${graph.byId.get(other).name}`,
        h("small", { class: "muted" }, jobName ? `No column lineage from ${jobName}` : "No column lineage"),
      );
    });
  return lines.length > 0 && section("Gaps", lines);
}

function testLine({ name, assertion, column, success, severity, at }) {
  const about = [name && assertion, column, !success && severity].filter(Boolean).map((words) => `${words} · `);
  return h(
    "div",
    { class: "side-line" },
    h("span", null, name ?? assertion, h("br"), h("small", { class: "muted" }, about, time(at))),
    success ? badge("passed", "ok") : badge("failed"),
  );
}

function runBadge(run) {
  if (kindOfRun(run) === "partial") return badge(`${run.state}, ${run.failedChildren} failed`, "bad");
  return run.abandoned ? badge("ABANDONED", "warn") : badge(run.state);
}

function schemaChange({ version, columns: all, firstSeen, added, removed, retyped }) {
  const change = (tone, words) => h("code", { class: tone }, words);
  return h(
    "li",
    null,
    h("div", { class: "row apart" }, `Version ${version}`, h("small", { class: "muted" }, time(firstSeen))),
    version === 1
      ? aside(counted(all.length, "column"))
      : [
          added.map((name) => change("ok", `+ ${name}`)),
          removed.map((name) => change("bad", `− ${name}`)),
          retyped.map(({ name, from, to }) => change("warn", `${name}: ${from ?? "?"} → ${to ?? "?"}`)),
        ],
  );
}

function runLine(run, namesJob) {
  const when = time(run.startedAt ?? run.endedAt);
  return h(
    "a",
    { class: "side-line", href: href("events", { runId: run.runId }) },
    h(
      "span",
      { class: "asset-line" },
      iconOf(kindOfRun(run)),
      h("span", null, when, namesJob && h("small", { class: "muted" }, run.jobName)),
    ),
    runBadge(run),
  );
}
