// Lays a graph out from left to right, off the page's thread: a large one takes seconds.

import { Graph, layout } from "../../vendor/dagre/dagre.js";

const MANY_NODES = 150;
const ROOMY = { ranker: "network-simplex", nodesep: 30, ranksep: 52 };
// This ranker takes a third of the time, and steep edges need wider gaps to be told apart.
const DENSE = { ranker: "tight-tree", nodesep: 12, ranksep: 120 };

self.onmessage = ({ data: { nodes, edges } }) => {
  const isLarge = nodes.length > MANY_NODES;
  const graph = new Graph().setGraph({ rankdir: "LR", edgesep: 8, ...(isLarge ? DENSE : ROOMY) });
  for (const { id, width, height } of nodes) graph.setNode(id, { width, height });
  for (const { from, to, weight } of edges) if (from !== to) graph.setEdge(from, to, { weight });
  layout(graph);

  const boxes = new Map(nodes.map(({ id }) => [id, graph.node(id)]));
  const rankOf = ({ x }) => Math.round(x);
  const ranks = new Set([...boxes.values()].map(rankOf));
  // Where an edge passes a rank, it keeps to the lane that the layout left free for it.
  const lanes = edges.map(({ from, to }) =>
    (graph.edge(from, to)?.points.slice(1, -1) ?? [])
      .filter((point) => ranks.has(rankOf(point)))
      .map(({ x, y }) => ({ x, y, width: 0, height: 0 })),
  );
  for (const column of Map.groupBy([...boxes.values(), ...lanes.flat()], rankOf).values()) {
    const width = Math.max(...column.map((box) => box.width));
    for (const box of column) box.width = width;
    if (isLarge) pack(column);
  }
  self.postMessage({ boxes, lanes });
};

/** Dagre spreads a large graph until a screen holds few nodes. This keeps its order and closes the gaps. */
function pack(column) {
  const room = ({ height }) => height + DENSE.nodesep;
  let top = -column.reduce((sum, box) => sum + room(box), 0) / 2;
  for (const box of column.sort((one, other) => one.y - other.y)) {
    box.y = top + room(box) / 2;
    top += room(box);
  }
}
