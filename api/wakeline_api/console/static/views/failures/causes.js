// Unresolved failures by cause, and the latest replays.

import { get, may } from "../../lib/api.js";
import { empty, fill, h } from "../../lib/dom.js";
import { pager } from "../../lib/pager.js";
import { href } from "../../lib/router.js";
import { counted, number, pageHead, panel, table, time } from "../../lib/widgets.js";
import { stateBadge } from "./progress.js";

export async function renderCauses(root, params, signal) {
  const [page, { replays }] = await Promise.all([
    get("failures", params, { signal }),
    get("replays", { limit: 10 }, { signal }),
  ]);
  const summary = `${counted(page.unresolved, "unresolved failure")}, ${counted(page.total, "cause")}.`;
  const all = h("a", { class: "button", href: href(["failures", "cause"]) }, "Replay or dismiss all");
  fill(
    root,
    pageHead("Failures", summary, may("admin") && page.unresolved > 0 && all),
    panel("By cause", page.failures.length ? causeTable(page, params) : nothing(page)),
    replays.length > 0 && panel("Latest replays", replayTable(replays)),
  );
}

export function causeLink({ errorCode, path, producer, message }) {
  const address = href(["failures", "cause"], {
    errorCode,
    ...(path ? { errorPath: path } : { hasErrorPath: false }),
    ...(producer ? { producer } : { hasProducer: false }),
  });
  return h("a", { href: address, class: "clamped" }, `${path} ${message}`.trim());
}

function causeTable(page, params) {
  const example = ({ sampleIds: [id] }) =>
    may("admin") ? h("a", { href: href(["failures", id]) }, "Fix one") : h("a", { href: href(["events", id]) }, "Open");
  const columns = [
    ["Events", (cause) => h("strong", null, number(cause.count)), "num tight"],
    ["Cause", (cause) => [causeLink(cause), h("div", { class: "mono muted" }, cause.errorCode)]],
    ["Producer", (cause) => cause.producer, "muted producer"],
    ["First seen", (cause) => time(cause.firstSeen), "tight muted"],
    ["Last seen", (cause) => time(cause.lastSeen), "tight muted"],
    ["Example", example, "tight"],
  ];
  return [table(columns, page.failures), page.total > page.limit && pager(page, "failures", params)];
}

function nothing({ total }) {
  if (total) return empty("This page is past the end", h("a", { href: href("failures") }, "Go to the first page"));
  const earlier = h("a", { href: href("events", { resolved: true }) }, "those that were fixed or dismissed");
  return empty("No unresolved failures", "There is nothing to fix. See ", earlier, ".");
}

function replayTable(replays) {
  const columns = [
    ["Started", (replay) => h("a", { href: href(["failures", replay.id]) }, time(replay.createdAt)), "tight"],
    ["State", stateBadge, "tight"],
    ["Kind", (replay) => `${replay.kind}${replay.dryRun ? ", dry run" : ""}`],
    ["By", (replay) => replay.createdBy],
    ["Matched", (replay) => number(replay.matched), "num"],
    ["Processed", (replay) => number(replay.processed), "num"],
    ["Failed", (replay) => number(replay.failed), "num"],
  ];
  return table(columns, replays);
}
