// The result of a test or a dry run holds only for the input that it was made from.

/**
 * Calls `clear` whenever a control within `inputs` is edited. Call `changed()` for a change that fires no event, such
 * as a removed row. `begin()` gives a signal that aborts at the next change or trial: show no result once it has.
 */
export function trials(inputs, clear) {
  let current = new AbortController();
  function changed() {
    current.abort();
    clear();
  }
  function begin() {
    current.abort();
    current = new AbortController();
    return current.signal;
  }
  inputs.addEventListener("input", changed);
  return { begin, changed };
}
