// Unsent edits, kept in this browser across views, reloads and expired tokens. Keep no password or key here.

const PREFIX = "wakeline.draft.";
const KEPT_MS = 7 * 24 * 3_600_000;

// Those that the browser's storage had no room for.
const unstored = new Map();

window.addEventListener("beforeunload", (event) => {
  if (unstored.size) event.preventDefault();
});

/** What was saved under `name`, or null. */
export function readDraft(name) {
  return unstored.get(name) ?? stored(PREFIX + name)?.value ?? null;
}

/** `value` is anything that JSON can hold. False if it will last only until the page is reloaded. */
export function saveDraft(name, value) {
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify({ savedAt: Date.now(), value }));
    unstored.delete(name);
    return true;
  } catch {
    localStorage.removeItem(PREFIX + name);
    unstored.set(name, value);
    return false;
  }
}

export function dropDraft(name) {
  unstored.delete(name);
  localStorage.removeItem(PREFIX + name);
}

export const hasDrafts = () => unstored.size + storedKeys().length > 0;

export function dropAllDrafts() {
  unstored.clear();
  for (const key of storedKeys()) localStorage.removeItem(key);
}

const storedKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

for (const key of storedKeys()) {
  if (!(stored(key)?.savedAt > Date.now() - KEPT_MS)) localStorage.removeItem(key);
}
