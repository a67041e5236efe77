// Builds elements. Nothing here parses HTML, so whatever a producer sent stays text.

const SVG = "http://www.w3.org/2000/svg";
const RETRY_MS = 5_000;
const LIVE_PROPERTIES = new Set(["value", "checked", "selected"]);

/** Props are attributes, or listeners such as `onclick`. Null and false are left out, also as children. */
export function h(tag, props, ...children) {
  return build(document.createElement(tag), props, children);
}

export function svg(tag, props, ...children) {
  return build(document.createElementNS(SVG, tag), props, children);
}

/** Replaces an element's children, by the same rules as `h`. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) fragment.append(child);
  }
  element.replaceChildren(fragment);
  return element;
}

function build(element, props, children) {
  fill(element, children);
  for (const [name, value] of Object.entries(props ?? {})) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2).toLowerCase(), value);
    else if (LIVE_PROPERTIES.has(name)) element[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

export function loading(text = "Loading…") {
  return h("div", { class: "state loading", role: "status" }, h("span", { class: "spinner" }), text);
}

/** `advice` says what to do next. */
export function empty(title, ...advice) {
  return h("div", { class: "state" }, h("strong", null, title), h("p", null, advice));
}

/** In an outage it calls `retry` by itself, for as long as it is shown. */
export function errorState(error, retry) {
  const isMissing = error.status === 404;
  const willRetry = Boolean(retry && error.isOutage);
  const state = h(
    "div",
    { class: "state error", role: "alert" },
    h("strong", null, isMissing ? "Not found" : "This could not be loaded"),
    h("p", null, error.message, isMissing && " Check the link: what it names may have been erased."),
    willRetry && h("p", null, "This page keeps trying."),
    retry && h("button", { onclick: () => retry() }, "Try again"),
  );
  if (willRetry) setTimeout(() => state.isConnected && retry(), RETRY_MS);
  return state;
}

/** `tone` is ok, warn, bad or info. */
export function notice(tone, ...children) {
  return h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, children);
}
