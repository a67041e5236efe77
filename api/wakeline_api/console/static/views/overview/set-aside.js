// The jobs whose work could not be folded into the graph, with a retry for admins.

import { actionButton } from "../../lib/actions.js";
import { may, send } from "../../lib/api.js";
import { fill, h, notice } from "../../lib/dom.js";
import { href } from "../../lib/router.js";
import { counted, number, panel, table, time } from "../../lib/widgets.js";

/** `outcome` must outlive the panel, which `refresh` draws again. */
export function setAsidePanel({ total, jobs }, outcome, refresh) {
  const retryButton = (label, path) =>
    may("admin") &&
    actionButton(label, null, outcome, async () => {
      const { retried, failedAgain } = await send("POST", path, {});
      await refresh();
      const verdict = failedAgain ? `${number(failedAgain)} failed again.` : "The work is in the graph.";
      fill(outcome, notice(failedAgain ? "bad" : "ok", `Retried ${counted(retried, "job")}. ${verdict}`));
    });
  const columns = [
    ["Job", (job) => job.name ?? (job.id === "none" ? "No job" : job.id)],
    ["Namespace", (job) => job.namespace, "muted"],
    ["Reason", (job) => job.reason, "raw"],
    ["Events", (job) => number(job.events), "num"],
    ["Since", (job) => time(job.since), "tight muted"],
    ["Sample", ({ sampleIds: [id] }) => id && h("a", { href: href(`events/${id}`) }, "Event"), "tight"],
  ];
  if (may("admin")) columns.push(["Action", (job) => retryButton("Retry", `set-aside/${job.id}/retry`), "tight"]);
  const shown = total > jobs.length && h("span", { class: "muted" }, `The oldest ${number(jobs.length)} of ${number(total)}`);
  return panel(["Work set aside", shown, retryButton("Retry all", "set-aside/retry")], table(columns, jobs));
}
