// The graph's canvas: drawing, moving about, and saving a picture.

import cytoscape from "../../vendor/cytoscape/cytoscape.js";
import { placedElements } from "./layout.js";
import { stylesheetFor } from "./look.js";
import { pictureOf } from "./picture.js";

const MARGIN = 28;
const READABLE_ZOOM = 0.62;
const LARGEST_FITTED_ZOOM = 1.15;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// Cytoscape adds an inline style, which the page's policy forbids, unless an element has this id.
document.head.append(Object.assign(document.createElement("meta"), { id: "__________cytoscape_stylesheet" }));

export class Drawing {
  #container;
  #cy;

  constructor(container, { onSelect, onExpand, titleOf, signal }) {
    this.#container = container;
    const cy = (this.#cy = cytoscape({
      container,
      style: stylesheetFor(container),
      minZoom: 0.02,
      maxZoom: 2.5,
      autoungrabify: true,
      autounselectify: true,
      boxSelectionEnabled: false,
    }));
    cy.on("tap", "node", ({ target }) => onSelect(target.id()));
    cy.on("dbltap", "node", ({ target }) => onExpand(target.id()));
    cy.on("mouseover mouseout", "node", ({ type, target }) => {
      container.title = type === "mouseover" ? titleOf(target.id()) : "";
      container.classList.toggle("pointing", type === "mouseover");
    });
    // Cytoscape keeps a click from giving the focus, which the keys need.
    cy.on("tapstart", () => container.focus({ preventScroll: true, focusVisible: false }));
    container.addEventListener("keydown", (event) => this.#steer(event));

    const repaint = () => cy.style(stylesheetFor(container));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint, { signal });
    signal.addEventListener("abort", () => cy.destroy());
  }

  /** If the node `steady` is drawn already, it keeps its place on the screen. */
  async show(graph, steady, signal) {
    const cy = this.#cy;
    const elements = await placedElements(graph, getComputedStyle(this.#container).fontFamily, signal);
    const before = cy.$id(steady).renderedPosition();
    cy.batch(() => {
      cy.elements().remove();
      cy.add(elements);
    });
    cy.resize();
    const after = cy.$id(steady).renderedPosition();
    if (before && after) cy.panBy({ x: before.x - after.x, y: before.y - after.y });
    else this.#open(cy.$id(graph.start));
  }

  highlight(id) {
    const node = this.#cy.$id(id);
    this.#cy.batch(() => {
      this.#cy.$(".chosen, .near").removeClass("chosen near");
      node.addClass("chosen").connectedEdges().addClass("near");
    });
  }

  reveal(id) {
    const [cy, node] = [this.#cy, this.#cy.$id(id)];
    if (cy.zoom() < READABLE_ZOOM) cy.zoom(0.9).center(node);
    const [box, seen] = [node.boundingBox(), cy.extent()];
    if (box.x1 < seen.x1 || box.x2 > seen.x2 || box.y1 < seen.y1 || box.y2 > seen.y2) cy.center(node);
  }

  fit() {
    const cy = this.#cy.fit(undefined, MARGIN);
    if (cy.zoom() > LARGEST_FITTED_ZOOM) cy.zoom(LARGEST_FITTED_ZOOM).center();
  }

  zoomBy(factor) {
    const cy = this.#cy;
    cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
  }

  picture(caption) {
    return this.#cy.elements().empty() ? null : pictureOf(this.#cy, this.#container, caption);
  }

  /** Shows all if it can then be read, and else as much around the start as can. */
  #open(start) {
    const cy = this.#cy;
    this.fit();
    if (cy.zoom() >= READABLE_ZOOM) return;
    cy.zoom(0.8).center(start);
    const box = cy.elements().renderedBoundingBox();
    const slack = (low, high, room) => {
      if (high - low < room - 2 * MARGIN) return (room - low - high) / 2;
      return Math.min(0, MARGIN - low) + Math.max(0, room - MARGIN - high);
    };
    cy.panBy({ x: slack(box.x1, box.x2, cy.width()), y: slack(box.y1, box.y2, cy.height()) });
  }

  #steer(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    if (arrow) this.#cy.panBy({ x: arrow[0] * 80, y: arrow[1] * 80 });
    else if (event.key === "+" || event.key === "=") this.zoomBy(1.25);
    else if (event.key === "-") this.zoomBy(0.8);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }
}
