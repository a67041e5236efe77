// Subscriptions: `#/subscriptions` lists them, `…/new` creates one, and `…/ID` shows one.

import { renderDetail } from "./subscriptions/detail.js";
import { renderForm } from "./subscriptions/form.js";
import { renderList } from "./subscriptions/list.js";

export async function render(root, { parts: [id], params, signal }) {
  if (!id) await renderList(root, params, signal);
  else if (id === "new") await renderForm(root, signal);
  else await renderDetail(root, id, params, signal);
}
