// #/failures lists the causes. Below it are /cause?FILTER, /EVENT-ID and /REPLAY-ID.

import { renderCause } from "./failures/cause.js";
import { renderCauses } from "./failures/causes.js";
import { renderFix } from "./failures/event.js";
import { renderReplay } from "./failures/progress.js";

export async function render(root, { parts: [part], params, signal }) {
  if (!part) return renderCauses(root, params, signal);
  if (part === "cause") return renderCause(root, params, signal);
  return (part.startsWith("replay-") ? renderReplay : renderFix)(root, part, signal);
}
