// The drains of sub-clusters: setting and lifting one, and what remains there from all nodes.

import { addressOf } from "./address.js";
import { answerTo, caveats } from "./answers.js";
import { call, get } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { same } from "./draft.js";
import { jobLink } from "./jobs.js";
import { Pager } from "./pager.js";
import { ask, badge, bar, counted, moment, muted, named, number } from "./widgets.js";

const DURATIONS = [
  ["Until undrained", ""], ["15 minutes", 900], ["1 hour", 3600], ["8 hours", 28800],
  ["1 day", 86400],
];
const MOST_JOBS = 3;

/**
 * @typedef {object} Draining
 * @property {boolean} hasRouter The Router reads the store.
 * @property {() => void} onChange It is called after a drain is set or lifted.
 */

let drained = [];
const pager = new Pager("drains", 4, draw);
/** @type {Map<string, {count: number, time: Date}>} The most containers seen in each drain. */
const peaks = new Map();

const drainPath = (id) => `subclusters/${encodeURIComponent(id)}/drain`;

/** Nobody would be there to give the Router its weights back at the end of a duration. */
function onRouterBox({ target: { form, checked } }) {
  form.elements.seconds.disabled = checked;
  if (checked) form.elements.seconds.value = "";
  form.elements.router_version.closest("label").hidden = !checked;
}

const routerFields = () => [
  html("label", { class: "check" },
    html("input", { type: "checkbox", name: "router", oninput: onRouterBox }),
    "Router too: start no new jobs there, until undrained"),
  html("label", { hidden: true }, "The Router's Hadoop version, if it has no weights yet",
    html("input", { name: "router_version", placeholder: "such as 3.4.2", autocomplete: "off" })),
];

const drainQuestion = (id, { hasRouter, onChange }) => ({
  title: `Drain ${id}`,
  verb: "Drain",
  body: [
    muted("It gets no new asks, from any queue. Its containers keep running."),
    html("label", {}, "Reason", html("input", { name: "reason", required: true, maxlength: 200 })),
    html("label", {}, "Duration", html("select", { name: "seconds" },
      DURATIONS.map(([text, value]) => html("option", { value }, text)))),
    hasRouter && routerFields(),
  ],
  act: ({ reason, seconds, router, router_version: version }) => call("PUT", drainPath(id), {
    reason,
    duration_seconds: Number(seconds) || undefined,
    ...(router && { router: true, router_version: version.trim() || undefined }),
  }).then(onChange),
});

const termOf = ({ since, until, author, router }) => [
  `${since ? `Since ${moment(since)}, until` : "Until"} ${until ? moment(until) : "undrained"}.`,
  author && `By ${author}.`,
  router && "The Router starts no jobs there.",
].filter(Boolean).join(" ");

const undrainQuestion = ({ id, drain }, onChange) => ({
  title: `Undrain ${id}`,
  verb: "Undrain",
  body: [
    html("p", {}, html("b", {}, drain.reason), " ", termOf(drain)),
    muted("It takes asks again, also those that are pending elsewhere.",
      drain.router && " The Router gets its weights back."),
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

/** @type {(subcluster: any, draining: Draining) => any} It sets or lifts the drain. */
export function drainButton(subcluster, draining) {
  const question = subcluster.drain ? undrainQuestion(subcluster, draining.onChange)
    : drainQuestion(subcluster.id, draining);
  return html("button",
    { class: "admin push", "aria-label": question.title, onclick: () => ask(question) },
    question.verb);
}

/** Nobody records how many containers a drain began with, so progress counts from the most seen. */
function progress({ id, drain }, { containers: count }, time) {
  if (count === null) return html("b", {}, "It is not known how many containers are left.");
  if (count === 0) return html("p", {}, badge("Empty", "good"), " No container is left.");
  const key = JSON.stringify([id, drain.since]);
  if (!(peaks.get(key)?.count >= count)) peaks.set(key, { count, time });
  const peak = peaks.get(key);
  return [
    html("p", {}, html("b", {}, `${counted(count, "container")} left`),
      peak.count > count && html("span", { class: "muted" },
        `, of ${number(peak.count)} at ${peak.time.toLocaleTimeString()}`)),
    bar([{ id, value: count }], peak.count),
  ];
}

const owners = (id, { applications, total }) => [
  applications.map((job) => html("p", { class: "spread" },
    html("span", {}, jobLink(job), " ", html("span", { class: "muted" }, job.user, " ")),
    html("b", { class: "whole" }, number(job.subclusters[0]?.containers)))),
  total > applications.length && html("a", { href: addressOf("jobs", { subcluster: id }) },
    `All ${number(total)} jobs in ${id}`),
];

function row(subcluster) {
  const { id, drain } = subcluster;
  const answer = answerTo(`${drainPath(id)}?limit=${MOST_JOBS}`, byId("drains"));
  return html("li", { class: "stack", "data-key": id },
    html("div", { class: "columns" },
      html("div", {},
        html("p", {}, html("b", {}, named(id), ": ", drain.reason)), muted(termOf(drain))),
      html("div", { class: "picture" },
        answer.body && progress(subcluster, answer.body, answer.time)),
      html("div", {}, answer.body && owners(id, answer.body))),
    caveats(answer));
}

function draw() {
  byId("drains").hidden = drained.length === 0;
  const { shown, controls } = pager.cut(drained);
  patch(byId("drain-list"), html("ul", { class: "rows" }, shown.map(row)), controls);
}

/** @param {any[]} subclusters */
export function showDrains(subclusters) {
  drained = subclusters.filter(({ drain }) => drain);
  draw();
}
