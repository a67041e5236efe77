// What the lineage view shows, and the URL that says so.

import { asOfIn } from "../../lib/as-of.js";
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
  maxNodes: "",
  added: "",
  expand: "",
  open: "",
  closed: "",
  selected: "",
};

export const EVERY_LEVEL = "100";
export const USUAL_NODES = 500;
export const MOST_NODES = 2000;

export function placeFrom(params) {
  const place = Object.fromEntries(Object.entries(DEFAULTS).map(([name, usual]) => [name, params.get(name) || usual]));
  return { ...place, asOf: asOfIn(params) };
}

export function hashOf(place) {
  const unusual = Object.entries(place).filter(([name, value]) => value && value !== DEFAULTS[name]);
  return href("lineage", Object.fromEntries(unusual));
}

export const idsIn = (list) => list.split(",").filter(Boolean);
export const without = (list, id) => idsIn(list).filter((each) => each !== id).join(",");
export const including = (list, id) => [...new Set([...idsIn(list), id])].join(",");

/** The change that starts the walk afresh from an asset. A trace is followed to its ends. */
export function startAt(place, asset, column = "") {
  const depth = column ? EVERY_LEVEL : place.column ? DEFAULTS.depth : place.depth;
  return { asset, column, depth, expand: "", open: "", closed: "", selected: "" };
}
