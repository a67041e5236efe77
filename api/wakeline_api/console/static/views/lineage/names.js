// Names cut to fit a node. The end of a name tells most, so it gets a line of its own.

const LINE_LENGTH = 24;
const SHOWN_COLUMNS = 3;

function shortened(text) {
  const letters = [...text.replace(/\p{Cc}/gu, " ")];
  if (letters.length <= LINE_LENGTH) return letters.join("");
  const head = Math.floor(LINE_LENGTH / 2) - 1;
  return `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - LINE_LENGTH).join("")}`;
}

export function labelLines(node) {
  // A slash outranks a dot, which in a path only starts the file's extension.
  const separator = node.name.slice(0, -1).includes("/") ? "/" : ".";
  const cut = node.name.lastIndexOf(separator, node.name.length - 2) + 1;
  const lines = node.name.length > 14 && cut > 1 ? [node.name.slice(0, cut), node.name.slice(cut)] : [node.name];
  const columns = node.tracedColumns ?? [];
  lines.push(...columns.slice(0, SHOWN_COLUMNS).map((column) => `• ${column}`));
  if (columns.length > SHOWN_COLUMNS) lines.push(`and ${columns.length - SHOWN_COLUMNS} more`);
  if (node.deleted) lines.push("(deleted)");
  return lines.map(shortened);
}
