// Keeps a view's figures fresh, and says so when they are not.

import { fill, notice } from "./dom.js";

const REFRESH_MS = 15_000;
const RETRY_MS = 5_000;
const PATIENCE_MS = 10_000;

/**
 * Calls `refresh` now and then again until the view is left. While that fails or hangs, `banner` says so and `content`
 * is dimmed. It throws only if the first call fails for a reason that waiting cannot cure, such as a bad parameter.
 */
export async function keepFresh(refresh, { banner, content, signal }) {
  let hasLoaded = false;
  let isBusy = false;
  let next;

  function warn(reason) {
    const text = `${hasLoaded ? "These figures are stale." : "This could not be loaded."} ${reason} This page keeps trying.`;
    // A screen reader would announce the same alert again.
    if (banner.textContent !== text) fill(banner, notice("bad", text));
    content.classList.add("stale");
  }

  async function attempt() {
    if (signal.aborted || isBusy) return null;
    clearTimeout(next);
    isBusy = true;
    const patience = setTimeout(() => banner.hasChildNodes() || warn("The API is slow to answer."), PATIENCE_MS);
    const failure = await refresh().then(() => null, (error) => error);
    clearTimeout(patience);
    isBusy = false;
    if (failure) {
      warn(failure.message);
    } else {
      hasLoaded = true;
      fill(banner);
      content.classList.remove("stale");
    }
    next = setTimeout(attemptIfSeen, failure ? RETRY_MS : REFRESH_MS);
    return failure;
  }

  const attemptIfSeen = () => document.hidden || attempt();
  const failure = await attempt();
  if (failure && !failure.isOutage && !(failure.status >= 500)) {
    clearTimeout(next);
    throw failure;
  }
  document.addEventListener("visibilitychange", attemptIfSeen, { signal });
}

/** Calls `draw`, which replaces what is in `container`, and puts the focus and the tables' scrolling back. */
export function keepingPlace(container, draw) {
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  const alike = () => [...container.querySelectorAll(focused.localName)].filter((each) => identity(each) === identity(focused));
  const place = focused && alike().indexOf(focused);
  const tables = () => [...container.querySelectorAll(".table-wrap")];
  const scrolled = tables().map((table) => table.scrollLeft);
  draw();
  tables().forEach((table, index) => (table.scrollLeft = scrolled[index] ?? 0));
  if (focused) (alike()[place] ?? document.getElementById("main")).focus({ preventScroll: true });
}

const identity = (element) => element.id || element.getAttribute("href") || element.textContent;
