// The graph as a PNG whose text can be read, with a caption that says what it shows and what it leaves out.

import { number } from "../../lib/widgets.js";
import { paletteOf } from "./look.js";

const LARGEST = { w: 8000, h: 4000 };
const NARROWEST = 760;
const MARGIN = 24;
const LINE_HEIGHT = 20;

/** Text is never drawn smaller than on the screen. Of a graph too large for that, the part around the view is taken. */
export async function pictureOf(cy, container, caption) {
  const outside = nodesOutside(cy);
  const total = cy.nodes().length;
  const cut = outside.length > 0 && `This picture is cut: it has ${number(total - outside.length)} of the ${number(total)} nodes, those around the view.`;
  const paint = paletteOf(container);
  const bg = paint("var(--graph-ground)");
  outside.addClass("left-out");
  const { w, h } = cy.elements(":visible").boundingBox();
  const scale = Math.max(1, Math.min(2, LARGEST.w / w, LARGEST.h / h));
  const drawn = cy.png({ output: "blob-promise", full: true, scale, bg });
  outside.removeClass("left-out");
  const image = await createImageBitmap(await drawn);

  const canvas = document.createElement("canvas");
  const pen = canvas.getContext("2d");
  const font = `14px ${getComputedStyle(container).fontFamily}`;
  const width = Math.max(NARROWEST, image.width / scale);
  pen.font = font;
  const lines = [...caption, cut].filter(Boolean).flatMap((text) => wrapped(text, width, pen));
  const top = 2 * MARGIN + lines.length * LINE_HEIGHT;
  canvas.width = (width + 2 * MARGIN) * scale;
  canvas.height = (top + MARGIN) * scale + image.height;
  Object.assign(pen, { font, fillStyle: bg, textBaseline: "top" }).fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, MARGIN * scale, Math.round(top * scale));
  pen.scale(scale, scale);
  pen.fillStyle = paint("var(--graph-text)");
  lines.forEach((line, index) => pen.fillText(line, MARGIN, MARGIN + index * LINE_HEIGHT, width));
  return { blob: await new Promise((resolve) => canvas.toBlob(resolve)), cut };
}

function nodesOutside(cy) {
  const [all, view] = [cy.nodes().boundingBox(), cy.extent()];
  const [[left, right], [top, bottom]] = [["x", "w"], ["y", "h"]].map(([axis, side]) => {
    const centre = (view[`${axis}1`] + view[`${axis}2`]) / 2;
    const low = Math.max(all[`${axis}1`], Math.min(centre - LARGEST[side] / 2, all[`${axis}2`] - LARGEST[side]));
    return [low, low + LARGEST[side]];
  });
  return cy.nodes().filter((node) => {
    const { x, y } = node.position();
    return x < left || x > right || y < top || y > bottom;
  });
}

function wrapped(text, width, pen) {
  const lines = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && pen.measureText(longer).width <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}
