// Follows a replay to its end.

import { actionButton, stillShown } from "../../lib/actions.js";
import { get, may, send } from "../../lib/api.js";
import { fill, h, notice } from "../../lib/dom.js";
import { keepingPlace } from "../../lib/refreshing.js";
import { href } from "../../lib/router.js";
import { badge, counted, facts, number, pageHead, panel, time } from "../../lib/widgets.js";
import { eventLink } from "../events/parts.js";

const POLL_MS = 500;
const PATIENCE_MS = 10_000;
const PROBLEMS_SHOWN = 10;

const pathOf = (id) => `replays/${encodeURIComponent(id)}`;
const load = (id, signal) => get(pathOf(id), {}, { signal });
const hasEnded = ({ state }) => state === "done" || state === "cancelled";

export function stateBadge(replay) {
  if (replay.error) return badge("stopped", "bad");
  if (replay.cancelledBy && !hasEnded(replay)) return badge("cancelling");
  return replay.state === "done" && replay.failed ? badge("done", "warn") : badge(replay.state);
}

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

/** Gives the replay as it was last seen. Once `signal` has aborted, it leaves `outcome` alone. */
export async function follow(outcome, started, signal) {
  const since = Date.now();
  const shown = h("div", { class: "stack" });
  const refusal = h("div", { class: "slot" });
  const cancel = () => send("POST", `${pathOf(started.id)}/cancel`);
  // Apart from what is redrawn, which would lose a click that spans a redraw.
  const controls = h("div", { class: "row" }, actionButton("Cancel replay", { class: "danger" }, refusal, cancel));
  let replay = started;

  function draw(trouble) {
    keepingPlace(outcome, () => {
      fill(shown, report(replay), trouble && notice("warn", trouble));
      if (hasEnded(replay) || replay.cancelledBy || !may("admin")) controls.remove();
    });
  }

  fill(outcome, shown, controls, refusal);
  draw();
  while (!hasEnded(replay) && (await stillShown(POLL_MS, signal))) {
    let trouble = null;
    const patience = setTimeout(() => signal.aborted || draw("These figures are stale. The API is slow to answer."), PATIENCE_MS);
    try {
      replay = await load(replay.id, signal);
      const isStuck = replay.state === "queued" && Date.now() - since > PATIENCE_MS;
      if (isStuck) trouble = "No worker has taken this yet. Check on the overview that one is running.";
    } catch (error) {
      trouble = `These figures are stale. ${error.message} This page keeps trying.`;
    }
    clearTimeout(patience);
    if (!signal.aborted) draw(trouble);
  }
  return replay;
}

function report(replay) {
  const { id, dryRun, matched, processed, failed, skipped, correctedId, error, problems = [] } = replay;
  const figure = (count, label, tone) =>
    h("div", { class: count ? tone : null }, h("strong", null, number(count)), h("span", { class: "muted" }, label));
  // A replay that is still queued has not counted its events, which leaves the bar indeterminate.
  const bar = h("progress", { "aria-label": "Progress", max: matched || null, value: matched ? processed + failed + skipped : null });
  return [
    h("div", { class: "row apart" }, h("a", { href: href(["failures", id]) }, dryRun ? "Dry run" : "Replay"), stateBadge(replay)),
    hasEnded(replay) ? conclusion(replay) : bar,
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

function conclusion({ state, dryRun, processed, failed, error, cancelledBy }) {
  if (state === "cancelled") {
    const kept = dryRun || !processed ? "No event was processed." : `${counted(processed, "event")} had been processed, which stays so.`;
    return notice("warn", `Cancelled by ${cancelledBy}. ${kept}`);
  }
  const tone = failed || error || !processed ? "warn" : "ok";
  if (dryRun) return notice(tone, `${counted(processed, "event")} would be processed. Nothing was changed.`);
  return notice(tone, `${counted(processed, "event")} processed${failed ? `, ${number(failed)} failed again` : ""}.`);
}

function problemItem({ id, code, message }) {
  return h("li", null, eventLink(id, h("span", { class: "mono" }, code)), " ", message);
}
