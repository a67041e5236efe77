// The kinds of node. Each has a colour (`--graph-KIND` in lineage.css) and an icon, so colour is never the only sign.

import { svg } from "../../lib/dom.js";

const RING = "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 1 0 0-13";

export const KINDS = {
  dataset: { title: "Dataset", icon: "M2 3h12v10H2zM2 6.5h12M6 6.5V13" },
  complete: { title: "Completed", icon: `${RING}M5.2 8.2l2 2l3.6-4` },
  running: { title: "Running", icon: `${RING}M6.7 5.6v4.8L10.6 8z` },
  fail: { title: "Failed", icon: `${RING}M5.7 5.7l4.6 4.6M10.3 5.7l-4.6 4.6` },
  partial: { title: "Child runs failed", icon: `${RING}M8 4.6v4M8 11v.3` },
  abort: { title: "Aborted or abandoned", icon: `${RING}M5 8h6` },
  unknown: { title: "No known run", icon: RING },
};

export function kindOfRun(run) {
  if (run?.failedChildren && run.state !== "FAIL") return "partial";
  return run?.abandoned ? "abort" : (run?.state ?? "unknown").toLowerCase();
}

export const kindOf = (node) => node.kind ?? (node.type === "dataset" ? "dataset" : kindOfRun(node.latestRun));

const WORST_FIRST = ["fail", "partial", "abort", "running", "unknown", "complete", "dataset"];

export const worstKind = (kinds) => WORST_FIRST.find((kind) => kinds.includes(kind)) ?? "unknown";

export function iconOf(kind, title = KINDS[kind].title) {
  const props = { viewBox: "0 0 16 16", class: `kind-icon kind-${kind}`, role: "img", "aria-label": title };
  return svg("svg", props, svg("path", { d: KINDS[kind].icon }));
}
