// The parts that a dataset's page and a job's page have in common.

import { get, may } from "../../lib/api.js";
import { asOfIn } from "../../lib/as-of.js";
import { empty, fill, h, notice } from "../../lib/dom.js";
import { assetHref, assetLink, graphHref, healthMark, impactHref, runLink, runMark } from "../../lib/links.js";
import { href, navigate } from "../../lib/router.js";
import { badge, facts, time } from "../../lib/widgets.js";
import { aside, head, linkButton, loadedPanel, longList, ownerNames, tagText } from "./frame.js";
import { hasFailed, hasSucceeded } from "./run-parts.js";
import { assetPath, existedAt, snapshotOf } from "./snapshot.js";

/** `body` gets the page: `{today, asOf, params, signal}`, and `snapshot`, `health` and `causes`, which fetch once. */
export async function renderAsset(root, { parts, params, signal }, type, body) {
  if (!parts.length) return navigate(href("catalog", { type, asOf: params.get("asOf") }), { replace: true });
  const asOf = asOfIn(params);
  const today = await get(assetPath(parts[0]), {}, { signal });
  if (today.type !== type) return navigate(assetHref(today, asOf), { replace: true });
  const links = [
    linkButton("Graph", graphHref(today, asOf)),
    linkButton("Impact", impactHref(today, asOf)),
    linkButton("Events", href("events", { asset: today.id, to: asOf })),
    may("admin") && linkButton("Watch", href(["subscriptions", "new"], { watch: today.id })),
  ];
  const [state, doubt] = [h("span", { class: "slot" }), h("span", { class: "slot" })];
  const top = head({ type, title: today.name, marks: [state, doubt], about: today.namespace, links }, asOf);
  if (!existedAt(today, asOf)) return fill(root, top, notYetSeen(today));
  const snapshot = once(() => snapshotOf(today, asOf, signal));
  const health = once(async () => {
    const answer = await get(assetPath(today.id, "health"), { asOf }, { signal });
    fill(state, healthMark(answer.state));
    return answer;
  });
  const causes = once(async () => {
    const answer = await get(assetPath(today.id, "causes"), { asOf }, { signal });
    // Health goes by the asset's own runs, and says ok even if a failure before it kept it from running.
    const isFaulty = answer.causes.some(({ kind, depth }) => kind === "failedRun" || (depth > 0 && ["failedTest", "late"].includes(kind)));
    health().then((own) => isFaulty && ["ok", "unknown"].includes(own.state) && fill(doubt, badge("fault upstream", "warn")), () => {});
    return answer;
  });
  fill(root, top, body({ today, asOf, params, signal, snapshot, health, causes }));
}

export const notYetSeen = (asset) => empty(`This ${asset.type} was not known yet`, "It was first seen at ", time(asset.firstSeen), " UTC.");

/** A failure is not kept, so that trying again asks again. */
function once(load) {
  let result;
  return () =>
    (result ??= load().catch((error) => {
      result = undefined;
      throw error;
    }));
}

export function aboutPanel({ snapshot, asOf, signal }) {
  async function load() {
    const asset = await snapshot();
    const status = ["deleted", "retired", "temporary"].filter((word) => asset[word]).map((word) => badge(word, "warn"));
    return [
      asset.description && h("p", { class: "prose" }, asset.description),
      facts([
        ["Status", status.length > 0 && h("span", { class: "row" }, status)],
        ["Owners", ownerNames(asset) || aside("None reported")],
        ["Tags", asset.tags.map(tagText).join(", ")],
        ["First seen", time(asset.firstSeen)],
        ["Last seen", time(asset.lastSeen)],
        ["Other names", asset.otherNames.length > 0 && assetList(asset.otherNames, asOf, "names")],
      ]),
      asset.hasUnaskedNames && notice("warn", "Columns, owners and tags are those of its first ten names."),
    ];
  }
  return loadedPanel("About", load, signal);
}

/** Those of one `type` on one `side`, `before` or `after`. The other type is listed too if it has a title. */
export function neighboursPanel({ title, side, type, none, othersTitle }, { snapshot, asOf, signal }) {
  async function load() {
    const { assets, isCut } = (await snapshot())[side];
    const { true: kept = [], false: others = [] } = Object.groupBy(assets, (asset) => asset.type === type);
    return [
      isCut && notice("warn", "It has too many neighbours to fetch, so some may be missing here."),
      kept.length ? assetList(kept, asOf, title.toLowerCase()) : !isCut && aside(none),
      othersTitle && others.length > 0 && h("div", null, h("h3", { class: "muted" }, othersTitle), assetList(others, asOf, "datasets")),
    ];
  }
  return loadedPanel(title, load, signal);
}

/** A write is shown with its run. Another job's latest run is shown unless it succeeded, which says little of the job's health. */
const shownRun = (asset) => (asset.relation === "writes" ? asset.lastRun : !hasSucceeded(asset.latestRun) && asset.latestRun);

/** Failures come first, since a long list shows only its start. */
export function assetList(assets, asOf, noun) {
  function line(asset) {
    const run = shownRun(asset);
    return h("li", null, assetLink(asset, asOf), run && runLink(run, asOf, runMark(run)));
  }
  const draw = (some) => h("ul", { class: "lines" }, some.map(line));
  const sorted = assets.toSorted((one, other) => hasFailed(shownRun(other)) - hasFailed(shownRun(one)));
  return longList(sorted, { draw, textOf: ({ name, namespace }) => `${name} ${namespace}`, noun });
}
