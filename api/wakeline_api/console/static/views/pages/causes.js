// Why an asset is stale or wrong.

import { h } from "../../lib/dom.js";
import { assetLink, runLink } from "../../lib/links.js";
import { badge, counted, time } from "../../lib/widgets.js";
import { aside, caveatsOf, loadedPanel, longList, ownerNames } from "./frame.js";

const KINDS = {
  failedRun: ["failed run", "bad"],
  failedTest: ["failed test", "bad"],
  late: ["late", "warn"],
  volumeDrop: ["fewer rows", "warn"],
  schemaChange: ["schema changed", "info"],
  codeChange: ["SQL changed", "info"],
};

export const causeMark = (kind) => badge(...(KINDS[kind] ?? [kind]));

export function causesPanel({ causes, asOf, signal }) {
  function line({ kind, asset, depth, at, run, message }) {
    const about = [depth > 0 && `${counted(depth, "step")} upstream`, ownerNames(asset)].filter(Boolean);
    return h(
      "li",
      null,
      h("div", { class: "row" }, causeMark(kind), assetLink(asset, asOf, { brief: true })),
      h("p", { class: "error-text" }, message),
      h("div", { class: "row small muted" }, h("span", null, about.map((words) => `${words} · `), time(at)), run && runLink(run, asOf, "Its run")),
    );
  }

  async function load() {
    const answer = await causes();
    const draw = (some) => h("ol", { class: "timeline" }, some.map(line));
    return [
      answer.causes.length > 1 && aside("The likeliest origin comes first."),
      answer.causes.length
        ? longList(answer.causes, { draw, textOf: ({ asset, message }) => `${asset.name} ${message}`, noun: "causes", first: 6 })
        : aside("No failure, delay or recent change was found here or upstream."),
      caveatsOf(answer),
    ];
  }
  return loadedPanel("Faults and changes, here or upstream", load, signal);
}
