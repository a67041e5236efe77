// What a change to an asset, or to one of its columns, affects.

import { actionButton } from "../lib/actions.js";
import { get, getBytes } from "../lib/api.js";
import { asOfIn } from "../lib/as-of.js";
import { empty, fill, h, notice } from "../lib/dom.js";
import { assetHref, assetLink, graphHref } from "../lib/links.js";
import { navigate, queryString } from "../lib/router.js";
import { badge, counted, facts, field, number, panel, select, table } from "../lib/widgets.js";
import { notYetSeen } from "./pages/asset-page.js";
import { changeList, difference } from "./pages/changes.js";
import { addressWith, aside, caveatsOf, head, linkButton, loaded, loadedPanel, longList } from "./pages/frame.js";
import { assetPath, existedAt, snapshotOf } from "./pages/snapshot.js";

const FIRST_ROWS = 25;
const NO_OWNER = "No owner reported";

export async function render(root, { parts, params, signal }) {
  if (!parts.length) return fill(root, empty("Choose a dataset or job", h("a", { href: "#/catalog" }, "Go to the catalog")));
  const [asOf, column] = [asOfIn(params), params.get("column") ?? ""];
  const today = await get(assetPath(parts[0]), {}, { signal });
  const links = [linkButton(`The ${today.type}`, assetHref(today, asOf)), linkButton(column ? "Trace" : "Graph", graphHref(today, asOf, column))];
  const top = head({ title: `Impact of ${column && `${column} in `}${today.name}`, about: today.namespace, links }, asOf);
  if (!existedAt(today, asOf)) return fill(root, top, notYetSeen(today));
  const asset = await snapshotOf(today, asOf, signal);
  const page = { asset, path: assetPath(today.id, "impact"), column, asOf, signal };
  const outcome = h("div", { class: "slot" });
  const download = actionButton("Download CSV", {}, outcome, () => saveCsv(page));
  const controls = h("div", { class: "row apart impact-controls" }, asset.type === "dataset" ? columnPicker(page) : h("span"), download);
  fill(root, top, controls, outcome, loaded(() => impactOf(page), signal));
}

/** A schema may be partial or missing, so a column can also be typed. */
function columnPicker({ asset, column }) {
  const props = { onchange: ({ target }) => navigate(addressWith({ column: target.value })) };
  const names = new Set([...asset.columns.map(({ name }) => name), column].filter(Boolean));
  const picker = select({ ...props, id: "impact-column", value: column }, [["", "The whole dataset"], ...names]);
  return h("div", { class: "row" }, field("Column", picker), field("Or type its name", h("input", { ...props, id: "impact-typed" })));
}

async function saveCsv({ asset, path, column, asOf, signal }) {
  const bytes = await getBytes(path + queryString({ column, asOf, format: "csv" }), { signal });
  const address = URL.createObjectURL(new Blob([bytes], { type: "text/csv" }));
  const name = ["impact", asset.name, column, asOf].filter(Boolean).join("-").replace(/[^\p{L}\p{N}._-]+/gu, "_");
  h("a", { href: address, download: `${name.slice(0, 150)}.csv` }).click();
  signal.addEventListener("abort", () => URL.revokeObjectURL(address));
}

async function impactOf(page) {
  const { path, column, asOf, signal } = page;
  const answer = await get(path, { column, asOf }, { signal });
  const { certain = [], possible = [] } = Object.groupBy(answer.affected, ({ certainty }) => certainty);
  const since = asOf ? loadedPanel("Changed since then", () => changesSince(answer, page), signal) : null;
  if (!answer.affected.length) {
    const nothing = empty("Nothing was found downstream", "Only what producers report is known. A tool that sends no lineage may still read it.");
    return [caveatsOf(answer), since, h("div", { class: "panel" }, nothing)];
  }
  const summary = `Certain: ${amounts(certain)}.${possible.length ? ` Possible: ${amounts(possible)}.` : ""}${answer.truncated ? " There may be more." : ""}`;
  return [
    h("p", { class: "impact-summary" }, summary),
    caveatsOf(answer),
    since,
    certain.length > 0 && affectedPanel("Certain", certain, page),
    possible.length > 0 && affectedPanel("Possible", possible, page, aside("No stated column lineage leads to these. Their columns are a guess.")),
    h("div", { class: "columns" }, ownersPanel(answer.affected), answer.gaps.length > 0 && gapsPanel(answer, page)),
  ];
}

