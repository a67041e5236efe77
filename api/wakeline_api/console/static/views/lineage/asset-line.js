// An asset as a line of a list.

import { h } from "../../lib/dom.js";
import { badge } from "../../lib/widgets.js";
import { iconOf, kindOf } from "./kinds.js";

/** A long name wraps after its separators, not within a word. */
export const wrapping = (name) => name.split(/(?<=[._/])/).map((part, index) => [index > 0 && h("wbr"), part]);

export function assetLine(asset) {
  return h(
    "span",
    { class: "asset-line" },
    iconOf(kindOf(asset), asset.type === "job" && !("latestRun" in asset) ? "Job" : undefined),
    h("span", null, h("span", null, wrapping(asset.name)), h("small", { class: "muted" }, asset.namespace)),
    asset.deleted && badge("deleted", "bad"),
  );
}
