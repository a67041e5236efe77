// How the graph of a past time differs from the same graph now.

import { h } from "../../lib/dom.js";
import { assetLine } from "./asset-line.js";

const LISTED = 200;
const VERBS = { reads: "is read by", writes: "writes", alias: "is another name of", parent: "is the parent of", gap: "may feed" };

/** Marks what has gone with `since: "removed"`. With `drawsAdded`, what is new joins the graph as `since: "added"`. */
export function comparedWith(then, now, drawsAdded) {
  // Merged data may have taken another of its names.
  const namesOf = (node) => (node.names ?? [node]).map(({ id }) => id);
  const idThen = new Map(then.nodes.flatMap((node) => namesOf(node).map((id) => [id, node.id])));
  const same = new Map(now.nodes.map((node) => [node.id, namesOf(node).map((id) => idThen.get(id)).find(Boolean) ?? node.id]));
  const living = new Set(now.nodes.filter(({ deleted }) => !deleted).flatMap(namesOf));
  const edgesNow = now.edges.map((edge) => ({ ...edge, from: same.get(edge.from), to: same.get(edge.to) }));
  const keyOf = ({ type, from, to }) => `${type} ${from} ${to}`;
  const [keysThen, keysNow] = [then.edges, edgesNow].map((edges) => new Set(edges.filter(({ current }) => current).map(keyOf)));

  const removed = (part) => ({ ...part, since: "removed" });
  const nodes = then.nodes.map((node) => (node.deleted || namesOf(node).some((id) => living.has(id)) ? node : removed(node)));
  const edges = then.edges.map((edge) => (edge.current && !keysNow.has(keyOf(edge)) ? removed(edge) : edge));
  // Today's runs stay out of the past.
  const newNodes = now.nodes
    .filter(({ id }) => !then.byId.has(same.get(id)))
    .map((node) => ({ ...node, since: "added", latestRun: null, root: undefined, more: [] }));
  const newEdges = edgesNow
    .filter((edge) => !keysThen.has(keyOf(edge)) && (edge.current || !then.byId.has(edge.from) || !then.byId.has(edge.to)))
    .map((edge) => ({ ...edge, since: "added", lastRun: null }));
  const isRemoved = ({ since }) => since;
  const changes = {
    added: { nodes: newNodes, edges: newEdges },
    removed: { nodes: nodes.filter(isRemoved), edges: edges.filter(isRemoved) },
    byId: new Map([...nodes, ...newNodes].map((node) => [node.id, node])),
    isPartial: then.truncated || now.truncated,
  };
  if (drawsAdded) return { ...then, nodes: [...nodes, ...newNodes], edges: [...edges, ...newEdges], byId: changes.byId, changes };
  return { ...then, nodes, edges, byId: new Map(nodes.map((node) => [node.id, node])), changes };
}

export function changeList({ added, removed, byId, isPartial }) {
  const edgeLine = ({ type, from, to }) =>
    h("p", { class: "small" }, byId.get(from).name, h("span", { class: "muted" }, ` ${VERBS[type] ?? type} `), byId.get(to).name);
  const part = (title, { nodes, edges }) =>
    h(
      "section",
      { "aria-label": title },
      h("h3", null, title),
      nodes.slice(0, LISTED).map((node) => h("div", { class: "side-line" }, assetLine(node))),
      edges.slice(0, LISTED).map(edgeLine),
      Math.max(nodes.length, edges.length) > LISTED && h("p", { class: "muted" }, `The first ${LISTED} nodes and edges are listed.`),
      !nodes.length && !edges.length && h("p", { class: "muted" }, isPartial ? "Nothing in the part compared." : "Nothing."),
    );
  const about = "Compared with the same walk today. A node that was removed from this graph may still exist elsewhere.";
  return [h("p", { class: "muted small" }, about), part("Added since", added), part("Removed since", removed)];
}
