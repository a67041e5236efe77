import { h } from "../../lib/dom.js";
import { iconOf, KINDS } from "./kinds.js";

const STROKES = [
  ["solid", "Current"],
  ["dashed", "Not current"],
  ["dotted", "Alias, parent or order"],
  ["failed", "Write failed"],
  ["gap", "Gap in a trace"],
];

export function legend() {
  const [dataset, ...jobs] = Object.entries(KINDS).map(([kind, { title }]) => h("span", null, iconOf(kind), title));
  const strokes = STROKES.map(([stroke, title]) => h("span", null, h("i", { class: stroke }), title));
  return h(
    "div",
    { class: "graph-legend", role: "group", "aria-label": "Legend" },
    h("div", null, dataset, h("span", null, h("i", { class: "group" }), "Pipeline or bundle"), h("span", null, h("b", null, "+"), "More neighbours")),
    h("div", null, h("strong", null, "Job's last run"), jobs),
    h("div", null, strokes),
  );
}
