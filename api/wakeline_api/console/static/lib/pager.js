import { h } from "./dom.js";
import { href } from "./router.js";
import { number } from "./widgets.js";

/** Links to the pages before and after `page`, a reply of the API, under the same parameters. */
export function pager({ total, offset, limit }, path, params) {
  const link = (label, to, exists) => {
    if (!exists) return h("button", { disabled: true }, label);
    const address = href(path, { ...Object.fromEntries(params), offset: to || null });
    return h("a", { class: "button", id: `page-${label.toLowerCase()}`, href: address }, label);
  };
  const shown = `${number(offset + 1)}–${number(Math.min(offset + limit, total))} of ${number(total)}`;
  return h(
    "nav",
    { class: "pager row apart", "aria-label": "Pages" },
    h("span", { class: "muted" }, shown),
    h(
      "div",
      { class: "row" },
      link("Previous", Math.max(0, offset - limit), offset > 0),
      link("Next", offset + limit, offset + limit < total),
    ),
  );
}
