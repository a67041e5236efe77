// JSON whose numbers keep their digits. JavaScript would round 9007199254740993 and turn 1.0 into 1.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+|"/gs;
const NOT_FINITE = /^(NaN|-?Infinity)$/;

export class Digits {
  constructor(text) {
    this.text = text;
  }
}

/** Numbers become `Digits`. A browser that gives a reviver no source text still rounds them. */
export function parseExactly(text) {
  return JSON.parse(text, (_key, value, context) =>
    typeof value === "number" ? new Digits(context?.source ?? String(value)) : value,
  );
}

/** Lays the text out without reading its values, so none can change. What is not JSON stays as it is. */
export function indented(text) {
  // The API writes NaN and Infinity as strings, too.
  const tokens = (text.match(TOKEN) ?? []).map((token) => (NOT_FINITE.test(token) ? `"${token}"` : token));
  if (syntaxError(tokens.join(" "))) return text;
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 40))}`;
  const laidOut = tokens.map((token) => {
    if (token === "{" || token === "[") {
      depth += 1;
      return token + newLine();
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      return newLine() + token;
    }
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token;
  });
  return laidOut.join("");
}

export function syntaxError(text) {
  try {
    JSON.parse(text);
    return null;
  } catch (error) {
    return error.message;
  }
}
