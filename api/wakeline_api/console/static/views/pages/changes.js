// What was added and removed between two times.

import { h, notice } from "../../lib/dom.js";
import { assetLink } from "../../lib/links.js";
import { badge, facts } from "../../lib/widgets.js";
import { aside, loadedPanel, longList, tagText } from "./frame.js";
import { snapshotOf } from "./snapshot.js";
import { sqlDiff } from "./sql-diff.js";

const TONES = { added: "ok", removed: "bad" };

/** A change is `{how, item}`. Null if there is none. */
export function changeList(changes, asOf, noun) {
  const shown = (item) => (item.id ? assetLink(item, asOf, { brief: true }) : h("code", null, item.name));
  const line = ({ how, item }) => h("li", null, badge(how, TONES[how] ?? "warn"), shown(item));
  const draw = (some) => h("ul", { class: "changes" }, some.map(line));
  return changes.length ? longList(changes, { draw, textOf: ({ item }) => item.name, noun }) : null;
}

export const changed = (how, items) => items.map((item) => ({ how, item: typeof item === "string" ? { name: item } : item }));
export const retypedText = ({ name, from, to }) => `${name}: ${from ?? "no type"} → ${to ?? "no type"}`;

/** The items are assets, or texts. */
export function difference(then, now) {
  const keyOf = (item) => item.id ?? item;
  const without = (items, others) => {
    const keys = new Set(others.map(keyOf));
    return items.filter((item) => !keys.has(keyOf(item)));
  };
  return [...changed("added", without(now, then)), ...changed("removed", without(then, now))];
}

export function sincePanel({ today, asOf, snapshot, signal }, [beforeTitle, afterTitle]) {
  async function load() {
    const [then, now] = await Promise.all([snapshot(), snapshotOf(today, "", signal)]);
    const of = (part) => difference(part(then), part(now));
    const isCut = (side) => then[side].isCut || now[side].isCut;
    // A merged neighbour may go by another of its names at the other time.
    const ofSide = (side) => (isCut(side) ? [] : of((asset) => asset[side].assets).filter((change) => !isRenamed(change, then[side], now[side])));
    const lists = [
      ["Status", of((asset) => ["deleted", "retired"].filter((word) => asset[word]))],
      ["Columns", [...of(({ columns }) => columns.map(({ name }) => name)), ...changed("retyped", retyped(then, now))]],
      ["Owners", of(({ owners }) => owners.map(({ name }) => name))],
      ["Tags", of(tagsOf)],
      ["Other names", of(({ otherNames }) => otherNames)],
      [beforeTitle, ofSide("before")],
      [afterTitle, ofSide("after")],
      ["Steps", of(({ steps }) => steps)],
    ].filter(([, changes]) => changes.length);
    const hasNewSql = then.sql !== now.sql;
    const others = today.type === "job" ? "inputs, outputs, steps or SQL" : "columns, names, writers or readers";
    return [
      (isCut("before") || isCut("after")) && notice("warn", "It has too many neighbours to compare them all."),
      // What was added did not exist then, so its link leads to today.
      lists.length > 0 && facts(lists.map(([title, changes]) => [title, changeList(changes, "", `changed ${title.toLowerCase()}`)])),
      hasNewSql && sqlDiff(then.sql, now.sql),
      !lists.length && !hasNewSql && aside(`No change was found in its owners, tags, ${others}.`),
    ];
  }
  return asOf ? loadedPanel("Changed since then", load, signal) : null;
}

function isRenamed({ how, item }, then, now) {
  const others = (how === "added" ? then : now).assets;
  return item.names?.length > 0 && item.type === "dataset" && others.some(({ names }) => names?.some(({ id }) => item.names.some((name) => name.id === id)));
}

const tagsOf = ({ tags, columns }) => [...tags.map(tagText), ...columns.flatMap((column) => column.tags.map((tag) => `${tagText(tag)} on ${column.name}`))];

function retyped(then, now) {
  const types = new Map(then.columns.map(({ name, type }) => [name, type]));
  const others = now.columns.filter(({ name, type }) => types.has(name) && types.get(name) !== type);
  return others.map(({ name, type }) => retypedText({ name, from: types.get(name), to: type }));
}
