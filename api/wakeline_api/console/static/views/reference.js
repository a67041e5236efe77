// The API reference, from /openapi.json. `#/reference/OPERATION` opens one operation.

import { get } from "../lib/api.js";
import { empty, fill, h } from "../lib/dom.js";
import { href, navigate } from "../lib/router.js";
import { counted, pageHead, panel } from "../lib/widgets.js";
import { operationBody, prose } from "./reference/operation.js";

const METHOD_TONES = { get: "info", post: "ok", put: "warn", patch: "warn", delete: "bad" };

export async function render(root, { parts: [wanted], params, signal }) {
  const api = await get("/openapi.json", {}, { signal });
  const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, method, path })),
  );
  const groups = h("div", { class: "stack" });
  const filter = h("input", {
    type: "search",
    value: params.get("q") ?? "",
    placeholder: "Filter routes",
    "aria-label": "Filter routes",
    oninput() {
      remember();
      list();
    },
  });

  function remember(id) {
    navigate(href(id ? ["reference", id] : "reference", { q: filter.value }), { replace: true, render: false });
  }

  function entry(operation) {
    const { operationId, method, path, summary } = operation;
    const title = h(
      "summary",
      { onclick: () => remember(!folded.open && operationId) },
      h("span", { class: `badge ${METHOD_TONES[method]}` }, method.toUpperCase()),
      h("code", null, path),
      h("span", { class: "muted" }, prose(summary)),
    );
    const unfold = () => fill(body, folded.open && operationBody(operation, api.components.schemas));
    const body = h("div", { class: "stack" });
    const folded = h("details", { class: "operation", open: operationId === wanted, ontoggle: unfold }, title, body);
    return folded;
  }

  function list() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const matches = operations.filter(({ method, path, summary, tags }) =>
      words.every((word) => `${method} ${path} ${summary} ${tags}`.toLowerCase().includes(word)),
    );
    const byTag = Map.groupBy(matches, ({ tags }) => tags[0]);
    const panels = [...byTag].map(([tag, own]) =>
      panel([tag, h("span", { class: "muted" }, counted(own.length, "route"))], own.map(entry)),
    );
    fill(groups, panels.length ? panels : empty("No route matches", "Try a part of a path, such as graph."));
  }

  list();
  const subtitle = [`Version ${api.info.version}. Send a token as `, h("code", null, "Authorization: Bearer TOKEN"), "."];
  const source = h("a", { class: "button", href: "openapi.json" }, "openapi.json");
  fill(root, pageHead("API reference", subtitle, filter, source), groups);
  root.querySelector("details[open]")?.scrollIntoView();
}
