// Cytoscape's stylesheet, in the colours that the page's theme has at the moment.

import { KINDS } from "./kinds.js";

export const FONT_SIZE = 13;
export const LINE_HEIGHT = 1.25;
export const ICON_ROOM = 33;

/** Cytoscape reads only plain colours, so the browser paints each variable and the pixel is read back. */
export function paletteOf(container) {
  const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  return (value) => {
    container.style.color = value;
    pixel.fillStyle = getComputedStyle(container).color;
    pixel.fillRect(0, 0, 1, 1);
    return `rgb(${pixel.getImageData(0, 0, 1, 1).data.slice(0, 3).join(",")})`;
  };
}

function iconImage(kind, stroke) {
  const svg =
    `<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64" viewBox="0 0 16 16"><path d="${KINDS[kind].icon}" ` +
    `fill="none" stroke="${stroke}" stroke-width="1.4" stroke-linecap="round" stroke-linejoin="round"/></svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

function moreImage(fill, stroke) {
  const svg =
    `<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64" viewBox="0 0 16 16"><circle cx="8" cy="8" r="7" fill="${fill}"/>` +
    `<path d="M8 4.5v7M4.5 8h7" stroke="${stroke}" stroke-width="1.6" stroke-linecap="round"/></svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

export function stylesheetFor(container) {
  const paint = paletteOf(container);
  const colour = (name) => paint(`var(--graph-${name})`);
  const tint = (name, share) => paint(`color-mix(in srgb, var(--graph-${name}) ${share}%, var(--graph-card))`);
  const line = (name) => ({ "line-color": colour(name), "target-arrow-color": colour(name) });
  const edgeLabel = {
    "font-family": getComputedStyle(container).fontFamily,
    "font-size": FONT_SIZE - 3,
    "text-background-color": colour("ground"),
    "text-background-opacity": 1,
    "text-margin-y": -8,
  };
  const icons = Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, iconImage(kind, colour(kind))]));
  const plus = moreImage(colour("accent"), colour("card"));
  const kinds = Object.keys(KINDS).map((kind) => [
    `node.${kind}`,
    {
      "background-color": tint(kind, kind === "dataset" ? 0 : 15),
      "border-color": tint(kind, 60),
      "background-image": icons[kind],
    },
  ]);
  return Object.entries({
    node: {
      width: "data(width)",
      height: "data(height)",
      shape: "round-rectangle",
      "corner-radius": 4,
      "border-width": 1.2,
      label: "data(label)",
      color: colour("text"),
      "font-family": getComputedStyle(container).fontFamily,
      "font-size": FONT_SIZE,
      "font-weight": 500,
      "line-height": LINE_HEIGHT,
      "min-zoomed-font-size": 4,
      "text-wrap": "wrap",
      "text-valign": "center",
      "text-halign": "right",
      "text-justification": "left",
      "text-margin-x": "data(textShift)",
      "background-width": 16,
      "background-height": 16,
      "background-position-x": 11,
      "overlay-opacity": 0,
    },
    "node.job": { "corner-radius": 22 },
    ...Object.fromEntries(kinds),
    "node.pipeline, node.bundle": { "border-style": "double", "border-width": 5, "corner-radius": 10 },
    // The icon, and a plus at the upper corner of each side that has more.
    "node.more": {
      "background-image": (node) => [icons[node.data("kind")], plus, plus],
      "background-image-opacity": (node) => [1, ...["upstream", "downstream"].map((side) => Number(node.data("more").includes(side)))],
      "background-width": [16, 16, 16],
      "background-height": [16, 16, 16],
      "background-position-x": ["11px", "0%", "100%"],
      "background-position-y": ["50%", "0%", "0%"],
      "background-offset-x": [0, -5, 5],
      "background-offset-y": [0, -5, -5],
      "background-clip": ["none", "none", "none"],
      "background-image-containment": ["over", "over", "over"],
      "bounds-expansion": 5,
    },
    "node.left-out": { display: "none" },
    "node.added": { "border-color": colour("accent") },
    "node.deleted, node.beyond, node.added": { "border-style": "dashed", color: colour("muted"), "background-color": colour("ground") },
    "node.start": { "border-width": 2.5, "border-color": colour("accent") },
    "node.chosen": { "outline-width": 5, "outline-color": colour("accent"), "outline-opacity": 0.3 },
    edge: { width: 1.4, ...line("edge"), "target-arrow-shape": "triangle", "arrow-scale": 0.8, events: "no" },
    "edge.forward": {
      "curve-style": "unbundled-bezier",
      "source-endpoint": "50% 0",
      "target-endpoint": "-50% 0",
      "edge-distances": "endpoints",
      "control-point-weights": "data(along)",
      "control-point-distances": "data(across)",
    },
    "edge.backward": { "curve-style": "unbundled-bezier", "control-point-distances": 70 },
    "edge:loop": { "curve-style": "bezier", "control-point-step-size": 60 },
    "edge.alias, edge.parent, edge.precedes": { "line-style": "dashed", "line-dash-pattern": [2, 3], width: 1.8 },
    "edge.alias": { "target-arrow-shape": "none" },
    "edge.lapsed, edge.gap, edge.added": { "line-style": "dashed", "line-dash-pattern": [7, 5] },
    "edge.near": { width: 2, ...line("accent"), "z-index": 1 },
    // After "near", so that choosing a node does not hide them. A label, since colour is never the only sign.
    ...Object.fromEntries(
      [
        ["edge.added", "accent", "added"],
        ["edge.removed", "muted", "removed"],
        ["edge.run-running", "running", "running"],
        ["edge.run-abort", "abort", "stopped"],
        ["edge.run-fail, edge.run-partial", "fail", "failed"],
        // Below the line, since a bundle may have a gap and a failed write along the same one.
        ["edge.gap", "gap", "gap", { "text-margin-y": 8 }],
      ].map(([selector, name, label, more]) => [selector, { ...line(name), ...edgeLabel, color: colour(name), label, ...more }]),
    ),
    core: { "active-bg-opacity": 0 },
  }).map(([selector, style]) => ({ selector, style }));
}
