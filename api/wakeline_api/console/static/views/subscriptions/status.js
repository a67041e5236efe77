// How a subscription and its destinations are doing.

import { get, send } from "../../lib/api.js";
import { notice } from "../../lib/dom.js";
import { badge } from "../../lib/widgets.js";

export const SUBSCRIPTIONS = "/api/v1/events/subscriptions";

// The worst first.
const STATUSES = new Map([
  ["retryLimitReached", ["retry limit reached", "bad"]],
  ["failed", ["failed", "bad"]],
  ["awaitingRetry", ["awaiting retry", "warn"]],
  ["active", ["active", "ok"]],
  ["disabled", ["paused", ""]],
]);

export const statusBadge = (status) => badge(...(STATUSES.get(status) ?? [status]));

export function worstStatus({ destinations }) {
  return [...STATUSES.keys()].find((status) => destinations.some((each) => each.statusDetails.status === status));
}

export function countsOf({ id }, signal) {
  return get(`${SUBSCRIPTIONS}/id/${id}/diagnosticInfo`, { listCountOnly: true }, { signal });
}

/** Replaces the fields at these paths. With a `version`, only if the subscription still has it. */
export function patch({ id, version }, fields) {
  const changes = Object.entries(fields).map(([path, value]) => ({ op: "replace", path: `/${path}`, value }));
  return send("PATCH", `${SUBSCRIPTIONS}/${id}`, version ? [{ op: "test", path: "/version", value: version }, ...changes] : changes);
}

/** Sends each a test message, and gives a notice for each. */
export async function tryDestinations(destinations, subscriptionId) {
  const results = await send("POST", `${SUBSCRIPTIONS}/testDestination`, { destinations, subscriptionId });
  return results.map(({ statusDetails: { status, statusCode, reason } }, index) => {
    const where = results.length > 1 && `${destinations[index].config.endpoint}: `;
    if (status !== "Success") return notice("bad", where, `The test failed. ${reason}`);
    return notice("ok", where, `The test message arrived: the receiver answered ${statusCode}.`);
  });
}

export const RESOURCE_NAMES = {
  all: "Everything",
  table: "Datasets",
  pipeline: "Jobs",
  lineageEvent: "Failed events",
};

export const resourceOf = ({ filteringRules }) => RESOURCE_NAMES[filteringRules.resources[0]];
