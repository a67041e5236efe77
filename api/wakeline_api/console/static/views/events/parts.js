// What both an event's page and the page for fixing it need.

import { getBytes } from "../../lib/api.js";
import { h, notice } from "../../lib/dom.js";
import { parseExactly } from "../../lib/exact-json.js";
import { href } from "../../lib/router.js";
import { time } from "../../lib/widgets.js";

export const eventPath = (id, action) => `events/${encodeURIComponent(id)}${action ? `/${action}` : ""}`;
export const eventLink = (id, text = id) => h("a", { href: href(["events", id]) }, text);
export const eventTitle = (event) => event.jobName ?? (event.error ? "Unnamed event" : "Dataset event");

export async function loadEvent(id, signal) {
  const text = new TextDecoder().decode(await getBytes(eventPath(id), { signal }));
  return { ...JSON.parse(text), payload: parseExactly(text).payload };
}

/** Why the event failed, and what has become of it since. */
export function verdict({ error, resolved, resolvedBy, dismissed, replayOf, attempts = [] }) {
  const successor = attempts.findLast((attempt) => attempt.correctedId)?.correctedId ?? replayOf;
  return [
    error && notice("bad", h("strong", { class: "mono" }, error.code), " ", error.message),
    resolvedBy && notice("ok", "Resolved by ", eventLink(resolvedBy, "a corrected event"), "."),
    resolved && !resolvedBy && !dismissed &&
      notice("info", "This is not fixed, but ", successor ? eventLink(successor, "another version of it") : "another version of it", " counts as the failure."),
    dismissed && notice("info", `Dismissed by ${dismissed.by || "an admin"} at `, time(dismissed.at), "."),
  ];
}
