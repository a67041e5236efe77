// Fetches what the side panel shows of a node, at the graph's time. Merged data has the records of all its names.

import { get } from "../../lib/api.js";
import { otherNames } from "./names.js";

const SHOWN_FAILURES = 3;
const SHOWN_RUNS = 5;
const ASKED_NAMES = 10;

/** Keeps the first of each. */
function distinct(items, keyOf) {
  const seen = new Set();
  return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)));
}

/** `today` is the asset as it is now, for a past graph. */
export async function recordsOf(node, graph, { asOf }, signal) {
  const ids = [node, ...otherNames(node)].slice(0, ASKED_NAMES).map(({ id }) => id);
  const assetAt = async (params) =>
    joinedAssets(await Promise.all(ids.map((id) => get(`assets/${encodeURIComponent(id)}`, params, { signal }))));
  const isDataset = node.type === "dataset";
  const writes = graph.edges.filter((edge) => edge[isDataset ? "to" : "from"] === node.id).map(({ lastRun }) => lastRun);
  const failed = distinct([node.latestRun, ...writes].filter((run) => run?.state === "FAIL"), ({ id }) => id);
  const [asset, today, pages, ...failures] = await Promise.all([
    assetAt({ asOf }),
    asOf && assetAt({}),
    Promise.all(ids.map((id) => get("runs", { asset: id, asOf, limit: SHOWN_RUNS }, { signal }))),
    ...failed.slice(0, SHOWN_FAILURES).map(({ id }) => get(`runs/${encodeURIComponent(id)}`, { asOf }, { signal })),
  ]);
  return { asset, today, runs: joinedRuns(pages), failures };
}

function joinedAssets(assets) {
  const all = (part) => assets.flatMap((asset) => asset[part] ?? []);
  const keyOfTest = ({ name, assertion, column }) => JSON.stringify(name ?? [assertion, column]);
  const newestFirst = (one, other) => Date.parse(other.at) - Date.parse(one.at);
  return {
    facets: Object.assign({}, ...assets.map(({ facets }) => facets).reverse()),
    columns: distinct(all("columns"), ({ name }) => name),
    owners: distinct(all("owners"), ({ name }) => name),
    tags: distinct(all("tags"), ({ key, value }) => JSON.stringify([key, value])),
    aliases: distinct(all("aliases"), ({ id }) => id),
    tests: distinct(all("tests").sort(newestFirst), keyOfTest).sort((one, other) => one.success - other.success),
  };
}

function joinedRuns(pages) {
  const began = (run) => Date.parse(run.startedAt ?? run.endedAt);
  const runs = distinct(pages.flatMap((page) => page.runs), ({ id }) => id).sort((one, other) => began(other) - began(one));
  // A run may use several of the names, so the totals cannot be added.
  const total = Math.max(runs.length, ...pages.map((page) => page.total));
  return { newest: runs.slice(0, SHOWN_RUNS), total, isExact: pages.filter((page) => page.total).length < 2 };
}
