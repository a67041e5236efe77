// Lineage before an asset is chosen: the search, and some assets to start from.

import { get } from "../../lib/api.js";
import { empty, fill, h } from "../../lib/dom.js";
import { href, navigate } from "../../lib/router.js";
import { number, pageHead, panel } from "../../lib/widgets.js";
import { assetLine } from "./asset-line.js";
import { searchBox } from "./search.js";

const SHOWN = 30;

export async function renderLanding(root, signal) {
  const [datasets, jobs] = await Promise.all(
    ["dataset", "job"].map((type) => get("assets", { type, limit: SHOWN }, { signal })),
  );
  const head = pageHead("Lineage", "Choose a dataset or a job to see where its data comes from and where it goes.");
  if (!datasets.total && !jobs.total) {
    const advice = ["Point a producer at wakeline, or try ", h("code", null, "wakeline up --sample"), "."];
    return fill(root, head, empty("No lineage yet", advice));
  }
  const address = ({ id }) => href("lineage", { asset: id });
  const shelf = (title, { assets, total }) =>
    total > 0 &&
    panel(
      [title, h("span", { class: "muted" }, total > SHOWN ? `${SHOWN} of ${number(total)}` : number(total))],
      h("div", { class: "asset-shelf" }, assets.map((asset) => h("a", { href: address(asset) }, assetLine(asset)))),
    );
  const search = searchBox((asset) => navigate(address(asset)), signal);
  fill(root, head, search, shelf("Datasets", datasets), shelf("Jobs", jobs));
  search.querySelector("input").focus();
}
