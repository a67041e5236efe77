// What to know about a graph before believing it. A saved picture carries the same words.

import { h, notice } from "../../lib/dom.js";
import { counted, number, time } from "../../lib/widgets.js";
import { MOST_NODES, startAt } from "./place.js";

const NAMED_READERS = 3;

export function noticesAbout(graph, place, change) {
  const say = (tone, text, label, changes) =>
    notice(tone, h("span", null, text), label && h("button", { onclick: () => change(changes) }, label));
  const isAlone = graph.nodes.length === 1 && !graph.truncated && !graph.nodes[0].more.length;
  const canGrow = graph.maxNodes < MOST_NODES;
  const hasAdded = graph.changes?.added.edges.length > 0;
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
    (graph.gapCount > 0 || graph.readers?.length > 0) &&
      say("warn", gapsText(graph), "Show without columns", { ...startAt(place, place.asset), view: "jobs" }),
    isAlone && !place.column && say("info", "Nothing is linked to this asset here. Try another direction or view."),
    place.asOf && say("info", ["Lineage as it was at ", time(place.asOf), " UTC."], "Back to now", { asOf: "", added: "" }),
    graph.changes &&
      say("info", changesText(graph.changes), hasAdded && (place.added ? "Hide what was added" : "Draw what was added"), {
        added: place.added ? "" : "drawn",
      }),
    graph.truncated &&
      say(
        "warn",
        `The graph is cut to the nearest ${number(graph.maxNodes)} nodes, and its counts are of those. Try one direction or less depth.`,
        canGrow && `Show up to ${number(MOST_NODES)}`,
        { maxNodes: String(MOST_NODES) },
      ),
  ];
}

function gapsText({ gapCount, readers, undrawnGaps, related }) {
  const jobs = [...new Set(readers.map(({ job }) => job))];
  const names = jobs.slice(0, NAMED_READERS).map((job) => related.get(job)?.name).filter(Boolean);
  const rest = jobs.length > names.length ? ` and ${number(jobs.length - names.length)} more` : "";
  return [
    gapCount > 0 && `The trace has ${counted(gapCount, "gap")}, where a job reports no column lineage. The column may go on beyond. `,
    jobs.length > 0 && `${counted(jobs.length, "reader")} without column lineage may use it: ${names.join(", ")}${rest}. `,
    undrawnGaps > 0 && `${number(undrawnGaps)} of these are not drawn.`,
  ];
}

function changesText({ added, removed, isPartial }) {
  const sized = ({ nodes, edges }, verb) =>
    nodes.length + edges.length > 0 && `${counted(nodes.length, "node")} and ${counted(edges.length, "edge")} ${verb}`;
  const parts = [sized(added, "added"), sized(removed, "removed")].filter(Boolean);
  return `Since then: ${parts.join(", ") || "no node or edge added or removed"}. ${isPartial ? "A cut graph was compared, so this may be wrong." : ""}`;
}