function amounts(affected) {
  const { dataset = [], job = [] } = Object.groupBy(affected, ({ asset }) => asset.type);
  const parts = [dataset.length && counted(dataset.length, "dataset"), job.length && counted(job.length, "job")];
  return parts.filter(Boolean).join(" and ") || "nothing";
}

function affectedPanel(title, affected, { column, asOf }, note) {
  const textOf = (item) => [item.asset.name, item.asset.namespace, ...item.columns, ...item.jobs.map(({ name }) => name), ...ownersOf(item)].join(" ");

  function listOf([type, heading]) {
    const isDataset = type === "dataset";
    const columns = [
      [heading, ({ asset }) => assetLink(asset, asOf), "affected"],
      ["Steps", ({ depth }) => number(depth), "steps"],
      isDataset && column && ["Columns", ({ columns: names }) => names.join(", ") || null, "mono"],
      isDataset && ["Written by", ({ jobs }) => (jobs.length ? jobs.map((job) => h("div", null, assetLink(job, asOf, { brief: true }))) : null)],
      ["Owners", (item) => ownersOf(item).join(", ") || null, "owners"],
    ].filter(Boolean);
    const items = affected.filter(({ asset }) => asset.type === type);
    return items.length > 0 && longList(items, { draw: (some) => table(columns, some), textOf, noun: `${type}s by name or owner`, first: FIRST_ROWS });
  }

  const lists = [["dataset", "Dataset"], ["job", "Job"]].map(listOf);
  return panel([title, badge(number(affected.length), note ? "warn" : "info")], h("div", { class: "stack parts" }, note, lists));
}

/** Those of a dataset's writers count too, since they have to make the change. */
const ownersOf = ({ asset, jobs }) => [...new Set([asset, ...jobs].flatMap(({ owners }) => owners.map(({ name }) => name)))];

function ownersPanel(affected) {
  const pairs = affected.flatMap((item) => (ownersOf(item).length ? ownersOf(item) : [null]).map((owner) => ({ owner, ...item })));
  const owners = [...Map.groupBy(pairs, ({ owner }) => owner)].sort(([, one], [, other]) => other.length - one.length);
  const count = (wanted) => ([, items]) => number(items.filter(({ certainty }) => certainty === wanted).length);
  const columns = [["Owner", ([owner]) => owner ?? aside(NO_OWNER)], ["Certain", count("certain"), "num"], ["Possible", count("possible"), "num"]];
  return panel("Owners", h("div", { class: "stack parts" }, longList(owners, { draw: (some) => table(columns, some), textOf: ([owner]) => owner ?? NO_OWNER, noun: "owners" })));
}

function gapsPanel({ affected, gaps }, { asset: start, asOf }) {
  const known = new Map([start, ...start.otherNames, ...affected.flatMap(({ asset, jobs }) => [asset, ...jobs])].map((each) => [each.id, each]));
  const link = (id, type) => id && assetLink(known.get(id) ?? { id, type, name: id }, asOf, { brief: true });
  const line = ({ from, job, to }) => h("li", null, facts([["From", link(from, "dataset")], ["Job", link(job, "job")], ["To", link(to, "dataset")]]));
  const textOf = (gap) => Object.values(gap).map((id) => known.get(id)?.name).join(" ");
  const list = longList(gaps, { draw: (some) => h("ul", { class: "timeline" }, some.map(line)), textOf, noun: "gaps" });
  return panel("Gaps", h("div", { class: "stack parts" }, aside("Data passes here without column lineage."), list));
}

async function changesSince(then, { path, column, signal }) {
  const now = await get(path, { column }, { signal });
  if (then.truncated || now.truncated) return notice("warn", "The lists are cut, so they cannot be compared.");
  const assets = ({ affected }) => affected.map(({ asset }) => asset);
  return changeList(difference(assets(then), assets(now)), "", "changes") ?? aside("The same datasets and jobs are affected now.");
}
