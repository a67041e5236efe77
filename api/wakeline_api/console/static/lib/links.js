// Links to assets and runs, and the marks that go with them. Each takes the page's `asOf`, and keeps it.

import { h, svg } from "./dom.js";
import { href } from "./router.js";
import { badge, counted } from "./widgets.js";

const TYPES = {
  dataset: { title: "Dataset", view: "datasets", icon: "M2 3h12v10H2zM2 6.5h12M6 6.5V13" },
  job: { title: "Job", view: "jobs", icon: "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 1 0 0-13M6.7 5.6v4.8L10.6 8z" },
};
const HEALTH_TONES = { ok: "ok", late: "warn", failed: "bad" };

export const assetHref = ({ type, id }, asOf) => href([TYPES[type].view, id], { asOf });
export const runHref = ({ id }, asOf) => href(["runs", id], { asOf });
export const impactHref = ({ id }, asOf, column) => href(["impact", id], { column, asOf });
/** A trace of a column is followed to its ends. */
export const graphHref = ({ id }, asOf, column) => href("lineage", { asset: id, column, depth: column && 100, asOf });

/** A table for a dataset, and a play button for a job. */
export function typeMark(type) {
  const { title, icon } = TYPES[type];
  return svg("svg", { viewBox: "0 0 16 16", class: `type-mark ${type}`, role: "img", "aria-label": title }, svg("path", { d: icon }));
}

/** Its mark and its name, with its namespace below unless `brief`. */
export function assetLink(asset, asOf, { brief = false } = {}) {
  const name = h("a", { href: assetHref(asset, asOf), title: brief && asset.namespace }, asset.name);
  return h("span", { class: "asset-link" }, typeMark(asset.type), h("span", null, name, !brief && h("small", { class: "muted" }, asset.namespace)));
}

export const jobOf = (run) => ({ type: "job", id: run.job, namespace: run.jobNamespace, name: run.jobName });

/** Run ids that begin with a time differ at their end. */
export function runLink(run, asOf, label = h("code", null, run.runId.slice(-8))) {
  return h("a", { href: runHref(run, asOf), title: run.runId }, label);
}

/** `state` is ok, late, failed or unknown. */
export const healthMark = (state) => badge(state, HEALTH_TONES[state] ?? "");

/** A run with a failed run below it is no success, whatever it reported. */
export function runMark({ state, failedChildren, abandoned }) {
  if (failedChildren && state !== "FAIL") return badge(`${state}, ${counted(failedChildren, "failed child run")}`, "bad");
  return abandoned ? badge("ABANDONED", "warn") : badge(state);
}
