// Fetches the graph that a place asks for: one walk, and one more step around each expanded node.

import { get } from "../../lib/api.js";
import { expandedIn } from "./place.js";

export async function loadGraph(place, signal) {
  const { asset, column, direction, depth, asOf, maxNodes } = place;
  const shared = { asOf, maxNodes, view: column ? "columns" : place.view };
  const walks = await Promise.all([
    get("graph", { ...shared, asset, column, direction, depth }, { signal }),
    ...expandedIn(place).map((id) => get("graph", { ...shared, asset: id, depth: 1 }, { signal })),
  ]);
  const distinct = (part) => [...new Map(walks.flatMap((walk) => walk[part]).map((each) => [each.id, each])).values()];
  let [nodes, edges] = [distinct("nodes"), distinct("edges")];
  if (!place.parents && shared.view === "jobs") {
    [nodes, edges] = withoutParents(nodes, edges, [asset, ...expandedIn(place)]);
  }
  const byId = new Map(nodes.map((node) => [node.id, node]));
  return { start: asset, nodes, edges, byId, truncated: walks.some((walk) => walk.truncated) };
}

/** A DAG has an edge to each of its tasks, which would bury the data's flow. One that was asked for keeps them. */
function withoutParents(nodes, edges, asked) {
  const kept = edges.filter(({ type, from }) => type !== "parent" || asked.includes(from));
  const neighbours = new Map(nodes.map(({ id }) => [id, []]));
  for (const { from, to } of kept) {
    neighbours.get(from).push(to);
    neighbours.get(to).push(from);
  }
  const reached = new Set(asked);
  for (const id of reached) for (const next of neighbours.get(id) ?? []) reached.add(next);
  return [nodes.filter(({ id }) => reached.has(id)), kept.filter(({ from }) => reached.has(from))];
}
