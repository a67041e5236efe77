// #/events?FILTERS is the list, and #/events/ID one event.

import { renderDetail } from "./events/detail.js";
import { renderList } from "./events/list.js";

export async function render(root, { parts: [id], params, signal }) {
  await (id ? renderDetail(root, id, signal) : renderList(root, params, signal));
}
