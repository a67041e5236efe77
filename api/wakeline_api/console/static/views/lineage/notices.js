// What to know about a graph before believing it.

import { h, notice } from "../../lib/dom.js";
import { counted, number, time } from "../../lib/widgets.js";
import { startAt } from "./place.js";

const MOST_NODES = 2000;

export function noticesAbout(graph, place, change) {
  const say = (tone, text, label, changes) =>
    notice(tone, h("span", null, text), label && h("button", { onclick: () => change(changes) }, label));
  const isAlone = graph.nodes.length === 1 && !graph.truncated;
  const canGrow = Number(place.maxNodes) < MOST_NODES;
  return [
    place.column &&
      say(
        "info",
        [
          ["Tracing the column ", h("strong", null, place.column), ". "],
          isAlone && "No job reports column lineage for it in this direction.",
        ],
        "Stop tracing",
        startAt(place, place.asset),
      ),
    graph.gaps > 0 &&
      say(
        "warn",
        [
          `The trace has ${counted(graph.gaps, "gap")}, where a job reports no column lineage. The column may go on beyond. `,
          graph.drawnGaps < graph.gaps && `The first ${graph.drawnGaps} are drawn.`,
        ],
        "Show all datasets",
        { ...startAt(place, place.asset), view: "datasets", depth: place.depth },
      ),
    isAlone && !place.column && say("info", "Nothing is linked to this asset here. Try another direction or view."),
    place.asOf && say("info", ["Lineage as it was at ", time(place.asOf), " UTC."], "Back to now", { asOf: "" }),
    graph.truncated &&
      say(
        "warn",
        `The graph is cut to the nearest ${number(Number(place.maxNodes))} nodes. Try one direction or less depth.`,
        canGrow && `Show up to ${number(MOST_NODES)}`,
        { maxNodes: String(MOST_NODES) },
      ),
  ];
}
