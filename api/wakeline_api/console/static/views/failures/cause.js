// The unresolved failures of one cause, to replay or dismiss together.

import { actionButton, confirmed } from "../../lib/actions.js";
import { get, may, send } from "../../lib/api.js";
import { empty, fill, h, notice } from "../../lib/dom.js";
import { href, navigate } from "../../lib/router.js";
import { counted, facts, pageHead, panel } from "../../lib/widgets.js";
import { eventTable } from "../events/list.js";
import { problemsOf } from "../events/payload.js";
import { asItIs, byPatch } from "./editors.js";
import { workbench } from "./workbench.js";

const LABELS = { errorCode: "Error code", errorPath: "Path", producer: "Producer" };
const PRESENCE = { errorPath: "hasErrorPath", producer: "hasProducer" };

export async function renderCause(root, params, signal) {
  const given = [...Object.keys(LABELS), ...Object.values(PRESENCE)].filter((name) => params.get(name));
  const filter = { ...Object.fromEntries(given.map((name) => [name, params.get(name)])), resolved: false };
  const matching = () => get("events", { ...filter, limit: 10 }, { signal });
  const outcome = h("div", { class: "slot" });
  const events = h("div");

  function showEvents(page) {
    const all = h("a", { href: href("events", filter) }, `List ${counted(page.total, "event")}`);
    const none = empty("No unresolved failures here", h("a", { href: href("failures") }, "Back to all failures"));
    fill(events, panel(["Unresolved events", page.total > 0 && all], page.total ? eventTable(page.events) : none));
    return page;
  }

  // Counted afresh, so that the question names what the action will touch.
  async function agreed(verb, consequence) {
    const { total } = showEvents(await matching());
    return confirmed(`${verb} ${counted(total, "event")}?`, consequence, verb);
  }

  async function dismiss() {
    if (!(await agreed("Dismiss", "They stop counting as failures. They stay stored until pruned, and can be replayed."))) return;
    await send("POST", "failures/dismiss", { filter });
    if (!signal.aborted) navigate(href("failures"));
  }

  const [first] = showEvents(await matching()).events;
  const canAct = may("admin") && Boolean(first);
  const isOneFault = Boolean(first && filter.errorPath);
  const title = isOneFault ? `${filter.errorPath} ${problemsOf(first)[0]?.message ?? ""}` : filter.errorCode;
  const unnamed = (name) => (filter[PRESENCE[name]]?.toLowerCase() === "false" ? "None" : "Any");
  const scope = facts(Object.entries(LABELS).map(([name, label]) => [label, filter[name] ?? unnamed(name)]));
  const patch = () => byPatch(JSON.stringify(filter), first);
  const bench = () =>
    workbench({
      path: "replays",
      fields: { filter },
      modes: isOneFault && filter.errorCode === "INVALID_EVENT" ? [patch(), asItIs()] : [asItIs(), patch()],
      label: "Replay all",
      aside: panel("Applies to unresolved failures with", scope),
      mayStart: () => agreed("Replay", "You can cancel it, but what it has replayed by then stays. A dry run shows its outcome first."),
      onReplayed: async () => showEvents(await matching()),
      signal,
    });
  fill(
    root,
    pageHead(
      title ?? "All unresolved failures",
      [h("a", { href: href("failures") }, "Failures"), " / Cause"],
      canAct && actionButton("Dismiss all", { class: "danger" }, outcome, dismiss),
    ),
    outcome,
    !may("admin") && notice("info", "Replaying and dismissing need a token with the scope admin."),
    canAct && bench(),
    events,
  );
}
