// Finds the events that a user means, who may have pasted spaces or typed a run's id as the list shortens it.

import { get } from "../../lib/api.js";

export const RUN_ID_SHOWN = 8;
// The API refuses these with spaces around them. Any other value may really have some, so it is first tried as it is.
const NEVER_PADDED = ["from", "to", "status", "resolved", "order", "limit"];

/** The first page that has events, and the end of a run's id if that is what found them. */
export async function findEvents(params, signal) {
  const trimmed = (names) => new URLSearchParams([...params].map(([name, value]) => [name, names.includes(name) ? value.trim() : value]));
  const [exact, loose] = [trimmed(NEVER_PADDED), trimmed([...params.keys()])];
  let page = await get("events", exact, { signal });
  if (!page.total && String(loose) !== String(exact)) page = await get("events", loose, { signal });
  const runIdEnd = (loose.get("runId") ?? "").replace(/^(…|\.\.\.)/, "");
  if (page.total || [...runIdEnd].length !== RUN_ID_SHOWN) return { page };
  return { page: await get("events", { ...Object.fromEntries(loose), runId: null, runIdEnd }, { signal }), runIdEnd };
}
