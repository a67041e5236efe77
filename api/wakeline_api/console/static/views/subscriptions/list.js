import { get, may } from "../../lib/api.js";
import { empty, fill, h } from "../../lib/dom.js";
import { keepFresh, keepingPlace } from "../../lib/refreshing.js";
import { href, navigate } from "../../lib/router.js";
import { badge, counted, number, pageHead, table, time } from "../../lib/widgets.js";
import { countsOf, resourceOf, statusBadge, SUBSCRIPTIONS, worstStatus } from "./status.js";

const PAGE_SIZE = 25;

export async function renderList(root, params, signal) {
  const [banner, content] = [h("div", { class: "slot" }), h("div", { class: "panel slot subscription" })];
  const head = pageHead(
    "Subscriptions",
    "Changes to datasets and jobs, sent to webhooks and chats.",
    h("button", { id: "refresh", onclick: () => navigate(location.hash) }, "Refresh"),
    may("admin") && h("a", { class: "button primary", href: href(["subscriptions", "new"]) }, "New subscription"),
  );
  async function refresh() {
    const list = await listOf(params, signal);
    keepingPlace(content, () => fill(content, list));
  }
  fill(root, head, banner, content);
  await keepFresh(refresh, { banner, content, signal });
}

async function listOf(params, signal) {
  const query = { fields: "statusDetails,warnings", limit: PAGE_SIZE, before: params.get("before"), after: params.get("after") };
  const { data, paging } = await get(SUBSCRIPTIONS, query, { signal });
  const rows = await Promise.all(data.map(async (each) => ({ ...each, counts: await countsOf(each, signal) })));
  if (!paging.total) {
    const advice = may("admin") ? "Create one" : "Someone with an admin token can create one";
    return empty("No subscriptions yet", `${advice} to hear of new tables, schema changes or failed runs.`);
  }
  const turn = (name, label) =>
    paging[name] && h("a", { class: "button", href: href("subscriptions", { [name]: paging[name] }) }, label);
  const pager = h(
    "div",
    { class: "pager row apart" },
    h("span", { class: "muted" }, counted(paging.total, "subscription")),
    h("div", { class: "row" }, turn("before", "Previous"), turn("after", "Next")),
  );
  return [table(COLUMNS, rows), pager];
}

const lastSent = ({ destinations }) => Math.max(...destinations.map((each) => each.statusDetails.lastSuccessfulAt ?? 0));

const COLUMNS = [
  ["Name", ({ id, name }) => h("a", { href: href(["subscriptions", id]) }, name)],
  ["Status", (row) => h("span", { class: "row" }, statusBadge(worstStatus(row)), row.warnings && badge("check its filters", "warn"))],
  ["About", resourceOf],
  ["Sends to", ({ destinations }) => [...new Set(destinations.map(({ type }) => type))].join(", ")],
  ["Lag (events)", ({ counts }) => number(counts.relevantUnprocessedEventsCount), "num"],
  ["Sent", ({ counts }) => number(counts.successfulEventsCount), "num"],
  ["Failed", ({ counts: { failedEventsCount: count } }) => (count ? badge(number(count), "bad") : "0"), "num"],
  ["Last sent (UTC)", (row) => time(lastSent(row)), "num"],
];
