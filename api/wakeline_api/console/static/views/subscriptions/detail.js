// One subscription: how it is doing, what it sent, and what an admin can do with it.

import { actionButton, confirmed } from "../../lib/actions.js";
import { get, may, send } from "../../lib/api.js";
import { empty, fill, h, notice } from "../../lib/dom.js";
import { dropDraft } from "../../lib/drafts.js";
import { keepFresh, keepingPlace } from "../../lib/refreshing.js";
import { href, navigate } from "../../lib/router.js";
import { counted, facts, number, pageHead, panel, table, time } from "../../lib/widgets.js";
import { countsOf, patch, resourceOf, statusBadge, SUBSCRIPTIONS, tryDestinations, worstStatus } from "./status.js";
import { changeOf, changesTable, entityOf, valueLabels, warningNotices } from "./words.js";

const PAGE_SIZE = 25;

export async function renderDetail(root, id, params, signal) {
  const [head, banner, outcome] = ["", "slot", "stack slot"].map((kind) => h("div", { class: kind }));
  const content = h("div", { class: "stack subscription" });
  const showValue = valueLabels(signal);
  let [drawn, version] = [];

  async function refresh() {
    const subscription = await get(`${SUBSCRIPTIONS}/${encodeURIComponent(id)}`, { fields: "statusDetails,warnings" }, { signal });
    // One more than a page, to learn whether another follows.
    const page = (list, offset) => get(`${SUBSCRIPTIONS}/id/${subscription.id}/${list}`, { limit: PAGE_SIZE + 1, paginationOffset: params.get(offset) }, { signal });
    const answers = await Promise.all([countsOf(subscription, signal), page("failedEvents", "offset"), page("listSuccessfullySentChangeEvents", "sent")]);
    if (version !== subscription.version) {
      version = subscription.version;
      fill(outcome); // a test was of the version before
      keepingPlace(head, () => fill(head, pageHead(subscription.name, subscription.description, actions(subscription, outcome, refresh, signal))));
    }
    // Drawing the same again would close an event that someone is reading.
    const parts = body(subscription, ...answers, params, showValue);
    const state = JSON.stringify([subscription, answers[0].relevantUnprocessedEventsCount, answers.slice(1)]);
    if (state !== drawn) keepingPlace(content, () => fill(content, parts));
    drawn = state;
  }

  fill(root, head, banner, outcome, content);
  await keepFresh(refresh, { banner, content, signal });
}

function actions(subscription, outcome, refresh, signal) {
  const { id, name, enabled, destinations } = subscription;
  const reading = [h("a", { class: "button", href: href("subscriptions") }, "All subscriptions"), h("button", { id: "refresh", onclick: () => navigate(location.hash) }, "Refresh")];
  if (!may("admin")) return reading;

  async function test() {
    fill(outcome, notice("info", "Sending a test message…"));
    fill(outcome, await tryDestinations(destinations.map(({ statusDetails, ...each }) => each), id));
  }

  async function remove() {
    if (!(await confirmed(`Delete ${name}?`, "What is waiting is never sent, and its secrets and records are removed for good.", "Delete"))) return;
    await send("DELETE", `${SUBSCRIPTIONS}/${id}`);
    dropDraft(`subscription.${id}`);
    if (!signal.aborted) navigate(href("subscriptions"), { replace: true });
  }

  return [
    reading,
    actionButton("Send a test", {}, outcome, test),
    actionButton(enabled ? "Pause" : "Resume", { id: "pause" }, outcome, () => patch({ id }, { enabled: !enabled }).then(refresh)),
    actionButton("Delete", {}, outcome, remove),
    h("a", { class: "button primary", href: href(["subscriptions", id, "edit"]) }, "Edit"),
  ];
}

function body(subscription, counts, failures, sent, params, showValue) {
  const { id, enabled, destinations, filteringRules, warnings } = subscription;
  const lag = counts.relevantUnprocessedEventsCount;
  const titleOf = (path) => filteringRules[path.includes("actions") ? "actions" : "rules"][path.split(".")[2]].displayName;
  const endpoints = new Map(destinations.map((each) => [each.id, each.config.endpoint]));
  const failureColumns = [
    ["Time (UTC)", ({ timestamp }) => time(timestamp), "tight"],
    ["Change", ({ changeEvent }) => changeOf(changeEvent)],
    ["Of", ({ changeEvent }) => entityOf(changeEvent)],
    ["Destination", ({ failingSubscriptionId }) => h("code", null, endpoints.get(failingSubscriptionId) ?? "removed")],
    ["Reason", ({ reason }) => reason],
  ];

  function paged(draw, rows, name, whenEmpty) {
    const offset = Number(params.get(name) ?? 0);
    if (!rows.length && !offset) return empty(...whenEmpty);
    const turn = (label, to) => h("a", { class: "button", href: href(["subscriptions", id], { ...Object.fromEntries(params), [name]: to }) }, label);
    const turns = [offset > 0 && turn("Newer", Math.max(0, offset - PAGE_SIZE)), rows.length > PAGE_SIZE && turn("Older", offset + PAGE_SIZE)];
    return [draw(rows.slice(0, PAGE_SIZE)), turns.some(Boolean) && h("div", { class: "pager row" }, turns)];
  }

  const delivery = [
    ["Lag", lag ? `${counted(lag, "event")} waiting` : "Up to date"],
    ["Sent", number(counts.successfulEventsCount)],
    ["Failed", number(counts.failedEventsCount)],
  ];
  return [
    !enabled && notice("info", "Paused. Matching changes wait, and are sent when it resumes."),
    warningNotices(warnings, titleOf),
    h(
      "div",
      { class: "columns subscription-summary" },
      panel(["Delivery", statusBadge(worstStatus(subscription))], facts(delivery)),
      panel("Filters", facts([["About", resourceOf(subscription)], ...rulesOf(subscription, showValue)])),
    ),
    panel("Destinations", table(DESTINATION_COLUMNS, destinations)),
    panel("Failed deliveries", paged((rows) => table(failureColumns, rows), failures, "offset", ["No failed deliveries", "An event is listed here once its retries are used up."])),
    panel("Sent", paged(changesTable, sent, "sent", ["Nothing to list", "A change is listed here once every destination has taken it, until it is pruned from the log."])),
  ];
}

function rulesOf({ input, filteringRules: { rules, actions } }, showValue) {
  const titles = new Map([...rules, ...actions].map(({ name, displayName }) => [name, displayName]));
  return [...input.filters, ...input.actions].map((rule) => {
    const values = rule.arguments.flatMap(({ name, input: given }) => given.map((value) => h("span", { class: "picked" }, showValue(name, value))));
    const isExcluded = rule.effect === "exclude";
    return [titles.get(rule.name), values.length ? h("div", { class: "row" }, isExcluded && "Not", values) : isExcluded ? "No" : "Yes"];
  });
}

const DESTINATION_COLUMNS = [
  ["Type", ({ type }) => type, "tight"],
  ["Endpoint", ({ config }) => h("code", null, config.endpoint)],
  ["Status", ({ statusDetails }) => statusBadge(statusDetails.status)],
  [
    "Last failure",
    ({ statusDetails: { lastFailedAt, lastFailedReason } }) =>
      lastFailedAt && [lastFailedReason, h("div", { class: "muted small" }, time(lastFailedAt))],
  ],
  ["Next retry (UTC)", ({ statusDetails }) => time(statusDetails.nextRetryAt ?? statusDetails.nextAttempt), "tight"],
  ["Last sent (UTC)", ({ statusDetails }) => time(statusDetails.lastSuccessfulAt), "tight"],
];
