// What the lineage view shows, and the URL that says so.

import { href } from "../../lib/router.js";

const DEFAULTS = {
  asset: "",
  column: "",
  direction: "both",
  depth: "2",
  view: "jobs",
  parents: "",
  names: "",
  asOf: "",
  maxNodes: "500",
  expand: "",
  selected: "",
};

export const EVERY_LEVEL = "100";

export function placeFrom(params) {
  return Object.fromEntries(Object.entries(DEFAULTS).map(([name, usual]) => [name, params.get(name) || usual]));
}

export function hashOf(place) {
  const unusual = Object.entries(place).filter(([name, value]) => value && value !== DEFAULTS[name]);
  return href("lineage", Object.fromEntries(unusual));
}

export const expandedIn = (place) => place.expand.split(",").filter(Boolean);

/** The change that starts the walk afresh from an asset. A trace is followed to its ends. */
export function startAt(place, asset, column = "") {
  const depth = column ? EVERY_LEVEL : place.column ? DEFAULTS.depth : place.depth;
  return { asset, column, depth, expand: "", selected: "" };
}
