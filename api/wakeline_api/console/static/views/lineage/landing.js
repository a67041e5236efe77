// Lineage before an asset is chosen: the search, and the ways into the catalog.

import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { graphHref } from "../../lib/links.js";
import { href, navigate } from "../../lib/router.js";
import { counted, pageHead } from "../../lib/widgets.js";
import { noLineage } from "../catalog/filtered-list.js";
import { aside } from "../pages/frame.js";
import { searchBox } from "./search.js";

const TYPES = ["dataset", "job"];

export async function renderLanding(root, signal) {
  const pages = await Promise.all(TYPES.map((type) => get("assets", { type, limit: 1 }, { signal })));
  const head = pageHead("Lineage", "Choose a dataset or a job to see where its data comes from and where it goes.");
  if (pages.every(({ total }) => !total)) return fill(root, head, noLineage());
  const [datasets, jobs] = TYPES.map((type, at) => h("a", { href: href("catalog", { type }) }, counted(pages[at].total, type)));
  const search = searchBox((asset) => navigate(graphHref(asset)), signal);
  fill(root, head, search, aside("Or browse the catalog's ", datasets, " and ", jobs, ". Each row there leads to its graph."));
  search.querySelector("input").focus();
}
