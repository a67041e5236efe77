// Names cut to fit a node. The end of a name gets a line of its own, and the words that tell it from similar names stay.

import { counted, number } from "../../lib/widgets.js";

const LINE_LENGTH = 28;
const SHOWN_COLUMNS = 3;
// A word with the separators after it. A capital after a small letter starts a word too.
const WORD = /\p{Lu}*[\p{Ll}\p{Lo}\p{M}\p{N}]+[^\p{L}\p{N}]*|\p{L}+[^\p{L}\p{N}]*|[^\p{L}\p{N}]+/gu;

const wordsOf = (text) => text.match(WORD) ?? [];
const bare = (word) => word.replace(/[^\p{L}\p{N}]/gu, "");
const vocabularyOf = (text) => new Set(wordsOf(text).map(bare));

export const otherNames = (node) => (node.names ?? []).filter(({ id }) => id !== node.id);

export function tooltipOf(node) {
  const names = [node, ...otherNames(node)].map(({ name, namespace }) => `${name}\n${namespace}`);
  return [...names, node.more.length && `Has more ${node.more.join(" and ")}`].filter(Boolean).join("\n\n");
}

/** The lines of each node's label, in the order of the nodes. */
export function labelsOf(nodes) {
  // One that is drawn beside its bundle must still be told from those inside.
  const vocabularies = nodes.flatMap((node) => (node.type === "bundle" ? node.members : node)).map(({ name }) => vocabularyOf(name));
  const labels = nodes.map(({ name }) => linesOf(name).map((line) => fitted(line, name, vocabularies)));
  const indexes = [...nodes.keys()].filter((index) => nodes[index].type !== "bundle");
  for (const alike of Map.groupBy(indexes, (index) => `${nodes[index].type} ${labels[index]}`).values()) {
    if (alike.length > 1) tellApart(alike.map((index) => nodes[index]), alike.map((index) => labels[index]));
  }
  return nodes.map((node, index) => [...labels[index], ...notesOn(node).map(shortened)].map((line) => line.replace(/\p{Cc}/gu, " ")));
}

function linesOf(name) {
  // A slash outranks a dot, which in a path only starts the file's extension.
  const separator = name.slice(0, -1).includes("/") ? "/" : ".";
  const wordStarts = [...name.matchAll(WORD)].map(({ index }) => index).filter((index) => index > 1);
  const partStarts = wordStarts.filter((index) => name[index - 1] === separator);
  const endFits = (index) => name.length - index <= LINE_LENGTH;
  const bothFit = (index) => index <= LINE_LENGTH && endFits(index);
  if (name.length <= (partStarts.length ? 14 : LINE_LENGTH)) return [name];
  const cut =
    partStarts.findLast(bothFit) ??
    wordStarts.findLast(bothFit) ??
    partStarts.find(endFits) ??
    partStarts.at(-1) ??
    wordStarts.find((index) => index >= name.length / 2);
  return cut ? [name.slice(0, cut), name.slice(cut)] : [name];
}

/** Drops words until the line fits. A word is worth as much as the most similar name that lacks it is similar. */
function fitted(line, whole, vocabularies) {
  if (line.length <= LINE_LENGTH) return line;
  const own = [...vocabularyOf(whole)];
  const worth = new Map();
  for (const other of vocabularies) {
    const lacking = own.filter((word) => !other.has(word));
    for (const word of lacking) worth.set(word, Math.max(worth.get(word) ?? 0, own.length - lacking.length));
  }
  const words = wordsOf(line);
  const worthOf = (index) => worth.get(bare(words[index])) ?? 0;
  const offCentre = (index) => Math.abs(index - words.length / 2 + 0.75);
  const dropping = [...words.keys()].sort((one, other) => worthOf(one) - worthOf(other) || offCentre(one) - offCentre(other));
  const kept = [...words];
  const text = () => kept.join("").replace(/…+/g, "…");
  for (const index of dropping.slice(0, -1)) {
    if (text().length <= LINE_LENGTH) break;
    kept[index] = "…";
  }
  return shortened(text());
}

function shortened(text) {
  const letters = [...text];
  if (letters.length <= LINE_LENGTH) return text;
  const head = Math.floor(LINE_LENGTH / 2) - 1;
  return `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - LINE_LENGTH).join("")}`;
}

/** Adds a line to labels that came out the same: where the names first differ, or else the namespace. */
function tellApart(nodes, labels) {
  const names = [...new Set(nodes.map(({ name }) => name))].map((name) => [...name]);
  const namespaces = [...new Set(nodes.map(({ namespace }) => namespace))].map(vocabularyOf);
  let common = 0;
  while (names.length > 1 && names.every((name) => name[common] === names[0][common])) common += 1;
  nodes.forEach(({ name, namespace }, index) => {
    if (names.length > 1) labels[index].push(`…${[...name].slice(Math.max(0, common - 6), common + 16).join("")}…`);
    if (namespaces.length > 1) labels[index].push(fitted(namespace, namespace, namespaces));
  });
}

function notesOn(node) {
  const columns = node.tracedColumns ?? [];
  const others = otherNames(node).length;
  const failedChildren = (node.type === "pipeline" ? node.root : node).latestRun?.failedChildren;
  return [
    ...columns.slice(0, SHOWN_COLUMNS).map((column) => `• ${column}`),
    columns.length > SHOWN_COLUMNS && `and ${columns.length - SHOWN_COLUMNS} more`,
    others && `+ ${counted(others, "other name")}`,
    node.type === "pipeline" && [counted(node.members.length, "step"), node.tables.length && counted(node.tables.length, "table")].filter(Boolean).join(", "),
    node.failed && `${number(node.failed)} failed`,
    !node.failed && failedChildren && counted(failedChildren, "failed child run"),
    node.isBeyondGap ? "(beyond a gap)" : node.beyondGap && `${number(node.beyondGap)} beyond a gap`,
    node.deleted && "(deleted)",
    node.since && `(${node.since} since)`,
  ].filter(Boolean);
}
