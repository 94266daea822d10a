// One job of any node: its figures, why it waits, what each RM says, and its containers everywhere.

import { addressOf } from "./address.js";
import { answerTo, caveats } from "./answers.js";
import { byId, html, patch } from "./dom.js";
import { Pager } from "./pager.js";
import { findId } from "./search.js";
import { daemonCard, waitingCards } from "./waiting.js";
import {
  badge, bySubcluster, counted, facts, largest, memory, muted, named, number, spreadOf, sum, titled,
} from "./widgets.js";

/** @type {Record<string, string>} */
let query = {};
const pager = new Pager("containers", 25, draw);

const STATE_TONES = { RUNNING: "good", FAILED: "bad", KILLED: "bad" };

const jobsLink = (field, value) =>
  value && [html("a", { href: addressOf("jobs", { [field]: value }) }, value), " · "];

function summary(job) {
  const holders = job.reports.filter(({ containers }) => containers > 0);
  const parts = holders.map((one) => ({ id: one.subcluster, value: one.containers }));
  const count = sum(parts.map(({ value }) => value));
  return html("div", { class: "card stack" },
    facts({
      Memory: memory(sum(holders.map((one) => one.used_memory_mb))),
      "MB-seconds": number(job.memory_seconds),
      "Vcore-seconds": number(job.vcore_seconds),
      Home: job.home ?? "–",
      "AM's node": job.am_node ?? "–",
    }),
    spreadOf(counted(count, "container"), largest(parts), count));
}

const reportLine = (report) => [
  report.subcluster,
  report.state && html("p", {},
    html("b", {}, report.state), report.unmanaged ? " · unmanaged AM" : " · home"),
  report.state && muted([counted(report.containers, "container"), memory(report.used_memory_mb),
    `${number(report.memory_seconds)} MB-seconds`].join(" · ")),
  report.diagnostics && html("p", { class: "muted lines" }, report.diagnostics),
  report.error && html("p", { class: "error" }, report.error),
];

function reportsCard({ reports }) {
  const telling = reports.filter(({ state, error }) => state || error);
  return titled("What the ResourceManagers say", bySubcluster(telling.map(reportLine)),
    telling.length < reports.length &&
      muted(`It is unknown to ${counted(reports.length - telling.length, "RM")}.`));
}

function nodeCards({ application, node_error: error }) {
  if (application) return waitingCards(application);
  return titled("Why it waits", !error ? muted("It has no AM running, and so no asks.")
    : [muted("Only the daemon on its AM's node knows its asks."), html("p", {}, `But ${error}.`)]);
}

/** The address is an RM's text, which must not become a link of another kind. */
const logLink = ({ container, log_url: url }) => (/^https?:\/\//i.test(url)
  ? html("a", { href: url, target: "_blank", rel: "noreferrer",
    "aria-label": `Logs of ${container}` }, "Logs")
  : "–");

const isSought = ({ container }) => container === query.container;

const containerRow = (one) =>
  html("tr", { "data-key": one.container, class: isSought(one) && "sought" },
    html("th", { scope: "row" }, one.container),
    [named(one.subcluster), one.host, `priority ${one.priority}`,
      `${memory(one.memory_mb)}, ${counted(one.vcores, "vcore")}`, logLink(one),
    ].map((cell) => html("td", {}, cell)));

function showContainers({ containers, reports }) {
  const count = sum(reports.map((report) => report.containers));
  const needle = byId("container-filter").value.trim().toLowerCase();
  const matches = containers.filter(({ container, subcluster, host }) =>
    [container, subcluster, host].join("\n").toLowerCase().includes(needle));
  const { shown, controls } =
    pager.cut([...matches.filter(isSought), ...matches.filter((one) => !isSought(one))]);
  const headings = ["Container", "Sub-cluster", "Host", "Priority", "Size", "Logs"];
  patch(byId("container-list"),
    query.container && !containers.some(isSought) &&
      html("p", { class: "notice" }, `${query.container} is not among these running containers.`),
    containers.length > 0 && count > containers.length &&
      muted(`The list has ${number(containers.length)} of its ${number(count)} containers.`),
    shown.length === 0 ? muted(needle ? "No container matches." : "No RM lists a container.")
      : html("table", {},
        html("thead", {}, html("tr", {}, headings.map((text) => html("th", {}, text)))),
        html("tbody", {}, shown.map(containerRow))),
    controls);
}

function draw() {
  const id = findId(query.id ?? "")?.id;
  const answer = id ? answerTo(`federation/applications/${id}`, byId("view-job"))
    : { error: new Error("This address has no application's id."), dueAt: Infinity };
  const job = answer.body;
  const isKnown = Boolean(job?.application || job?.reports.some(({ state }) => state));
  patch(byId("job-heading"),
    html("div", { class: "row" },
      html("h2", {}, job?.name || job?.application?.name || id || "Job"),
      job?.state && badge(job.state, STATE_TONES[job.state] ?? "plain")),
    isKnown && muted(jobsLink("user", job.user), jobsLink("queue", job.queue), id));
  patch(byId("job-body"), caveats(answer),
    job && !isKnown && html("p", { class: "card" },
      job.unanswered.length > 0 ? "No RM that answered knows this application."
        : "No RM knows this application. An RM keeps only so many that have finished."),
    isKnown && [summary(job), html("div", { class: "halves" },
      html("div", { class: "stack" }, nodeCards(job)),
      html("div", { class: "stack" }, reportsCard(job),
        job.application && daemonCard(job.application)))]);
  byId("containers").hidden = !isKnown;
  if (isKnown) showContainers(job);
}

/** @param {Record<string, string>} next It has an `id`, and may have a `container` to point out. */
export function showJob(next) {
  if (next.id !== query.id || next.container !== query.container) {
    pager.page = 0;
    byId("container-filter").value = "";
  }
  query = next;
  draw();
}

byId("container-filter").oninput = () => {
  pager.page = 0;
  draw();
};
