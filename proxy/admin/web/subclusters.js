// A card for each sub-cluster: its health, headroom and drain.

import { call } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { ask, badge, bar, counted, memory, moment, muted, named, number } from "./widgets.js";

const HEALTH = { up: ["Up", "good"], down: ["Down", "bad"], unknown: ["Not heard from", "plain"] };
const DURATIONS = [
  ["Until undrained", ""], ["15 minutes", 900], ["1 hour", 3600], ["8 hours", 28800],
  ["1 day", 86400],
];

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

const undrainQuestion = (id, onChange) => ({
  title: `Undrain ${id}`,
  verb: "Undrain",
  body: muted("It takes asks again, also those that are pending elsewhere."),
  act: () => call("DELETE", drainPath(id)).then(onChange),
});

function drainNotice({ drain, containers }) {
  const until = drain.until ? `, until ${moment(drain.until)}` : "";
  return html("div", { class: "notice" }, html("b", {}, drain.reason),
    html("p", {}, `Since ${moment(drain.since)}${until}. ${counted(containers, "container")} left.`));
}

function card(subcluster, mostHeadroom, onChange) {
  const { id, drain, headroom_mb: headroom } = subcluster;
  const question = (drain ? undrainQuestion : drainQuestion)(id, onChange);
  const facts = {
    Containers: subcluster.containers,
    Pending: subcluster.pending,
    Applications: subcluster.applications,
    Nodes: subcluster.nodes,
  };
  return html("article", { class: "card stack", "data-key": id, "aria-label": id },
    html("div", { class: "row" },
      html("h3", {}, named(id)),
      badge(...HEALTH[subcluster.health]),
      subcluster.home && badge("Home", "plain"),
      subcluster.state !== "SC_RUNNING" && badge(subcluster.state, "warn"),
      drain && badge("Drained", "warn"),
      html("button",
        { class: "admin push", "aria-label": question.title, onclick: () => ask(question) },
        question.verb)),
    html("div", { class: "picture" },
      html("p", { class: "spread" },
        html("span", { class: "muted" }, "Headroom "), html("b", {}, memory(headroom))),
      bar([{ id, value: headroom }], mostHeadroom)),
    html("dl", { class: "spread" }, Object.entries(facts).map(([name, value]) =>
      html("div", {}, html("dt", { class: "muted" }, name), html("dd", {}, number(value))))),
    drain && drainNotice(subcluster));
}

/** `onChange` is called after a drain is set or lifted. */
export function showSubclusters(subclusters, onChange) {
  const most = Math.max(...subclusters.map(({ headroom_mb: headroom }) => headroom ?? 0));
  patch(byId("subcluster-cards"), subclusters.map((one) => card(one, most, onChange)));
}
