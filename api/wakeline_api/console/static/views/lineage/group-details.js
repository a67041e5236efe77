// The side panel of a collapsed pipeline or a bundle: its members, those that failed first.

import { h, notice } from "../../lib/dom.js";
import { href } from "../../lib/router.js";
import { badge, counted, number } from "../../lib/widgets.js";
import { nodeList } from "./node-list.js";

export function groupDetails(group, { asOf }, actions) {
  const { id, type, name, namespace, members, failed, root, tables = [] } = group;
  const isPipeline = type === "pipeline";
  const all = counted(members.length, isPipeline ? "step" : group.noun);
  return [
    h(
      "header",
      null,
      badge(type),
      h("h2", null, name),
      h("p", { class: "muted small" }, namespace),
      h(
        "div",
        { class: "row" },
        h("button", { onclick: () => actions.open(id) }, isPipeline ? "Show its steps" : `Draw all ${number(members.length)}`),
        isPipeline && h("a", { class: "button", href: href(["jobs", root.id], { asOf }) }, "Job page"),
      ),
    ),
    failed > 0 && notice("bad", `${number(failed)} of ${all} ${group.noun === "dataset" ? "had a failed last write" : "failed"}.`),
    isPipeline && h("p", { class: "muted small" }, "These are its steps and own tables within this graph. It may have others."),
    nodeList([...members, ...tables], actions, "Members", new Set(members.slice(0, failed))),
  ];
}
