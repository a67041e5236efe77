// Fetches the graph that a place asks for: one walk, and one more step around each expanded node.

import { get } from "../../lib/api.js";
import { grouped } from "./groups.js";
import { idsIn, MOST_NODES, USUAL_NODES } from "./place.js";
import { comparedWith } from "./since.js";
import { withJobsAndGaps } from "./trace.js";

const SQL_STATEMENT = /\.sql\.\d+$/;

/** A bundle's members take no room, so a cut graph that has bundles is asked for again with the higher limit. */
export async function loadGraph(place, signal) {
  const usual = await graphOf({ ...place, maxNodes: place.maxNodes || USUAL_NODES }, signal);
  const isCut = usual.graph.truncated || usual.graph.changes?.isPartial;
  if (place.maxNodes || !isCut || usual.drawn.nodes.length > USUAL_NODES / 2) return usual;
  const larger = await graphOf({ ...place, maxNodes: MOST_NODES }, signal);
  return larger.drawn.nodes.length > USUAL_NODES ? usual : larger;
}

async function graphOf(place, signal) {
  const [asked, now] = await Promise.all([walked(place, signal), place.asOf && walked({ ...place, asOf: "" }, signal)]);
  const graph = now ? comparedWith(asked, now, Boolean(place.added)) : asked;
  return { graph, drawn: grouped(graph, place) };
}

async function walked(place, signal) {
  const { asset, column, direction, depth, asOf, maxNodes } = place;
  const view = column ? "columns" : place.view;
  const shared = { asOf, maxNodes, view, details: "true", merge: place.names === "apart" ? "" : "true" };
  const asked = [asset, ...idsIn(place.expand)];
  const walks = await Promise.all([
    get("graph", { ...shared, asset, column, direction, depth }, { signal }),
    ...asked.slice(1).map((id) => get("graph", { ...shared, asset: id, depth: 1 }, { signal })),
  ]);
  const starts = asked.map((id, index) => nodeNamed(id, walks[index].nodes)?.id ?? id);
  const distinct = (part) => new Map(walks.flatMap((walk) => walk[part]).map((each) => [each.id, each]));
  // A pipeline's root may be among the nodes, and be left out below.
  const related = new Map([...distinct("related"), ...distinct("nodes")]);
  let parts = { nodes: joinedNodes(walks), edges: [...distinct("edges").values()] };
  if (view === "jobs") parts = withoutStatements(parts, starts);
  if (view === "jobs" && place.parents !== "shown") parts = withoutParents(parts, starts);
  if (column) parts = withJobsAndGaps(walks[0], related);
  const byId = new Map(parts.nodes.map((node) => [node.id, node]));
  return { ...parts, start: starts[0], asked: starts, byId, related, maxNodes: Number(maxNodes), truncated: walks.some((walk) => walk.truncated) };
}

/** Merged data has the id of only one of its names. */
export const nodeNamed = (id, nodes) => nodes.find((node) => node.id === id || node.names?.some((name) => name.id === id));

/** `more` lists the sides on which every walk left a neighbour out, or could not tell. */
function joinedNodes(walks) {
  return [...Map.groupBy(walks.flatMap((walk) => walk.nodes), ({ id }) => id).values()].map((copies) => ({
    ...copies[0],
    more: ["upstream", "downstream"].filter((side) => copies.every(({ more }) => more[side] !== false)),
  }));
}

/** dbt reports each SQL statement of a model as a child job without data. One that failed is worth a node. */
function withoutStatements({ nodes, edges }, asked) {
  const used = new Set([...asked, ...edges.flatMap(({ type, from, to }) => (type === "parent" ? [from] : [from, to]))]);
  const isStatement = ({ id, type, name, latestRun }) =>
    type === "job" && SQL_STATEMENT.test(name) && !used.has(id) && latestRun?.state !== "FAIL";
  const gone = new Set(nodes.filter(isStatement).map(({ id }) => id));
  return { nodes: nodes.filter(({ id }) => !gone.has(id)), edges: edges.filter(({ to }) => !gone.has(to)) };
}

/** A DAG has an edge to each of its tasks, which would bury the data's flow. One that was asked for keeps its steps. */
function withoutParents({ nodes, edges }, asked) {
  const shown = new Set(asked);
  const children = Map.groupBy(edges.filter(({ type }) => type === "parent"), ({ from }) => from);
  for (const id of shown) for (const { to } of children.get(id) ?? []) shown.add(to);
  const kept = edges.filter(({ type, from }) => type !== "parent" || shown.has(from));
  const neighbours = new Map(nodes.map(({ id }) => [id, []]));
  for (const { from, to } of kept) {
    neighbours.get(from).push(to);
    neighbours.get(to).push(from);
  }
  const reached = new Set(asked);
  for (const id of reached) for (const next of neighbours.get(id) ?? []) reached.add(next);
  return { nodes: nodes.filter(({ id }) => reached.has(id)), edges: kept.filter(({ from }) => reached.has(from)) };
}
