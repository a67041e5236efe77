// Follows a replay to its end.

import { stillShown } from "../../lib/actions.js";
import { get } from "../../lib/api.js";
import { fill, h, notice } from "../../lib/dom.js";
import { href } from "../../lib/router.js";
import { badge, counted, facts, number, pageHead, panel, time } from "../../lib/widgets.js";
import { eventLink } from "../events/parts.js";

const POLL_MS = 500;
const QUEUED_PATIENCE_MS = 10_000;
const PROBLEMS_SHOWN = 10;

const load = (id, signal) => get(`replays/${encodeURIComponent(id)}`, {}, { signal });

export async function renderReplay(root, id, signal) {
  const replay = await load(id, signal);
  const outcome = h("div", { class: "stack", "aria-live": "polite" });
  const details = facts([
    ["Kind", replay.kind],
    ["Started", time(replay.createdAt)],
    ["By", replay.createdBy],
    ["Event", replay.eventId && eventLink(replay.eventId)],
    ...Object.entries(replay.filter ?? {}).map(([name, value]) => [name, String(value)]),
  ]);
  fill(
    root,
    pageHead(replay.dryRun ? "Dry run" : "Replay", [
      [h("a", { href: href("failures") }, "Failures"), " / ", h("span", { class: "mono" }, id)],
    ]),
    h("div", { class: "with-aside" }, panel("Outcome", outcome), panel("Details", details)),
  );
  follow(outcome, replay, signal);
}

export async function follow(outcome, started, signal) {
  const since = Date.now();
  let replay = started;
  fill(outcome, report(replay));
  while (replay.state !== "done" && (await stillShown(POLL_MS, signal))) {
    let trouble = null;
    try {
      replay = await load(replay.id, signal);
      const isStuck = replay.state === "queued" && Date.now() - since > QUEUED_PATIENCE_MS;
      if (isStuck) trouble = "No worker has taken this yet. Check on the overview that one is running.";
    } catch (error) {
      if (signal.aborted) return;
      trouble = `${error.message} The replay goes on, and this page keeps asking.`;
    }
    fill(outcome, report(replay), trouble && notice("warn", trouble));
  }
}

function report(replay) {
  const { id, state, dryRun, matched, processed, failed, skipped, correctedId, error, problems = [] } = replay;
  const figure = (count, label, tone) =>
    h("div", { class: count ? tone : null }, h("strong", null, number(count)), h("span", { class: "muted" }, label));
  // A replay that is still queued has not counted its events, which leaves the bar indeterminate.
  const bar = h("progress", { "aria-label": "Progress", max: matched || null, value: matched ? processed + failed + skipped : null });
  return [
    h("div", { class: "row apart" }, h("a", { href: href(["failures", id]) }, dryRun ? "Dry run" : "Replay"), badge(state)),
    state === "done" ? conclusion(replay) : bar,
    h(
      "div",
      { class: "tally" },
      figure(matched, "matched"),
      figure(processed, dryRun ? "would pass" : "processed", "ok"),
      figure(failed, dryRun ? "would fail" : "failed", "bad"),
      skipped > 0 && figure(skipped, "skipped"),
    ),
    error && notice("bad", `The replay ended early: ${error}`),
    !dryRun && correctedId && h("div", null, eventLink(correctedId, "Open the corrected event")),
    problems.length > 0 && h("ul", { class: "problems" }, problems.slice(0, PROBLEMS_SHOWN).map(problemItem)),
    failed > PROBLEMS_SHOWN && h("p", { class: "muted" }, `And ${number(failed - PROBLEMS_SHOWN)} more.`),
  ];
}

function conclusion({ dryRun, processed, failed }) {
  const tone = failed || !processed ? "warn" : "ok";
  if (dryRun) return notice(tone, `${counted(processed, "event")} would be processed. Nothing was changed.`);
  return notice(tone, `${counted(processed, "event")} processed${failed ? `, ${number(failed)} failed again` : ""}.`);
}

function problemItem({ id, code, message }) {
  return h("li", null, eventLink(id, h("span", { class: "mono" }, code)), " ", message);
}
