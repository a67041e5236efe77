// What is known about one node.

import { get } from "../../lib/api.js";
import { h, notice } from "../../lib/dom.js";
import { href } from "../../lib/router.js";
import { badge, counted, facts, time } from "../../lib/widgets.js";
import { assetLine } from "./asset-line.js";
import { iconOf, kindOfRun } from "./kinds.js";
import { expandedIn } from "./place.js";

const SHOWN_RUNS = 5;
const SHOWN_SCHEMAS = 10;

const text = (value) => (typeof value === "string" ? value : "");
const aside = (words) => h("p", { class: "muted small" }, words);
const section = (title, ...children) => h("section", { "aria-label": title }, h("h3", null, title), children);

export function detailsHead(node, place, { start, expand }) {
  const isStart = node.id === place.asset;
  const isExpanded = expandedIn(place).includes(node.id);
  return h(
    "header",
    null,
    h("div", { class: "row" }, badge(node.type), node.deleted && badge("deleted", "bad"), node.retired && badge("retired", "warn")),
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
  const path = `assets/${encodeURIComponent(node.id)}`;
  const isDataset = node.type === "dataset";
  const hasFailed = node.latestRun?.state === "FAIL";
  const [asset, runs, schemas, failedRun] = await Promise.all([
    get(path, {}, { signal }),
    get("runs", { asset: node.id, to: place.asOf, limit: SHOWN_RUNS }, { signal }),
    isDataset && latestSchemas(`${path}/schemas`, signal),
    hasFailed && get(`runs/${encodeURIComponent(node.latestRun.id)}`, {}, { signal }),
  ]);
  const [description, sql] = [text(asset.facets.documentation?.description), text(asset.facets.sql?.query)];
  return [
    place.asOf && aside("Columns, schemas and the outcomes of runs are shown as they are now."),
    hasFailed && notice("bad", failedRun.error?.message ?? "The last run failed."),
    description && h("p", null, description),
    facts([
      ["Owners", node.owners.map(({ name }) => name).join(", ") || h("span", { class: "muted" }, "None reported")],
      ["Tags", asset.tags.map(({ key, value }) => (value ? `${key}=${value}` : key)).join(", ")],
      ["Last seen", time(node.lastSeen)],
    ]),
    place.column && sources(node, graph, actions),
    isDataset && columns(node, asset, actions),
    !place.column && neighbours(node, graph, actions),
    asset.aliases.length > 0 && aliases(asset, actions),
    sql && section("SQL", h("pre", null, sql)),
    schemas.length > 0 && section("Schema history", h("ol", { class: "history" }, schemas.map(schemaChange))),
    section("Runs", runs.total ? runs.runs.map((run) => runLine(run, isDataset)) : aside("None reported.")),
    runs.total > SHOWN_RUNS && aside(`The newest ${SHOWN_RUNS} of ${counted(runs.total, "run")}.`),
  ];
}

/** The API lists the oldest first. */
async function latestSchemas(path, signal) {
  const page = (offset) => get(path, { offset, limit: SHOWN_SCHEMAS }, { signal });
  const first = await page(0);
  const { schemas, offset } = first.total > SHOWN_SCHEMAS ? await page(first.total - SHOWN_SCHEMAS) : first;
  return schemas.map((schema, index) => ({ ...schema, version: offset + index + 1 })).reverse();
}

function columns(node, asset, { start }) {
  const traced = node.tracedColumns ?? [];
  const undeclared = traced.filter((name) => !asset.columns.some((column) => column.name === name));
  const all = [...asset.columns, ...undeclared.map((name) => ({ name }))];
  const line = ({ name, type, description }) =>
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
      h("small", { class: "muted" }, type),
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
  const line = (id) => h("button", { class: "side-line", onclick: () => visit(id) }, assetLine(graph.byId.get(id)));
  return [["Upstream", "to", "from"], ["Downstream", "from", "to"]].map(([title, near, far]) => {
    const edges = graph.edges.filter((edge) => edge[near] === node.id && edge.type !== "alias");
    return edges.length > 0 && section(title, [...new Set(edges.map((edge) => edge[far]))].map(line));
  });
}

function aliases(asset, { start }) {
  const line = (alias) => h("button", { class: "side-line", onclick: () => start(alias.id) }, assetLine(alias));
  return section("Also known as", asset.aliases.map(line));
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
    badge(run.state),
  );
}
