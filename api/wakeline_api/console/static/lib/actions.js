// Buttons that change something, and waiting for the outcome.

import { fill, h, notice } from "./dom.js";

/** Runs `work` once at a time, and shows in `outcome` why it failed. */
export function actionButton(label, props, outcome, work) {
  // Unlike `disabled`, this leaves the keyboard's focus where it is.
  const isBusy = () => button.getAttribute("aria-disabled") === "true";
  async function run() {
    if (isBusy()) return;
    button.setAttribute("aria-disabled", "true");
    try {
      await work();
    } catch (error) {
      fill(outcome, notice("bad", error.message));
    }
    button.removeAttribute("aria-disabled");
  }
  const button = h("button", { type: "button", ...props, onclick: run }, label);
  return button;
}

export function confirmed(question, consequence, label) {
  const choices = [
    h("button", { onclick: () => dialog.close() }, "Cancel"),
    h("button", { class: "primary", onclick: () => dialog.close("yes") }, label),
  ];
  const content = [h("h2", null, question), h("p", { class: "muted" }, consequence), h("div", { class: "row" }, choices)];
  const dialog = h("dialog", { "aria-label": question }, h("div", { class: "stack" }, content));
  // Inside the view, so that it goes when the view does.
  (document.querySelector(".view") ?? document.getElementById("main")).append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

/** Whether the view is still shown after the pause. */
export async function stillShown(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  return !signal.aborted;
}
