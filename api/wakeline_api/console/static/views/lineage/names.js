// Names cut to fit a node. The end of a name tells most, so it gets a line of its own.

import { counted } from "../../lib/widgets.js";

const LINE_LENGTH = 24;
const SHOWN_COLUMNS = 3;

function shortened(text) {
  const letters = [...text.replace(/\p{Cc}/gu, " ")];
  if (letters.length <= LINE_LENGTH) return letters.join("");
  const head = Math.floor(LINE_LENGTH / 2) - 1;
  return `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - LINE_LENGTH).join("")}`;
}

export const otherNames = (node) => (node.names ?? []).filter(({ id }) => id !== node.id);

export const tooltipOf = (node) => [node, ...otherNames(node)].map(({ name, namespace }) => `${name}\n${namespace}`).join("\n\n");

export function labelLines(node) {
  // A slash outranks a dot, which in a path only starts the file's extension.
  const separator = node.name.slice(0, -1).includes("/") ? "/" : ".";
  const cut = node.name.lastIndexOf(separator, node.name.length - 2) + 1;
  const lines = node.name.length > 14 && cut > 1 ? [node.name.slice(0, cut), node.name.slice(cut)] : [node.name];
  const columns = node.tracedColumns ?? [];
  lines.push(...columns.slice(0, SHOWN_COLUMNS).map((column) => `• ${column}`));
  if (columns.length > SHOWN_COLUMNS) lines.push(`and ${columns.length - SHOWN_COLUMNS} more`);
  const others = otherNames(node).length;
  if (others) lines.push(`+ ${counted(others, "other name")}`);
  if (node.latestRun?.failedChildren) lines.push(counted(node.latestRun.failedChildren, "failed child run"));
  if (node.isBeyondGap) lines.push("(beyond a gap)");
  if (node.deleted) lines.push("(deleted)");
  return lines.map(shortened);
}
