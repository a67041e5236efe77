import { pageHead } from "../lib/widgets.js";

export async function render(root) {
  root.append(pageHead("Overview"));
}
