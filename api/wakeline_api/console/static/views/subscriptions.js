// Subscriptions: `#/subscriptions` lists them, `…/new` creates one, `…/ID` shows one and `…/ID/edit` changes it.

import { renderDetail } from "./subscriptions/detail.js";
import { renderForm } from "./subscriptions/form.js";
import { renderList } from "./subscriptions/list.js";

export async function render(root, { parts: [id, action], params, signal }) {
  if (!id) await renderList(root, params, signal);
  else if (id === "new") await renderForm(root, { watch: params.get("watch") }, signal);
  else if (action === "edit") await renderForm(root, { id }, signal);
  else await renderDetail(root, id, params, signal);
}
