// What is known about one node.

import { h, notice } from "../../lib/dom.js";
import { assetHref, runHref } from "../../lib/links.js";
import { href } from "../../lib/router.js";
import { badge, counted, facts, number, time } from "../../lib/widgets.js";
import { sqlDiff } from "../pages/sql-diff.js";
import { assetLine, wrapping } from "./asset-line.js";
import { kindOfRun } from "./kinds.js";
import { otherNames } from "./names.js";
import { idsIn } from "./place.js";
import { recordsOf } from "./records.js";

const SHOWN_LINES = 8;

const text = (value) => (typeof value === "string" ? value : "");
const sqlOf = ({ facets }) => text(facets.sql?.query);
const tagText = ({ key, value }) => (value ? `${key}=${value}` : key);
const aside = (words) => h("p", { class: "muted small" }, words);
const section = (title, ...children) => h("section", { "aria-label": title }, h("h3", null, title), children);

function firstOf(lines) {
  const rest = lines.slice(SHOWN_LINES);
  return [lines.slice(0, SHOWN_LINES), rest.length > 0 && h("details", null, h("summary", null, `${number(rest.length)} more`), rest)];
}

export function detailsHead(node, graph, drawn, place, { start, expand, open, close }) {
  const { id, type } = node;
  const isExpanded = idsIn(place.expand).includes(id);
  const holder = drawn.groups.get(drawn.standIns.get(id));
  const openGroups = [...drawn.groups.values()].filter(
    (group) => group.isOpen && (group.root?.id === id || group.members.some((member) => member.id === id)),
  );
  const asOf = node.since === "added" ? "" : place.asOf;
  const link = (label, path, params) => h("a", { href: href(path, params) }, label);
  const button = (label, onclick) => h("button", { onclick }, label);
  const column = node.tracedColumns?.length === 1 ? node.tracedColumns[0] : "";
  return h(
    "header",
    null,
    h("div", { class: "row" }, badge(type), node.temporary && badge("temporary"), node.deleted && badge("deleted", "bad"), node.retired && badge("retired", "warn")),
    h("h2", null, wrapping(node.name)),
    aside(node.namespace),
    h(
      "p",
      { class: "side-links" },
      link(type === "job" ? "Job page" : "Dataset page", [`${type}s`, id], { asOf }),
      link("Impact", ["impact", id], { column, asOf }),
      link("Events", "events", { asset: id, to: asOf }),
    ),
    h(
      "div",
      { class: "row" },
      id !== graph.start && button("Start here", () => start(id)),
      !place.column && (isExpanded || node.more.length > 0) && button(isExpanded ? "Undo expand" : "Expand", () => expand(id)),
      holder?.type === "bundle" && button("Draw it", () => open(id)),
      holder?.type === "pipeline" && button("Show its pipeline's steps", () => open(holder.id)),
      openGroups.map((group) => button(group.type === "pipeline" ? "Collapse pipeline" : `Bundle the ${group.name}`, () => close(group.id))),
    ),
  );
}

export async function detailsOf(node, graph, place, actions, signal) {
  if (node.since === "added") return [notice("info", "This was added to the graph after that time."), neighbours(node, graph, actions)];
  const isDataset = node.type === "dataset";
  const { asset, today, runs, failures } = await recordsOf(node, graph, place, signal);
  const failedTests = asset.tests.filter(({ success }) => !success);
  const { latestRun } = node;
  const description = text(asset.facets.documentation?.description);
  const runLink = (run, ...words) => h("a", { href: runHref(run, place.asOf) }, words);
  const root = graph.related.get(node.root);
  return [
    failures.map((run) =>
      notice(
        "bad",
        runLink(run, isDataset ? `The last write by ${run.jobName} failed.` : run.id === latestRun?.id ? "The last run failed." : "The last write of an output failed."),
        h("p", { class: "side-error" }, run.error?.message),
      ),
    ),
    latestRun?.failedChildren > 0 && notice("bad", `The last run has ${counted(latestRun.failedChildren, "failed child run")}.`),
    failedTests.length > 0 && notice("bad", `${counted(failedTests.length, "test")} failed.`, h("p", { class: "side-error" }, failedTests.map(testName).join(", "))),
    description && h("p", null, description),
    facts([
      ["Last run", latestRun && [runLink(latestRun, time(latestRun.endedAt ?? latestRun.startedAt)), " ", runBadge(latestRun)]],
      ["Pipeline", root?.name],
      ["Owners", asset.owners.map(({ name }) => name).join(", ") || h("span", { class: "muted" }, "None reported")],
      ["Tags", asset.tags.map(tagText).join(", ")],
      ["Last seen", time(node.lastSeen)],
      ["Not drawn", node.more.length > 0 && `More ${node.more.join(" and ")}`],
    ]),
    place.column && sources(node, graph, actions),
    place.column && gaps(node, graph, actions),
    today && changesSince(asset, today),
    isDataset && columns(node, asset, actions),
    neighbours(node, graph, actions),
    asset.tests.length > 0 && section("Tests", firstOf(asset.tests.map(testLine))),
    sqlOf(asset) && section("SQL", h("pre", { tabindex: 0 }, sqlOf(asset))),
    runList(runs, node, place.asOf),
    aliases(node, asset, actions),
  ];
}

