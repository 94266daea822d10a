// Queues by sub-cluster: what each uses and waits for there, beside its policy's weights.

import { addressOf } from "./address.js";
import { answerTo, caveats } from "./answers.js";
import { byId, html, patch, svg } from "./dom.js";
import { Pager } from "./pager.js";
import { colourOf, memory, muted, named, percent, sum } from "./widgets.js";

/** With more sub-clusters, a queue is a row of columns, and its figures are shown on request. */
const MOST_CELLS = 6;

/** @typedef {{id: string, used: number, pending: number, weight: number | null}} Share In MB. */

/** @type {string[]} */
let ids = [];
/** The queue whose figures are shown under its columns. */
let opened = null;
const pager = new Pager("queues", 10, draw);

/** Null if an RM hides its part. */
const totalOf = ({ subclusters }, field) =>
  (subclusters.some((one) => one[field] === null) ? null : sum(subclusters.map((o) => o[field])));

const demandOf = ({ subclusters }) =>
  sum(subclusters.map((one) => one.used_memory_mb + one.pending_memory_mb));

/** @returns {Share[]} The figures of an RM that has not answered are null, and not 0. */
function sharesOf({ subclusters, weights }, silent) {
  const known = new Map(subclusters.map((one) => [one.id, one]));
  return ids.map((id) => {
    const none = silent.has(id) ? null : 0;
    const { used_memory_mb: used = none, pending_memory_mb: pending = none } = known.get(id) ?? {};
    return { id, used, pending, weight: weights && (weights[id] ?? 0) };
  });
}

/** Gives each share's lengths in percent. The mark is where it would end, by the weights alone. */
function scaleOf(shares) {
  const demand = sum(shares.map(({ used, pending }) => used + pending)) || 1;
  const full =
    Math.max(...shares.flatMap(({ used, pending, weight }) => [used + pending, weight * demand]));
  const length = (mb) => (100 * mb) / (full || 1);
  return ({ used, pending, weight }) =>
    ({ used: length(used), pending: length(pending), mark: length(weight * demand) });
}

function figuresOf({ used, pending }) {
  if (used === pending && !used) return used === null ? "unknown" : "nothing used";
  return [html("b", {}, memory(used)), " used", pending !== 0 && `, ${memory(pending)} pending`];
}

function cell(share, scale) {
  const { used, pending, mark } = scale(share);
  const x = `${mark}%`;
  return html("div", { class: "picture", role: "group", "aria-label": share.id },
    html("p", { class: "spread" }, named(share.id),
      share.weight !== null &&
        html("span", { class: "muted" }, ` weight ${percent(share.weight)}`)),
    svg("svg", { class: `bar share ${colourOf(share.id)}`, "aria-hidden": "true" },
      svg("rect", { width: `${used}%`, height: "100%" }),
      svg("rect", { class: "pending", x: `${used}%`, width: `${pending}%`, height: "100%" }),
      mark > 0 && svg("line", { x1: x, x2: x, y1: "-30%", y2: "130%" })),
    html("p", { class: "muted" }, " ", figuresOf(share)));
}

function column(share, scale) {
  const { used, pending, mark } = scale(share);
  const y = `${100 - mark}%`;
  const piece = (kind, top, height) => height > 0 &&
    svg("rect", { class: kind, y: `${100 - top}%`, width: "100%", height: `${height}%` });
  return svg("svg", { class: "share" },
    svg("title", {}, `${share.id}: ${memory(share.used)} used, ${memory(share.pending)} pending`),
    piece("used", used, used), piece("pending", used + pending, pending),
    mark > 0 && svg("line", { x1: 0, x2: "100%", y1: y, y2: y }));
}

function row(queue, silent) {
  const name = queue.queue;
  const shares = sharesOf(queue, silent);
  const scale = scaleOf(shares);
  const cells = () => html("div", { class: "cells" }, shares.map((share) => cell(share, scale)));
  const total = { used: totalOf(queue, "used_memory_mb"),
    pending: totalOf(queue, "pending_memory_mb") };
  const isDense = ids.length > MOST_CELLS;
  const onclick = () => {
    opened = opened === name ? null : name;
    draw();
  };
  return html("li", { class: "queue", "data-key": name, "aria-label": name },
    html("div", {},
      html("a", { class: "name", href: addressOf("jobs", { queue: name }) }, name),
      muted(figuresOf(total)),
      muted(html("a", { href: addressOf("policies", { queue: name }) }, queue.policy))),
    !isDense ? cells() : html("button", { class: "strip", onclick,
      "aria-label": `Figures of ${name}`, "aria-expanded": String(opened === name) },
    shares.map((share) => column(share, scale))),
    isDense && opened === name && cells());
}

function draw() {
  const answer = answerTo("federation/queues", byId("queues"));
  const needle = byId("queue-filter").value.trim().toLowerCase();
  const matches = (answer.body?.queues ?? [])
    .filter(({ queue }) => queue.toLowerCase().includes(needle))
    .map((queue) => ({ queue, demand: demandOf(queue) })).sort((a, b) => b.demand - a.demand);
  const silent = new Set(answer.body?.unanswered.map(({ subcluster }) => subcluster));
  const { shown, controls } = pager.cut(matches);
  patch(byId("queue-list"), caveats(answer),
    answer.body && shown.length === 0 && muted(needle ? "No queue matches." : "No queue is known."),
    shown.length > 0 && ids.length > MOST_CELLS &&
      html("div", { class: "queue axis", "aria-hidden": "true" }, html("span", {}),
        html("div", { class: "strip" }, ids.map((id) => html("span", {}, id)))),
    html("ul", { class: "rows" }, shown.map(({ queue }) => row(queue, silent))), controls);
}

/** @param {string[]} memberIds */
export function showQueues(memberIds) {
  ids = memberIds;
  draw();
}

byId("queue-filter").oninput = () => {
  pager.page = 0;
  draw();
};
