// An asset's changes, newest first.

import { actionButton } from "../../lib/actions.js";
import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { runLink } from "../../lib/links.js";
import { href } from "../../lib/router.js";
import { counted, table, time } from "../../lib/widgets.js";
import { changeList, changed, retypedText } from "./changes.js";
import { addressWith, aside, caveatsOf, loadedPanel, longList } from "./frame.js";
import { assetPath } from "./snapshot.js";
import { sqlDiff } from "./sql-diff.js";

const PAGE_SIZE = 10;

export function historyPanel({ today, asOf, signal }) {
  async function load() {
    const [list, foot, outcome] = [h("ol", { class: "timeline slot" }), h("div", { class: "stack parts slot" }), h("div", { class: "slot" })];
    const older = actionButton("Show older changes", {}, outcome, addPage);
    let next = {};

    async function addPage() {
      const page = await get(assetPath(today.id, "history"), { ...next, limit: PAGE_SIZE, asOf }, { signal });
      // Columns and owners go back further than the runs that were compared, and come again with the next stretch.
      const inStretch = page.history.filter(({ at }) => !page.nextBefore || Date.parse(at) >= Date.parse(page.nextBefore));
      list.append(...inStretch.map((entry) => entryOf(entry, asOf, !list.children.length && entry === inStretch[0] && entry.kind === "codeChange")));
      const offset = page.offset + page.limit;
      const goesOn = offset < page.total && inStretch.length === page.history.length;
      next = goesOn ? { ...next, offset } : page.nextBefore && { before: page.nextBefore };
      const caveats = page.caveats.filter(({ message }) => !page.nextBefore || !message.includes(page.nextBefore));
      fill(outcome);
      fill(
        foot,
        caveatsOf({ caveats }),
        next?.before && !goesOn && aside("Runs were compared back to ", time(next.before), " UTC. There may be older changes."),
        !next && !list.children.length && aside("No change was found."),
      );
      older.hidden = !next;
    }

    await addPage();
    return [list, foot, outcome, h("div", { class: "row slot" }, next && older)];
  }
  return loadedPanel("History", load, signal);
}

function entryOf(entry, asOf, isOpen) {
  const source = entry.run ? runLink(entry.run, asOf, "Its run") : h("a", { href: href(["events", entry.eventId]) }, "Its event");
  const [title, draw] = detailOf(entry, asOf);
  const body = h("div", { class: "stack parts" });
  const details = h("details", { open: isOpen, ontoggle: () => body.hasChildNodes() || fill(body, draw()) }, h("summary", null, title), body);
  const links = [source, h("a", { href: addressWith({ asOf: entry.at, offset: null }) }, "View as of then")];
  return h("li", null, h("div", { class: "row small" }, h("span", { class: "muted" }, time(entry.at)), links), h("p", null, entry.message), details);
}

function detailOf(entry, asOf) {
  if (entry.kind === "codeChange") return ["SQL diff", () => sqlDiff(entry.previousSql, entry.sql)];
  if (entry.kind === "schemaChange") return [`Whole schema, ${counted(entry.columns.length, "column")}`, () => schemaAfter(entry)];
  return ["Added and removed", () => changeList([...changed("added", entry.gained), ...changed("removed", entry.lost)], asOf, "changes")];
}

function schemaAfter({ columns, added, removed, retyped }) {
  const isAllNew = added.length === columns.length && !removed.length;
  const changes = [...changed("added", isAllNew ? [] : added), ...changed("removed", removed), ...changed("retyped", retyped.map(retypedText))];
  const draw = (some) => table([["Column", ({ name }) => name, "mono"], ["Type", ({ type }) => type, "mono"]], some);
  return [changeList(changes, "", "changes"), longList(columns, { draw, textOf: ({ name }) => name, noun: "this schema", first: 50 })];
}
