// Recent activity, as areas that are stacked by sub-cluster.

import { byId, html, patch, svg } from "./dom.js";
import { colourOf, legend, number, sum } from "./widgets.js";

const HEIGHT = 150;
const MARGIN = { top: 8, right: 14, bottom: 22, left: 36 };
const SPANS_SECONDS = [60, 120, 300, 600];
const TIME_STEPS = 2;
const VALUE_STEPS = 4;

const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** The least round, whole step that reaches `peak` in VALUE_STEPS. */
function stepFor(peak) {
  const rough = Math.max(1, peak / VALUE_STEPS);
  const power = 10 ** Math.floor(Math.log10(rough));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= rough);
}

function ago(seconds) {
  if (seconds === 0) return "now";
  return seconds < 60 ? `−${seconds} s` : `−${seconds / 60} min`;
}

const range = (last) => Array.from({ length: last + 1 }, (_, index) => index);

/** `points` are {age, values}, oldest first, with a value for each of `ids`. */
function plot(points, ids, width) {
  const span = SPANS_SECONDS.find((seconds) => seconds >= points[0]?.age) ?? SPANS_SECONDS[0];
  const peak = Math.max(1, ...points.map(({ values }) => sum(values)));
  const step = stepFor(peak);
  const steps = Math.ceil(peak / step);
  const [right, bottom] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = (age) => right - ((right - MARGIN.left) * age) / span;
  const y = (value) => bottom - ((bottom - MARGIN.top) * value) / (step * steps);
  const edge = (layers) =>
    points.map(({ age, values }) => `${x(age)},${y(sum(values.slice(0, layers)))}`);
  return [
    range(steps).map((index) => [
      svg("line", { x1: MARGIN.left, x2: right, y1: y(index * step), y2: y(index * step) }),
      svg("text", { x: MARGIN.left - 6, y: y(index * step) + 4, "text-anchor": "end" },
        compact.format(index * step)),
    ]),
    range(TIME_STEPS).map((index) => (index * span) / TIME_STEPS).map((age) =>
      svg("text", { x: x(age), y: HEIGHT - 4, "text-anchor": "middle" }, ago(age))),
    ids.map((id, layer) => svg("polygon",
      { class: colourOf(id), points: [...edge(layer + 1), ...edge(layer).reverse()].join(" ") })),
  ];
}

/** The samples with their ages. An idle node takes none, so zeros stand at the ends of each gap. */
function timeline({ samples, now, interval_seconds: interval }) {
  const ages = samples.map(({ time }) => (Date.parse(now) - Date.parse(time)) / 1000);
  const idle = (age) => ({ age, subclusters: {} });
  return samples.flatMap(({ applications, subclusters }, index) => {
    const [age, next] = [ages[index], ages[index + 1]];
    const gapEnd = next === undefined ? 0 : next + interval;
    const isGap = applications === 0 && age > gapEnd;
    return [{ age, subclusters }, ...(isGap ? [idle(age), idle(gapEnd)] : [])];
  });
}

function chart({ title, field, divisor }, samples, ids, width) {
  const points = samples.map(({ age, subclusters }) => ({
    age,
    values: ids.map((id) => (subclusters[id]?.[field] ?? 0) / divisor),
  })).filter(({ age }) => age <= SPANS_SECONDS.at(-1));
  const latest = points.at(-1)?.values ?? ids.map(() => 0);
  const label = `${title}: ${number(sum(latest))} now`;
  return html("figure", { class: "card stack" },
    html("figcaption", {}, html("h3", {}, title)),
    svg("svg", { class: "chart", height: HEIGHT, role: "img", "aria-label": label },
      width && plot(points, ids, width)),
    legend(ids.map((id, index) => ({ id, value: latest[index] }))));
}

export function showActivity(activity, ids) {
  const samples = timeline(activity);
  const charts = [
    { title: "Containers", field: "containers", divisor: 1 },
    { title: "Pending asks", field: "pending", divisor: 1 },
    { title: "Grants a second", field: "granted", divisor: activity.interval_seconds },
  ];
  const parent = byId("charts");
  const draw = (width) => patch(parent, charts.map((one) => chart(one, samples, ids, width)));
  // Charts are drawn in pixels so that their text keeps its size, and so need measuring first.
  if (!parent.firstChild) draw(null);
  draw(parent.querySelector(".chart").clientWidth);
}
