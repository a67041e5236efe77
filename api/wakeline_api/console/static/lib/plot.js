// A plot of values over time, with the same values as a table for those who cannot see or point at it.

import uPlot from "../vendor/uplot/uPlot.esm.js";
import { h } from "./dom.js";
import { number, table, time } from "./widgets.js";

const HEIGHT = 180;
const DAY_S = 86_400;

/**
 * A point is `{at, value, series}`, where `series` is a position in the list of `{label, colour}`, and a colour is a
 * custom property such as `--bad`. Only the first series is joined by a line. `steps` are the axis's possible steps.
 */
export function plot(points, { title, series, format = number, steps, signal }) {
  const sorted = points.toSorted((one, other) => Date.parse(one.at) - Date.parse(other.at));
  const seconds = sorted.map(({ at }) => Date.parse(at) / 1000);
  const values = series.map((_, index) => sorted.map((point) => ((point.series ?? 0) === index ? point.value : null)));
  const frame = h("div", { class: "plot", role: "img", "aria-label": title });
  const colourOf = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(name);
  const axis = { stroke: colourOf("--muted"), grid: { stroke: colourOf("--border"), width: 1 }, ticks: { show: false } };
  const options = {
    width: 300,
    height: HEIGHT,
    padding: [10, 24, 0, 0],
    tzDate: (second) => uPlot.tzDate(new Date(second * 1000), "Etc/UTC"),
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: { range: (_, first, last) => (first === last ? [first - DAY_S, last + DAY_S] : [first, last]) },
      y: { range: (_, __, most) => [0, most * 1.1 || 1] },
    },
    axes: [
      { ...axis, size: 30, space: 100, values: (_, ticks, __, ___, step) => ticks.map((tick) => tickLabel(tick, step)) },
      { ...axis, size: axisWidth, incrs: steps ?? wholeSteps(), values: (_, ticks) => ticks.map((tick) => format(tick)) },
    ],
    series: [
      { label: "UTC", value: (_, second) => (second === null ? "–" : isoOf(second).slice(0, 19)) },
      ...series.map(({ label, colour }, index) => ({
        label,
        stroke: colourOf(colour),
        width: 2,
        spanGaps: true,
        ...(index && { paths: () => null }),
        points: { show: true, size: index ? 9 : 6, fill: colourOf(colour) },
        value: (_, value) => (value === null ? "–" : format(value)),
      })),
    ],
  };
  const chart = new uPlot(options, [seconds, ...values], frame);
  const resizing = new ResizeObserver(() => chart.setSize({ width: frame.clientWidth, height: HEIGHT }));
  resizing.observe(frame);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.redraw(), { signal });
  signal.addEventListener("abort", () => {
    resizing.disconnect();
    chart.destroy();
  });
  const columns = [
    ["Time (UTC)", ({ at }) => time(at)],
    series.length > 1 && ["Kind", (point) => series[point.series ?? 0].label],
    [title, ({ value }) => format(value), "num"],
  ];
  return h("div", null, frame, h("details", null, h("summary", { class: "muted small" }, "As a table"), table(columns.filter(Boolean), sorted.toReversed())));
}

const isoOf = (second) => new Date(second * 1000).toISOString().replace("T", " ");
const tickLabel = (second, step) => isoOf(second).slice(...(step >= 28 * DAY_S ? [0, 7] : step >= DAY_S ? [5, 10] : step >= 60 ? [5, 16] : [11, 19]));
const axisWidth = (_, labels) => 16 + 7 * Math.max(2, ...(labels ?? []).map((label) => label.length));
const wholeSteps = () => Array.from({ length: 19 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
