// Addresses have the form #/view/part?params.

let listener = () => {};

export function onNavigation(callback) {
  listener = callback;
  window.addEventListener("hashchange", () => listener());
}

export function currentRoute() {
  const [path, ...query] = location.hash.slice(1).split("?");
  const [view = "", ...parts] = path.split("/").filter(Boolean).map(decoded);
  return { view, parts, params: new URLSearchParams(query.join("?")) };
}

/** With `render: false` only the address changes, for a view that has already redrawn itself. */
export function navigate(hash, { replace = false, render = true } = {}) {
  history[replace || hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  if (render) listener();
}

/** The address of a view: `href(["events", id])`, `href("events", {status: "failed"})`. */
export function href(path, params) {
  return `#/${[path].flat().map(encodeURIComponent).join("/")}${queryString(params)}`;
}

/** Takes an object or URLSearchParams, and leaves out what is empty. */
export function queryString(params = {}) {
  const entries = params instanceof URLSearchParams ? [...params] : Object.entries(params);
  const query = new URLSearchParams(entries.filter(([, value]) => (value ?? "") !== "")).toString();
  return query && `?${query}`;
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
