// Turns the API's graph into placed Cytoscape elements.

import { kindOf, kindOfRun } from "./kinds.js";
import { FONT_SIZE, ICON_ROOM, LINE_HEIGHT } from "./look.js";
import { labelsOf } from "./names.js";

const BEND = 15;

export async function placedElements(graph, fontFamily, signal) {
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `500 ${FONT_SIZE}px ${fontFamily}`;
  const labels = labelsOf(graph.nodes);
  const sizes = graph.nodes.map(({ id }, index) => ({
    id,
    width: Math.ceil(Math.max(...labels[index].map((line) => ruler.measureText(line).width))) + ICON_ROOM + 16,
    height: Math.max(2, labels[index].length) * FONT_SIZE * LINE_HEIGHT + 12,
  }));
  const links = graph.edges.map(({ from, to, type }) => ({ from, to, weight: type === "parent" ? 1 : 3 }));
  const { boxes, lanes } = await inWorker({ nodes: sizes, edges: links }, signal);

  const nodes = graph.nodes.map((node, index) => {
    const { x, y, width, height } = boxes.get(node.id);
    const marks = { deleted: node.deleted, beyond: node.isBeyondGap, start: node.id === graph.start, more: node.more.length, [node.since]: node.since };
    return {
      data: { id: node.id, label: labels[index].join("\n"), width, height, textShift: ICON_ROOM - width, kind: kindOf(node), more: node.more },
      position: { x, y },
      pannable: true,
      classes: [node.type, kindOf(node), ...Object.keys(marks).filter((mark) => marks[mark])],
    };
  });
  const edges = graph.edges.map((edge, index) => {
    const [source, target] = [boxes.get(edge.from), boxes.get(edge.to)];
    const isForward = source.x < target.x;
    return {
      data: { source: edge.from, target: edge.to, ...(isForward && curve(source, target, lanes[index])) },
      classes: [edge.type, isForward ? "forward" : "backward", edge.current ? "current" : "lapsed", `run-${kindOfRun(edge.lastRun)}`, edge.since].filter(Boolean),
    };
  });
  return { nodes, edges };
}

/** Control points that leave and enter level, as Cytoscape wants them: along and across the straight line. */
function curve(source, target, lanes) {
  const start = { x: source.x + source.width / 2, y: source.y };
  const end = { x: target.x - target.width / 2, y: target.y };
  const bend = lanes.length ? BEND : Math.max(BEND, (end.x - start.x) / 3);
  const points = [
    { x: start.x + bend, y: start.y },
    ...lanes.flatMap(({ x, y, width }) =>
      [-width / 2 - BEND, -width / 2 + BEND, width / 2 - BEND, width / 2 + BEND].map((dx) => ({ x: x + dx, y })),
    ),
    { x: end.x - bend * 1.3, y: end.y },
  ];
  const [dx, dy] = [end.x - start.x, end.y - start.y];
  const length = Math.hypot(dx, dy);
  return {
    along: points.map(({ x, y }) => ((x - start.x) * dx + (y - start.y) * dy) / length ** 2),
    across: points.map(({ x, y }) => ((y - start.y) * dx - (x - start.x) * dy) / length),
  };
}

function inWorker(message, signal) {
  signal.throwIfAborted();
  const worker = new Worker(new URL("./layout-worker.js", import.meta.url), { type: "module" });
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = (event) => {
      event.preventDefault();
      reject(new Error(`The graph could not be laid out (${event.message ?? "no worker"}). Try a smaller depth.`));
    };
    signal.addEventListener("abort", () => reject(signal.reason));
    worker.postMessage(message);
  }).finally(() => worker.terminate());
}
