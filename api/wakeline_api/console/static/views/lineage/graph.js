// Fetches the graph that a place asks for: one walk, and one more step around each expanded node.

import { get } from "../../lib/api.js";
import { expandedIn } from "./place.js";

const NAMED_GAPS = 50;

export async function loadGraph(place, signal) {
  const { asset, column, direction, depth, asOf, maxNodes } = place;
  const view = column ? "columns" : place.view;
  const group = view === "jobs" && place.parents === "grouped" ? "parents" : "";
  const shared = { asOf, maxNodes, view, group, merge: place.names === "apart" ? "" : "true" };
  const asked = [asset, ...expandedIn(place)];
  const walks = await Promise.all([
    get("graph", { ...shared, asset, column, direction, depth }, { signal }),
    ...expandedIn(place).map((id) => get("graph", { ...shared, asset: id, depth: 1 }, { signal })),
  ]);
  const starts = asked.map((id, index) => nodeFor(id, walks[index].nodes)?.id ?? id);
  const distinct = (part) => [...new Map(walks.flatMap((walk) => walk[part]).map((each) => [each.id, each])).values()];
  let [nodes, edges] = [distinct("nodes"), distinct("edges")];
  if (!place.parents && view === "jobs") [nodes, edges] = withoutParents(nodes, edges, starts);
  const gaps = walks[0].gaps ?? [];
  const beyond = await beyondGaps(gaps.slice(0, NAMED_GAPS), nodes, signal);
  [nodes, edges] = [[...nodes, ...beyond.nodes], [...edges, ...beyond.edges]];
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const truncated = walks.some((walk) => walk.truncated);
  return { start: starts[0], nodes, edges, byId, truncated, gaps: gaps.length, drawnGaps: beyond.edges.length };
}

/** Merged data has the id of only one of its names. */
export const nodeNamed = (id, nodes) => nodes.find((node) => node.id === id || node.names?.some((name) => name.id === id));

/** A grouped job has its root's id. */
const nodeFor = (id, nodes) => nodeNamed(id, nodes) ?? nodes.find(({ type, depth }) => type === "job" && depth === 0);

/** A gap gives only ids, and its job and its far end are no nodes of the trace. */
async function beyondGaps(gaps, nodes, signal) {
  const known = new Set(nodes.map(({ id }) => id));
  const wanted = new Set(gaps.flatMap(({ from, to, job }) => [from, to, job]).filter((id) => id && !known.has(id)));
  const assets = await Promise.all([...wanted].map((id) => get(`assets/${encodeURIComponent(id)}`, {}, { signal })));
  const nameOf = (job) => assets.find(({ id }) => id === job)?.name;
  return {
    nodes: assets.filter(({ type }) => type === "dataset").map((asset) => ({ ...asset, isBeyondGap: true })),
    edges: gaps.map(({ from, to, job }) => ({ type: "gap", from, to, current: true, jobName: nameOf(job) })),
  };
}

/** A DAG has an edge to each of its tasks, which would bury the data's flow. One that was asked for keeps its steps. */
function withoutParents(nodes, edges, asked) {
  const shown = new Set(asked);
  const parentEdges = edges.filter(({ type }) => type === "parent");
  for (const id of shown) for (const { from, to } of parentEdges) if (from === id) shown.add(to);
  const kept = edges.filter(({ type, from }) => type !== "parent" || shown.has(from));
  const neighbours = new Map(nodes.map(({ id }) => [id, []]));
  for (const { from, to } of kept) {
    neighbours.get(from).push(to);
    neighbours.get(to).push(from);
  }
  const reached = new Set(asked);
  for (const id of reached) for (const next of neighbours.get(id) ?? []) reached.add(next);
  return [nodes.filter(({ id }) => reached.has(id)), kept.filter(({ from }) => reached.has(from))];
}
