// A card for each sub-cluster: its health, capacity, headroom and drain.

import { call, get } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { same } from "./draft.js";
import { ask, badge, bar, counted, memory, moment, muted, named, number } from "./widgets.js";

/** @type {Record<string, [string, string]>} */
const HEALTH = { up: ["Up", "good"], down: ["Down", "bad"], unknown: ["Not heard from", "plain"] };
const DURATIONS = [
  ["Until undrained", ""], ["15 minutes", 900], ["1 hour", 3600], ["8 hours", 28800],
  ["1 day", 86400],
];

const CAPACITY_REFRESH_MS = 5000;

/** By sub-cluster, as `GET /v1/capacity` gives them. Undefined until it has. */
let capacities;
let capacitiesDueAt = 0;
let redraw;

const drainPath = (id) => `subclusters/${encodeURIComponent(id)}/drain`;

const drainQuestion = (id, onChange) => ({
  title: `Drain ${id}`,
  verb: "Drain",
  body: [
    muted("It gets no new asks, from any queue. Its containers keep running."),
    html("label", {}, "Reason", html("input", { name: "reason", required: true, maxlength: 200 })),
    html("label", {}, "Duration", html("select", { name: "seconds" },
      DURATIONS.map(([text, value]) => html("option", { value }, text)))),
  ],
  act: ({ reason, seconds }) =>
    call("PUT", drainPath(id), { reason, duration_seconds: Number(seconds) || undefined })
      .then(onChange),
});

const termOf = ({ since, until }) =>
  `${since ? `Since ${moment(since)}, until` : "Until"} ${until ? moment(until) : "undrained"}.`;

const undrainQuestion = ({ id, drain }, onChange) => ({
  title: `Undrain ${id}`,
  verb: "Undrain",
  body: [
    html("p", {}, html("b", {}, drain.reason), " ", termOf(drain)),
    muted("It takes asks again, also those that are pending elsewhere."),
  ],
  async act() {
    const now = (await get("subclusters")).subclusters.find((one) => one.id === id);
    if (now?.drain && !same(now.drain, drain)) {
      const notice = "Someone has changed the drain meanwhile.";
      return { ...undrainQuestion(now, onChange), notice };
    }
    await call("DELETE", drainPath(id)).then(onChange);
  },
});

const drainNotice = ({ drain, containers }) =>
  html("div", { class: "notice" }, html("b", {}, drain.reason),
    html("p", {}, `${termOf(drain)} ${counted(containers, "container")} left.`));

const figure = (name, ...value) =>
  html("p", { class: "spread" }, html("span", { class: "muted" }, name, " "), html("b", {}, value));

/** How full the whole sub-cluster is, and the most that it offers one of this node's jobs. */
function room({ id, headroom_mb: reported }, capacity) {
  if (!capacity) {
    return [figure("Used", capacities ? "its RM lists no hosts" : "…"), bar([], 1),
      figure("Headroom", reported === null ? "not reported" : memory(reported))];
  }
  const { memory_mb: total, used_memory_mb: used } = capacity;
  const free = Math.max(total - used, 0);
  const isKnown = reported !== null || free === 0;
  return [
    figure("Used", `${Math.round((100 * used) / total) || 0}% of ${memory(total)}`),
    bar([{ id, value: used }], total),
    figure("Free", memory(free)),
    figure("Headroom", isKnown ? memory(Math.min(reported, free)) : "not reported"),
  ];
}

function card(subcluster, onChange) {
  const { id, drain, health } = subcluster;
  const capacity = capacities?.[id];
  const question = drain ? undrainQuestion(subcluster, onChange) : drainQuestion(id, onChange);
  const facts = {
    Containers: subcluster.containers,
    Pending: subcluster.pending,
    Applications: subcluster.applications,
    Nodes: subcluster.nodes ?? capacity?.hosts,
  };
  return html("article", { class: "card stack", "data-key": id, "aria-label": id },
    html("div", { class: "row" },
      html("h3", {}, named(id)),
      badge(...HEALTH[health === "unknown" && capacity ? "up" : health]),
      subcluster.home && badge("Home", "plain"),
      subcluster.state !== "SC_RUNNING" && badge(subcluster.state, "warn"),
      drain && badge("Drained", "warn"),
      html("button",
        { class: "admin push", "aria-label": question.title, onclick: () => ask(question) },
        question.verb)),
    html("div", { class: "picture" }, room(subcluster, capacity)),
    html("dl", { class: "spread" }, Object.entries(facts).map(([name, value]) =>
      html("div", {}, html("dt", { class: "muted" }, name), html("dd", {}, number(value))))),
    drain && drainNotice(subcluster));
}

/** It may wait for the RMs, so the rest of the page does not wait for it. */
async function refreshCapacities() {
  if (performance.now() < capacitiesDueAt) return;
  capacitiesDueAt = Infinity;
  capacities = (await get("capacity").catch(() => null))?.subclusters;
  capacitiesDueAt = performance.now() + CAPACITY_REFRESH_MS;
  redraw();
}

/** `onChange` is called after a drain is set or lifted. */
export function showSubclusters(subclusters, onChange) {
  redraw = () => patch(byId("subcluster-cards"), subclusters.map((one) => card(one, onChange)));
  redraw();
  refreshCapacities();
}
