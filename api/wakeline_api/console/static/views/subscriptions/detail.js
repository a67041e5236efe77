import { get } from "../../lib/api.js";
import { empty, fill, h } from "../../lib/dom.js";
import { href, navigate } from "../../lib/router.js";
import { counted, facts, number, pageHead, panel, table, time } from "../../lib/widgets.js";
import { countsOf, resourceOf, statusBadge, SUBSCRIPTIONS, worstStatus } from "./status.js";

const PAGE_SIZE = 25;

export async function renderDetail(root, id, params, signal) {
  const subscription = await get(`${SUBSCRIPTIONS}/${encodeURIComponent(id)}`, { fields: "statusDetails" }, { signal });
  const offset = Number(params.get("offset") ?? 0);
  const [counts, failures] = await Promise.all([
    countsOf(subscription, signal),
    // One more than a page, to learn whether another follows.
    get(`${SUBSCRIPTIONS}/id/${subscription.id}/failedEvents`, { limit: PAGE_SIZE + 1, paginationOffset: offset }, { signal }),
  ]);
  const lag = counts.relevantUnprocessedEventsCount;
  fill(
    root,
    pageHead(
      subscription.name,
      subscription.description,
      h("a", { class: "button", href: href("subscriptions") }, "All subscriptions"),
      h("button", { id: "refresh", onclick: () => navigate(location.hash) }, "Refresh"),
    ),
    h(
      "div",
      { class: "columns subscription-summary" },
      panel(
        ["Delivery", statusBadge(worstStatus(subscription))],
        facts([
          ["Lag", lag ? `${counted(lag, "event")} waiting` : "Up to date"],
          ["Sent", number(counts.successfulEventsCount)],
          ["Failed", number(counts.failedEventsCount)],
        ]),
      ),
      panel("Filters", facts([["About", resourceOf(subscription)], ...rulesOf(subscription)])),
    ),
    panel("Destinations", table(DESTINATION_COLUMNS, subscription.destinations)),
    panel("Failed deliveries", failuresOf(subscription, failures, offset)),
  );
}

function rulesOf({ input, filteringRules: { rules, actions } }) {
  const titles = new Map([...(rules ?? []), ...(actions ?? [])].map(({ name, displayName }) => [name, displayName]));
  return [...(input?.filters ?? []), ...(input?.actions ?? [])].map((rule) => {
    const values = (rule.arguments ?? []).flatMap((argument) => argument.input).join(", ");
    const words = rule.effect === "exclude" ? `Not ${values}` : values || "Yes";
    return [titles.get(rule.name) ?? rule.name, words];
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
  ["Next attempt (UTC)", ({ statusDetails }) => time(statusDetails.nextAttempt), "tight"],
  ["Last sent (UTC)", ({ statusDetails }) => time(statusDetails.lastSuccessfulAt), "tight"],
];

function failuresOf({ id, destinations }, failures, offset) {
  if (!failures.length && !offset) return empty("No failed deliveries", "An event is listed here once its retries are used up.");
  const endpoints = new Map(destinations.map((each) => [each.id, each.config.endpoint]));
  const endpointOf = ({ failingSubscriptionId }) => h("code", null, endpoints.get(failingSubscriptionId) ?? "removed");
  const payload = (event) =>
    h("details", null, h("summary", null, event.entityFullyQualifiedName), h("pre", { class: "change-event" }, JSON.stringify(event, null, 2)));
  const columns = [
    ["Time (UTC)", ({ timestamp }) => time(timestamp), "tight"],
    ["Change", ({ changeEvent }) => changeEvent.eventType, "tight"],
    ["Entity", ({ changeEvent }) => payload(changeEvent)],
    ...(destinations.length > 1 ? [["Destination", endpointOf]] : []),
    ["Reason", ({ reason }) => reason],
  ];
  const turn = (label, to) => h("a", { class: "button", href: href(["subscriptions", id], { offset: to }) }, label);
  const turns = [
    offset > 0 && turn("Newer", Math.max(0, offset - PAGE_SIZE)),
    failures.length > PAGE_SIZE && turn("Older", offset + PAGE_SIZE),
  ];
  return [table(columns, failures.slice(0, PAGE_SIZE)), turns.some(Boolean) && h("div", { class: "pager row" }, turns)];
}