const testName = ({ name, assertion, column }) => name ?? [assertion, column].filter(Boolean).join(" of ");

function testLine({ name, assertion, column, success, severity, at }) {
  const about = [name && assertion, column, !success && severity].filter(Boolean).map((words) => `${words} · `);
  return h(
    "div",
    { class: "side-line" },
    h("span", null, name ?? assertion, h("br"), h("small", { class: "muted" }, about, time(at))),
    success ? badge("passed", "ok") : badge("failed"),
  );
}

function runList({ newest, total, isExact }, { id, type }, asOf) {
  const line = (run) =>
    h(
      "a",
      { class: "side-line", href: runHref(run, asOf) },
      h("span", null, time(run.startedAt ?? run.endedAt), type === "dataset" && [h("br"), h("small", { class: "muted" }, wrapping(run.jobName))]),
      runBadge(run),
    );
  const rest = [
    `The newest ${newest.length} of ${isExact ? "" : "at least "}${counted(total, "run")}. `,
    type === "job" && h("a", { href: assetHref({ id, type }, asOf) }, "All runs"),
  ];
  return section("Runs", total ? newest.map(line) : aside("None reported."), total > newest.length && aside(rest));
}

function changesSince(then, now) {
  const change = (tone, words) => h("code", { class: `column-change ${tone}` }, words);
  const compared = (entriesOf, noun = "") => {
    const [before, after] = [then, now].map((asset) => new Map(entriesOf(asset)));
    return [...new Set([...before.keys(), ...after.keys()])].flatMap((name) => {
      if (!before.has(name)) return change("ok", `+ ${noun}${name}`);
      if (!after.has(name)) return change("bad", `− ${noun}${name}`);
      return before.get(name) === after.get(name) ? [] : change("warn", `${name}: ${before.get(name)} → ${after.get(name)}`);
    });
  };
  const lines = [
    ...compared(({ columns: all }) => all.map(({ name, type }) => [name, type ?? "?"])),
    ...compared(({ owners }) => owners.map(({ name }) => [name]), "owner "),
    ...compared(({ tags }) => tags.map((tag) => [tagText(tag)]), "tag "),
    ...(sqlOf(then) === sqlOf(now) ? [] : [sqlDiff(sqlOf(then), sqlOf(now))]),
  ];
  return lines.length > 0 && section("Changed since", lines);
}

function columns(node, asset, { start }) {
  const traced = node.tracedColumns ?? [];
  const undeclared = traced.filter((name) => !asset.columns.some((column) => column.name === name));
  const all = [...asset.columns, ...undeclared.map((name) => ({ name, type: asset.columns.length ? "not in its schema" : null }))];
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
  const incoming = graph.flows.filter(({ to }) => to === node.id);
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
    const hasFailed = ([id, run]) => ["fail", "partial"].includes(kindOfRun(run ?? graph.byId.get(id).latestRun));
    const nameOf = ([id]) => graph.byId.get(id).name;
    const ends = [...new Map(edges.map((edge) => [edge[far], edge.lastRun]))];
    ends.sort((one, other) => hasFailed(other) - hasFailed(one) || nameOf(one).localeCompare(nameOf(other)));
    return ends.length > 0 && section(title, firstOf(ends.map(line)));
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
  const lines = graph.gaps
    .filter(({ from, to, job }) => [from, to, job].includes(node.id))
    .map(({ from, to, job }) => {
      const other = to === node.id ? from : (to ?? (job === node.id ? from : job));
      return h(
        "button",
        { class: "side-line mapping", onclick: () => visit(other) },
        h("span", null, other === from ? "From " : "To ", wrapping(graph.byId.get(other).name)),
        h("small", { class: "muted" }, "No column lineage", job && [" from ", wrapping(graph.byId.get(job).name)]),
      );
    });
  return lines.length > 0 && section("Gaps", firstOf(lines));
}

function runBadge(run) {
  if (kindOfRun(run) === "partial") return badge(`${run.state}, ${run.failedChildren} failed`, "bad");
  return run.abandoned ? badge("ABANDONED", "warn") : badge(run.state);
}
