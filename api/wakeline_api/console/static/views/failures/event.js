// One event, to correct, replay or dismiss.

import { actionButton, confirmed } from "../../lib/actions.js";
import { getBytes, may, send } from "../../lib/api.js";
import { fill, h, notice } from "../../lib/dom.js";
import { indented } from "../../lib/exact-json.js";
import { href, navigate } from "../../lib/router.js";
import { pageHead } from "../../lib/widgets.js";
import { statusBadges } from "../events/list.js";
import { eventLink, eventPath, eventTitle, loadEvent, verdict } from "../events/parts.js";
import { asItIs, byPatch, byPayload } from "./editors.js";
import { workbench } from "./workbench.js";

const EDITABLE_BYTES = 2 * 1024 * 1024;

export async function renderFix(root, id, signal) {
  if (!may("admin")) return navigate(href(["events", id]), { replace: true });
  const [event, bytes] = await Promise.all([loadEvent(id, signal), getBytes(eventPath(id, "raw"), { signal })]);
  const outcome = h("div", { class: "slot" });
  const head = h("div", { class: "stack" });

  function showHead(current) {
    const isUnresolved = current.status === "failed" && !current.resolved;
    fill(
      head,
      pageHead(
        [eventTitle(current), " ", statusBadges(current)],
        [h("a", { href: href("failures") }, "Failures"), " / ", eventLink(id, h("span", { class: "mono" }, id))],
        isUnresolved && actionButton("Dismiss", { class: "danger" }, outcome, dismiss),
      ),
      verdict(current),
    );
  }

  async function dismiss() {
    const consequence = "It stops counting as a failure. It stays stored until pruned, and can be replayed.";
    if (await confirmed("Dismiss this event?", consequence, "Dismiss")) showHead(await send("POST", eventPath(id, "dismiss")));
  }

  const isEditable = bytes.byteLength <= EDITABLE_BYTES;
  const corrections = [isEditable && byPayload(id, indented(new TextDecoder().decode(bytes))), byPatch(id, event)].filter(Boolean);
  const tooLarge = ["This payload is too large to edit here. Patch it, or use ", h("code", null, "wakeline replay --payload")];
  showHead(event);
  fill(
    root,
    head,
    outcome,
    !isEditable && notice("info", tooLarge),
    workbench({
      path: eventPath(id, "replay"),
      modes: event.error ? [...corrections, asItIs()] : [asItIs(), ...corrections],
      label: "Replay",
      onReplayed: async () => showHead(await loadEvent(id, signal)),
      signal,
    }),
  );
}
