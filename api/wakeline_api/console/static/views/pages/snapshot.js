// An asset as it is, or as it was: its own facts under all its names, and its neighbours.

import { get } from "../../lib/api.js";
import { tagText, textIn } from "./frame.js";

const ASKED_NAMES = 10;
const MOST_NODES = 5000;

export const assetPath = (id, ...more) => ["assets", encodeURIComponent(id), ...more].join("/");
export const existedAt = (asset, asOf) => !asOf || Date.parse(asset.firstSeen) <= Date.parse(asOf);

const distinct = (items, keyOf) => [...Map.groupBy(items, keyOf).values()].map(([first]) => first);

/** `today` is the asset's record as it is now. */
export async function snapshotOf(today, asOf, signal) {
  const { id, type } = today;
  // Each side has its own limit, so that a hub's readers cannot crowd out its writer.
  const walk = (direction) => get("graph", { asset: id, direction, depth: 1, merge: type === "dataset", maxNodes: MOST_NODES, asOf }, { signal });
  const record = (each) => (each === id && !asOf ? today : get(assetPath(each), { asOf }, { signal }));
  const [own, upstream, downstream] = await Promise.all([record(id), walk("upstream"), walk("downstream")]);
  const names = distinct([upstream, downstream].flatMap((graph) => nodeOf(graph, id)?.names ?? []), (name) => name.id);
  const otherNames = names.filter((name) => name.id !== id).map((name) => ({ ...name, type }));
  const records = [own, ...(await Promise.all(otherNames.slice(0, ASKED_NAMES - 1).map((name) => record(name.id))))];
  const all = (part) => records.flatMap((each) => each[part]);
  const family = familyOf(downstream, id);
  return {
    ...own,
    columns: joinedColumns(records),
    owners: distinct(all("owners"), ({ name }) => name),
    tags: distinct(all("tags"), tagText),
    description: records.map(({ facets }) => textIn(facets.documentation?.description)).find(Boolean),
    sql: textIn(own.facets.sql?.query),
    otherNames: distinct([...otherNames, ...own.aliases], (name) => name.id),
    hasUnaskedNames: otherNames.length >= ASKED_NAMES,
    before: neighbours(upstream, id, "to", "from"),
    after: neighbours(downstream, id, "from", "to"),
    steps: withFailedWrites(downstream).filter((node) => node.id !== id && family.has(node.id) && type === "job"),
  };
}

const nodeOf = ({ nodes }, id) => nodes.find((node) => node.id === id || node.names?.some((name) => name.id === id));

/** A column keeps the tags of every name, and says if only another name reports it. */
function joinedColumns(records) {
  const reported = records.flatMap((record, index) => record.columns.map((column) => ({ ...column, under: index ? record.name : null })));
  const hasOwn = records[0].columns.length > 0;
  return [...Map.groupBy(reported, ({ name }) => name).values()].map((same) => ({
    ...same[0],
    under: hasOwn ? same[0].under : null,
    tags: distinct(same.flatMap(({ tags = [] }) => tags), tagText),
  }));
}

/** The asset's node and, of a job, those of the jobs below it. */
function familyOf(graph, id) {
  const children = Map.groupBy(graph.edges.filter(({ type }) => type === "parent"), ({ from }) => from);
  const family = new Set([nodeOf(graph, id)?.id]);
  for (const member of family) for (const { to } of children.get(member) ?? []) family.add(to);
  return family;
}

const hasFailed = ({ lastRun }) => ["FAIL", "ABORT"].includes(lastRun?.state);

/** The graph's nodes. A job's failed write stands for its latest run, so that a sibling's success cannot hide it. */
function withFailedWrites({ nodes, edges }) {
  const failures = new Map(edges.filter(hasFailed).map(({ from, lastRun }) => [from, lastRun]));
  return nodes.map((node) => ({ ...node, latestRun: failures.get(node.id) ?? node.latestRun }));
}

/** Each has the `relation` that leads to it, and a writer's `lastRun`. */
function neighbours(graph, id, near, far) {
  const [family, byId] = [familyOf(graph, id), new Map(withFailedWrites(graph).map((node) => [node.id, node]))];
  const found = graph.edges
    .filter((edge) => family.has(edge[near]) && !family.has(edge[far]) && edge.type !== "alias")
    .map((edge) => ({ ...byId.get(edge[far]), relation: edge.type, lastRun: edge.lastRun }));
  // Several steps may write one dataset, and a failure among them must show.
  const assets = distinct(found.sort((one, other) => hasFailed(other) - hasFailed(one) || one.name.localeCompare(other.name)), (each) => each.id);
  return { assets, isCut: graph.truncated };
}
