// How a subscription and its destinations are doing.

import { get } from "../../lib/api.js";
import { badge } from "../../lib/widgets.js";

export const SUBSCRIPTIONS = "/api/v1/events/subscriptions";

// The worst first.
const STATUSES = new Map([
  ["retryLimitReached", ["retry limit reached", "bad"]],
  ["failed", ["failed", "bad"]],
  ["awaitingRetry", ["awaiting retry", "warn"]],
  ["active", ["active", "ok"]],
  ["disabled", ["disabled", ""]],
]);

export const statusBadge = (status) => badge(...(STATUSES.get(status) ?? [status]));

export function worstStatus({ destinations }) {
  return [...STATUSES.keys()].find((status) => destinations.some((each) => each.statusDetails.status === status));
}

export function countsOf({ id }, signal) {
  return get(`${SUBSCRIPTIONS}/id/${id}/diagnosticInfo`, { listCountOnly: true }, { signal });
}

export const RESOURCE_NAMES = {
  all: "Everything",
  table: "Datasets",
  pipeline: "Jobs",
  lineageEvent: "Failed events",
};

export const resourceOf = ({ filteringRules }) => RESOURCE_NAMES[filteringRules.resources[0]];
