// Fetches what the side panel shows of a node. Merged data has the records of all its names.

import { get } from "../../lib/api.js";
import { otherNames } from "./names.js";

const SHOWN_RUNS = 5;
const SHOWN_SCHEMAS = 10;
const SHOWN_FAILURES = 3;
const ASKED_NAMES = 10;

/** Keeps the first of each. */
function distinct(items, keyOf) {
  const seen = new Set();
  return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)));
}

const newestFirst = (timeOf) => (one, other) => Date.parse(timeOf(other)) - Date.parse(timeOf(one));

export async function recordsOf(node, graph, place, signal) {
  const ids = [node, ...otherNames(node)].slice(0, ASKED_NAMES).map(({ id }) => id);
  const pathOf = (id) => `assets/${encodeURIComponent(id)}`;
  const isDataset = node.type === "dataset";
  const lastRuns = isDataset ? graph.edges.filter(({ to }) => to === node.id).map(({ lastRun }) => lastRun) : [node.latestRun];
  const failed = lastRuns.filter((run) => run?.state === "FAIL").slice(0, SHOWN_FAILURES);
  const [assets, pages, histories, failures] = await Promise.all(
    [
      ids.map((id) => get(pathOf(id), {}, { signal })),
      ids.map((id) => get("runs", { asset: id, to: place.asOf, limit: SHOWN_RUNS }, { signal })),
      isDataset ? ids.map((id) => latestSchemas(`${pathOf(id)}/schemas`, signal)) : [],
      failed.map(({ id }) => get(`runs/${encodeURIComponent(id)}`, {}, { signal })),
    ].map((requests) => Promise.all(requests)),
  );
  const schemas = histories.find((history) => history.length) ?? [];
  return { asset: joinedAssets(assets), runs: joinedRuns(pages), schemas, failures };
}

function joinedAssets(assets) {
  const all = (part) => assets.flatMap((asset) => asset[part] ?? []);
  const keyOfTest = ({ name, assertion, column }) => JSON.stringify(name ?? [assertion, column]);
  const tests = distinct(all("tests").sort(newestFirst(({ at }) => at)), keyOfTest);
  return {
    facets: Object.assign({}, ...assets.map(({ facets }) => facets).reverse()),
    columns: distinct(all("columns"), ({ name }) => name),
    tags: distinct(all("tags"), ({ key, value }) => JSON.stringify([key, value])),
    aliases: distinct(all("aliases"), ({ id }) => id),
    tests: tests.sort((one, other) => one.success - other.success),
  };
}

function joinedRuns(pages) {
  const listed = pages.flatMap(({ runs }) => runs);
  const runs = distinct(listed, ({ id }) => id).sort(newestFirst((run) => run.startedAt ?? run.endedAt));
  // A run may use several of the names, so the totals cannot be added.
  const total = Math.max(runs.length, ...pages.map((page) => page.total));
  return { runs: runs.slice(0, SHOWN_RUNS), total, isExact: pages.filter((page) => page.total).length < 2 };
}

/** The API lists the oldest first. */
async function latestSchemas(path, signal) {
  const page = (offset) => get(path, { offset, limit: SHOWN_SCHEMAS }, { signal });
  const first = await page(0);
  const { schemas, offset } = first.total > SHOWN_SCHEMAS ? await page(first.total - SHOWN_SCHEMAS) : first;
  return schemas.map((schema, index) => ({ ...schema, version: offset + index + 1 })).reverse();
}
