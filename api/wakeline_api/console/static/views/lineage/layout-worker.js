// Lays a graph out from left to right, off the page's thread: a large one takes seconds.

import { Graph, layout } from "../../vendor/dagre/dagre.js";

// Above this, the ranking with the shortest edges takes three times as long as a good one.
const MANY_NODES = 150;

self.onmessage = ({ data: { nodes, edges } }) => {
  const manner = nodes.length > MANY_NODES
    ? { ranker: "tight-tree", nodesep: 12, ranksep: 90 }
    : { ranker: "network-simplex", nodesep: 30, ranksep: 42 };
  const graph = new Graph().setGraph({ rankdir: "LR", edgesep: 8, ...manner });
  for (const { id, width, height } of nodes) graph.setNode(id, { width, height });
  for (const { from, to, weight } of edges) if (from !== to) graph.setEdge(from, to, { weight });
  layout(graph);

  // Nodes of one rank share the widest width, so that they line up as a column.
  const widths = new Map();
  for (const { x, width } of nodes.map(({ id }) => graph.node(id))) widths.set(x, Math.max(width, widths.get(x) ?? 0));
  const boxes = new Map();
  for (const { id } of nodes) {
    const { x, y, height } = graph.node(id);
    boxes.set(id, { x, y, height, width: widths.get(x) });
  }

  // Where an edge passes a rank, it keeps to the lane that the layout left free for it.
  const lanes = edges.map(({ from, to }) =>
    (graph.edge(from, to)?.points.slice(1, -1) ?? [])
      .filter(({ x }) => widths.has(x))
      .map(({ x, y }) => ({ x, y, width: widths.get(x) })),
  );
  self.postMessage({ boxes, lanes });
};
