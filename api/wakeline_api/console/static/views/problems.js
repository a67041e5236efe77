// What is wrong anywhere: failed runs, failed tests and late tables, and the jobs that have failed.

import { get } from "../lib/api.js";
import { empty, fill, h, notice } from "../lib/dom.js";
import { assetHref, assetLink, healthMark, impactHref, runLink } from "../lib/links.js";
import { pager } from "../lib/pager.js";
import { href, navigate } from "../lib/router.js";
import { counted, number, pageHead, panel, time } from "../lib/widgets.js";
import { noLineage, pastTheEnd, picked, showFilteredList } from "./catalog/filtered-list.js";
import { choice, namespaceField, ownerField } from "./catalog/filters.js";
import { searchBox } from "./lineage/search.js";
import { causeMark } from "./pages/causes.js";
import { addressWith, aside, caveatsOf } from "./pages/frame.js";

const PAGE_SIZE = 25;
const JOBS_SHOWN = 10;
const BACKLOG = 1000;
const KINDS = [["failedRun", "Failed runs"], ["failedTest", "Failed tests"], ["late", "Late tables"]];

export async function render(root, { params, signal }) {
  const search = searchBox((asset) => navigate(assetHref(asset)), signal);
  const today = params.has("asOf") && notice("info", "These are today's problems. The page of a dataset or job can show an earlier time.");
  fill(root, pageHead("Problems", "Failed runs, failed tests and late tables, newest first."), search, today);
  const fields = [choice("kind", "Kind", KINDS, params), namespaceField(params, signal), ownerField(params, signal)];
  await showFilteredList(root, { fields, load, draw, signal });
}

const failedJobsUnder = (params) => ({ type: "job", health: "failed", ...picked(params, "namespace", "owner") });

async function load(params, signal) {
  // First, so that an event which no longer waits is in the answers below.
  const stats = await get("stats", {}, { signal });
  // A problem belongs to a dataset, so a failed job that writes none would go unseen.
  const wantsJobs = ["", "failedRun"].includes(params.get("kind") ?? "");
  const [page, jobs, namespaces] = await Promise.all([
    get("problems", { ...picked(params, "kind", "namespace", "owner", "offset"), limit: PAGE_SIZE }, { signal }),
    wantsJobs ? get("assets", { ...failedJobsUnder(params), limit: JOBS_SHOWN }, { signal }) : null,
    get("namespaces", { limit: 1 }, { signal }),
  ]);
  const caveats = [...unread(stats, page), ...page.caveats, ...(jobs?.caveats ?? []).filter((each) => !page.caveats.some(({ kind }) => kind === each.kind))];
  return { page, jobs, caveats, isEmpty: !namespaces.total, unresolvedFailures: stats.unresolvedFailures };
}

/** The answer knows only the events that were read. A busy service always has a few waiting, which matters only to an empty list. */
function unread({ workers, totals, lag }, page) {
  if (!workers.length) return [{ message: "No worker is running, so new events are not read and newer problems are missing." }];
  if (lag.total === null && workers.some((worker) => worker.readsKafka)) return [{ message: "Kafka's lag is unknown, so newer problems may be missing." }];
  const waiting = totals.pending + (lag.total ?? 0);
  return waiting >= (page.total ? BACKLOG : 1) ? [{ message: `${counted(waiting, "event")} must still be read, so problems may be missing.` }] : [];
}

function draw(answer, params) {
  const { page, jobs } = answer;
  const count = page.total > 0 && h("span", { class: "muted", role: "status" }, counted(page.total, "problem"));
  const list = panel(["Datasets", count], page.total ? problems(page, params) : none(answer, params));
  return [caveatsOf(answer), jobs?.total ? h("div", { class: "record-columns" }, list, failedJobs(jobs, params)) : list];
}

/** Only an answer without any doubt may say that there is no problem. The style sheet hides it once it is stale. */
function none({ jobs, caveats, isEmpty, unresolvedFailures }, params) {
  if (caveats.length) return empty("There may be problems", "The note above says why this empty list proves nothing.");
  if (isEmpty) return noLineage();
  if (jobs?.total) return aside("No dataset is listed, but some jobs have failed.");
  const filters = picked(params, "namespace", "owner");
  const unknown = h("a", { href: href("catalog", { health: "unknown", ...filters }) }, "those whose health is unknown");
  const failed = unresolvedFailures > 0 && [", or what is in ", h("a", { href: href("failures") }, counted(unresolvedFailures, "failed event"))];
  const title = Object.keys(filters).length || params.get("kind") ? "No problems match these filters" : "No problems";
  return h("div", { class: "all-clear" }, empty(title, "This does not cover ", unknown, failed, "."));
}

function problems(page, params) {
  if (page.offset >= page.total) return pastTheEnd();
  return [h("ol", { class: "timeline problems" }, page.problems.map(problem)), pager(page, "problems", params)];
}

function problem({ kind, asset, at, run, message }) {
  const owners = asset.owners.map(({ name }) => h("a", { class: "label-link", href: addressWith({ owner: name, offset: null }) }, name));
  return h(
    "li",
    null,
    h("div", { class: "problem-head" }, assetLink(asset), causeMark(kind)),
    h("p", { class: "error-text asset-note" }, message),
    h("div", { class: "row small muted asset-note" }, h("span", null, time(at), " UTC"), run && runLink(run, "", "Its run"), h("a", { href: impactHref(asset) }, "Impact"), owners),
  );
}

function failedJobs({ assets, total }, params) {
  const all = h("a", { href: href("catalog", failedJobsUnder(params)) }, total > assets.length ? `All ${number(total)}` : "In the catalog");
  return panel(["Failed jobs", all], h("ul", { class: "lines" }, assets.map((job) => h("li", null, assetLink(job), healthMark(job.health)))));
}
