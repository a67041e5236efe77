// The catalog: every dataset and job under some filters, or with `q` the matches of a search.

import { get } from "../lib/api.js";
import { empty, fill, h, notice } from "../lib/dom.js";
import { assetHref, assetLink, graphHref, healthMark } from "../lib/links.js";
import { pager } from "../lib/pager.js";
import { href, navigate } from "../lib/router.js";
import { badge, counted, number, pageHead, panel, table, time } from "../lib/widgets.js";
import { noLineage, pastTheEnd, picked, showFilteredList } from "./catalog/filtered-list.js";
import { choice, namespaceField, ownerField, tagField } from "./catalog/filters.js";
import { searchBox, whyMatched } from "./lineage/search.js";
import { addressWith, caveatsOf, tagText } from "./pages/frame.js";

const PAGE_SIZE = 50;
const LABELS_SHOWN = 4;
const FILTERS = ["type", "health", "namespace", "owner", "tag"];
const TYPES = [["dataset", "Datasets"], ["job", "Jobs"]];
const STATES = [["failed", "Failed"], ["late", "Late"], ["ok", "OK"], ["unknown", "Unknown"]];

export async function render(root, { params, signal }) {
  const q = params.get("q")?.trim();
  fill(
    root,
    pageHead("Catalog", "Every dataset and job, with its health."),
    searchBox((asset) => navigate(assetHref(asset)), signal, q),
    params.has("asOf") && notice("info", "The catalog shows today. The page of a dataset or job can show an earlier time."),
  );
  const type = choice("type", "Type", TYPES, params);
  const others = () => [choice("health", "Health", STATES, params), namespaceField(params, signal), ownerField(params, signal), tagField(params, signal)];
  await showFilteredList(root, q ? { fields: type, load: search, draw: matches, signal } : { fields: [type, others()], load: browse, draw: listing, signal });
}

const browse = (params, signal) => get("assets", { ...picked(params, ...FILTERS, "offset"), details: true, limit: PAGE_SIZE }, { signal });

async function search(params, signal) {
  const page = await get("search", { ...picked(params, "type", "offset"), q: params.get("q").trim(), limit: PAGE_SIZE }, { signal });
  const ids = page.results.map(({ asset }) => asset.id).join(",");
  const { assets, caveats } = ids ? await get("assets", { ids, details: true, limit: PAGE_SIZE }, { signal }) : { assets: [], caveats: [] };
  const byId = new Map(assets.map((asset) => [asset.id, asset]));
  const found = page.results.filter(({ asset }) => byId.has(asset.id)).map((result) => ({ ...byId.get(result.asset.id), why: whyMatched(result) }));
  return { ...page, assets: found, caveats: [...page.caveats, ...caveats] };
}

function listing(page, params) {
  const title = { dataset: "Datasets", job: "Jobs" }[params.get("type")] ?? "Datasets and jobs";
  const advice = "A namespace, an owner and a tag must be given whole, in their own letter case.";
  const none = () => {
    if (page.caveats.length) return empty("None found so far", "The note above says what may be missing.");
    return FILTERS.some((name) => params.get(name)) ? empty("Nothing matches these filters", advice) : noLineage();
  };
  return [caveatsOf(page), panel([title, h("span", { class: "muted", role: "status" }, number(page.total))], page.total ? rows(page, params) : none())];
}

function matches(page, params) {
  const count = h("span", { class: "muted", role: "status" }, page.totalIsLowerBound && "At least ", counted(page.total, "result"));
  const none = empty("Nothing matches this text", "Try a shorter part of a name, or the start of a column, a tag or an owner.");
  return [caveatsOf(page), panel([`Matches for “${params.get("q").trim()}”`, count], page.total ? rows(page, params) : none)];
}

function rows(page, params) {
  if (!page.assets.length) return pastTheEnd();
  // A search takes no such filter, so there a label starts a new list.
  const narrowed = (filter) => (params.get("q") ? href("catalog", filter) : addressWith({ ...filter, offset: null }));

  function labels(name, values) {
    const links = values.slice(0, LABELS_SHOWN).map((value) => h("a", { class: "label-link", href: narrowed({ [name]: value }) }, value));
    const more = values.length > LABELS_SHOWN && h("span", { class: "muted small" }, `+ ${number(values.length - LABELS_SHOWN)} more`);
    return h("span", { class: "labels" }, links, more);
  }

  // An empty column would only squeeze the names.
  const isUsed = (field) => page.assets.some((asset) => asset[field].length > 0);
  const columns = [
    ["Name", (asset) => [assetLink(asset), asset.why && h("div", { class: "asset-note small" }, asset.why)], "named"],
    ["Type", ({ type }) => h("span", { class: `type-word ${type}` }, type), "tight"],
    ["Health", stateOf, "tight"],
    isUsed("owners") && ["Owners", ({ owners }) => labels("owner", owners.map(({ name }) => name)), "labelled"],
    isUsed("tags") && ["Tags", ({ tags }) => labels("tag", tags.map(tagText)), "labelled"],
    ["Last seen (UTC)", ({ lastSeen }) => time(lastSeen), "tight seen"],
    ["Lineage", (asset) => h("a", { href: graphHref(asset), "aria-label": `Graph of ${asset.name}` }, "Graph"), "tight"],
  ].filter(Boolean);
  const list = table(columns, page.assets);
  list.classList.add("catalog");
  return [list, pager(page, "catalog", params)];
}

function stateOf(asset) {
  const status = ["deleted", "retired", "temporary"].filter((word) => asset[word]);
  return [healthMark(asset.health), status.map((word) => [" ", badge(word, "warn")])];
}
