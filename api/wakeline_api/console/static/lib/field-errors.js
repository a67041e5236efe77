// Shows the API's reasons beside the controls that they are about.

import { h } from "./dom.js";

/**
 * `controlOf` finds the control for a problem's path, such as `from` or `destinations.0.config.endpoint`; by default
 * it is the one of that name. A mark goes when its control changes. With no error, all marks go.
 */
export function markFields(form, error, controlOf = (path) => form.elements.namedItem(path)) {
  for (const control of form.querySelectorAll("[aria-invalid]")) unmark(control);
  for (const { path, message } of error?.problems ?? []) {
    const control = controlOf(path);
    if (control instanceof Element && !marks.has(control)) mark(control, message);
  }
}

const marks = new WeakMap();

function mark(control, message) {
  // Hidden from the label's text, so that the control keeps its name.
  const reason = h("small", { class: "field-error", "aria-hidden": "true" }, message);
  marks.set(control, reason);
  control.after(reason);
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-description", message);
  control.addEventListener("input", () => unmark(control), { once: true });
}

function unmark(control) {
  marks.get(control)?.remove();
  marks.delete(control);
  control.removeAttribute("aria-invalid");
  control.removeAttribute("aria-description");
}
