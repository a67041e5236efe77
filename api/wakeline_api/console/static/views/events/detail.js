import { actionButton } from "../../lib/actions.js";
import { get, getBytes, may } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { href } from "../../lib/router.js";
import { badge, facts, number, pageHead, panel, table, time } from "../../lib/widgets.js";
import { statusBadges } from "./list.js";
import { eventLink, eventPath, eventTitle, loadEvent, verdict } from "./parts.js";
import { payloadTree, problemsOf } from "./payload.js";

const ASSETS_AT_ONCE = 25;
const RAW_BYTES_SHOWN = 20_000;

export async function renderDetail(root, id, signal) {
  const event = await loadEvent(id, signal);
  const [payload, assets] = await Promise.all([
    !may("read") ? withheldPanel() : event.payload === null ? rawPanel(id, signal) : payloadPanel(event),
    assetsPanel(event, signal),
  ]);
  const outcome = h("div", { class: "slot" });
  const needsFix = event.status === "failed" && !event.resolved;
  const fix = { class: needsFix ? "button primary" : "button", href: href(["failures", id]) };
  fill(
    root,
    pageHead(
      [eventTitle(event), " ", statusBadges(event)],
      [h("a", { href: href("events") }, "Events"), " / ", h("span", { class: "mono" }, event.id)],
      event.status === "processed" && event.runId && h("a", { class: "button", href: href(["runs", event.runId]) }, "Its run"),
      may("read") && actionButton("Download", null, outcome, () => download(id)),
      may("admin") && event.status !== "pending" && h("a", fix, needsFix ? "Fix and replay" : "Replay"),
    ),
    outcome,
    verdict(event),
    h(
      "div",
      { class: "with-aside" },
      h("div", { class: "stack" }, runErrorPanel(event), payload, event.attempts?.length > 0 && attemptsPanel(event.attempts)),
      h("div", { class: "stack" }, panel("Details", details(event)), assets),
    ),
  );
}

function details(event) {
  const filterLink = (name) => event[name] && h("a", { href: href("events", { [name]: event[name] }) }, event[name]);
  const { origin } = event;
  return facts([
    ["Type", event.eventType],
    ["Event time", event.eventTime && time(event.eventTime)],
    ["Job", filterLink("jobName")],
    ["Namespace", filterLink("jobNamespace")],
    ["Run", filterLink("runId")],
    ["Producer", filterLink("producer")],
    ["Received", time(event.createdAt)],
    ["Sent by", event.createdBy],
    ["Origin", origin && `${origin.topic}, partition ${origin.partition}, offset ${origin.offset}`],
    ["Corrects", event.replayOf && eventLink(event.replayOf)],
  ]);
}

function runErrorPanel({ payload }) {
  const { message, stackTrace } = payload?.run?.facets?.errorMessage ?? {};
  if (typeof message !== "string") return null;
  const trace = typeof stackTrace === "string" && h("pre", null, stackTrace);
  const folded = trace && h("details", null, h("summary", { class: "muted" }, "Stack trace"), trace);
  return panel("The run's error", h("div", { class: "stack" }, h("pre", { class: "raw" }, message), folded));
}

function withheldPanel() {
  return panel("Payload", h("p", { class: "muted" }, "A payload can hold credentials, so it needs a token with the scope read."));
}

function payloadPanel(event) {
  const problems = problemsOf(event);
  const tree = h("div", null, payloadTree(event.payload, problems));
  let unfolded = false;
  function toggle(click) {
    unfolded = !unfolded;
    fill(click.target, unfolded ? "Fold" : "Unfold all");
    fill(tree, payloadTree(event.payload, problems, { unfolded }));
  }
  return panel(["Payload", h("button", { class: "quiet", onclick: toggle }, "Unfold all")], tree);
}

async function rawPanel(id, signal) {
  const bytes = await getBytes(eventPath(id, "raw"), { signal });
  const size = `${bytes.byteLength > RAW_BYTES_SHOWN ? "The start of " : ""}${number(bytes.byteLength)} bytes`;
  const text = new TextDecoder().decode(bytes.slice(0, RAW_BYTES_SHOWN));
  return panel(["Message as received", h("span", { class: "muted" }, size)], h("pre", { class: "raw" }, text));
}

async function assetsPanel({ assetsCreated: ids, status }, signal) {
  if (!ids.length) return panel("Assets", h("p", { class: "muted" }, `A ${status} event adds no lineage.`));
  const list = h("ul", { class: "asset-list" });
  const outcome = h("div", { class: "slot" });
  const more = actionButton("Show more", { class: "quiet" }, outcome, showMore);
  async function showMore() {
    const next = ids.slice(list.children.length, list.children.length + ASSETS_AT_ONCE);
    list.append(...(await Promise.all(next.map((asset) => assetItem(asset, signal)))));
    more.hidden = list.children.length === ids.length;
  }
  await showMore();
  return panel(["Assets", h("span", { class: "muted" }, number(ids.length))], list, more, outcome);
}

async function assetItem(id, signal) {
  // The event is worth showing even when an asset's name cannot be had.
  const asset = await get(`assets/${encodeURIComponent(id)}`, {}, { signal }).catch(() => ({ name: id, type: "asset" }));
  const link = h("a", { href: href([asset.type === "job" ? "jobs" : "datasets", id]) }, asset.name);
  return h("li", null, h("div", null, link, h("div", { class: "small muted" }, asset.namespace)), badge(asset.type));
}

function attemptsPanel(attempts) {
  const columns = [
    ["Time", (attempt) => h("a", { href: href(["failures", attempt.replayId]) }, time(attempt.at)), "tight"],
    ["By", (attempt) => attempt.by],
    ["Result", (attempt) => [badge(attempt.result), " ", attempt.errorCode]],
    ["Correction", (attempt) => attempt.correctedId && eventLink(attempt.correctedId, "Open")],
  ];
  return panel("Replays", table(columns, attempts));
}

async function download(id) {
  const url = URL.createObjectURL(new Blob([await getBytes(eventPath(id, "raw"))]));
  h("a", { href: url, download: `${id}.json` }).click();
  URL.revokeObjectURL(url);
}
