// Stacked bars, one for each hour. A bar links to its events.

import { h } from "../../lib/dom.js";
import { href } from "../../lib/router.js";
import { number } from "../../lib/widgets.js";

const STATUSES = ["processed", "pending", "failed"];
const HOUR_MS = 3_600_000;
const GRID_STEPS = 4;
const TICK_HOURS = [3, 6, 12, 24, 48, 96, 192];
const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

const sum = (values) => values.reduce((total, value) => total + value, 0);
const totalOf = (hour) => sum(STATUSES.map((status) => hour[status]));

export function legend(hours) {
  const entry = (status) => [h("i", { class: status }), `${number(sum(hours.map((hour) => hour[status])))} ${status}`];
  return h("div", { class: "legend muted small" }, STATUSES.map((status) => h("span", null, entry(status))));
}

export function hourlyChart(hours) {
  const step = roundStep(Math.max(...hours.map(totalOf)) / GRID_STEPS);
  const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
  const lines = Array.from({ length: GRID_STEPS + 1 }, (_, line) => compact.format((GRID_STEPS - line) * step));
  const bars = h(
    "div",
    { class: "bars", role: "group", "aria-label": "Hours; the arrow keys move between them", onkeydown: moveFocus },
    hours.map((hour) => bar(hour, step * GRID_STEPS)),
  );
  // One stop for the Tab key, however many hours there are.
  [...bars.querySelectorAll("a")].at(-1).tabIndex = 0;
  return h(
    "div",
    { class: "chart small muted" },
    h("div", { class: "gridlines", "aria-hidden": "true" }, lines.map((label) => h("div", null, h("span", null, label)))),
    bars,
    h("div", { class: "ticks", "aria-hidden": "true" }, hours.map(({ hour }) => h("div", null, tick(hour, hours.length)))),
  );
}

function roundStep(least) {
  const magnitude = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  return [1, 2, 3, 4, 5, 6, 8, 10].map((factor) => factor * magnitude).find((step) => step >= least);
}

function bar(hour, top) {
  if (!totalOf(hour)) return h("span");
  const present = STATUSES.filter((status) => hour[status]);
  const counts = present.map((status) => `${number(hour[status])} ${status}`).join(", ");
  const label = `${hour.hour.slice(0, 16).replace("T", " ")}: ${counts}`;
  const [from, to] = [0, HOUR_MS].map((ms) => `${new Date(Date.parse(hour.hour) + ms).toISOString().slice(0, 16)}Z`);
  const segments = present.map((status) => {
    const segment = h("i", { class: status });
    segment.style.height = `${(100 * hour[status]) / top}%`;
    return segment;
  });
  return h("a", { href: href("events", { from, to }), title: label, "aria-label": label, tabindex: -1 }, segments);
}

function tick(hour, count) {
  const isOneOf = (most) => (Date.parse(hour) / HOUR_MS) % (TICK_HOURS.find((hours) => count / hours <= most) ?? count) === 0;
  if (!isOneOf(12)) return null;
  const props = { class: !isOneOf(4) && "minor" };
  const day = new Date(hour).toLocaleDateString("en-US", { month: "short", day: "numeric", timeZone: "UTC" });
  const clock = hour.slice(11, 16);
  return clock === "00:00" ? h("b", props, day) : h("span", props, clock);
}

function moveFocus(event) {
  const bars = [...event.currentTarget.querySelectorAll("a")];
  const next = bars[bars.indexOf(event.target) + ARROWS[event.key]];
  if (!next) return;
  event.preventDefault();
  [event.target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
}
