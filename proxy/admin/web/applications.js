// The list of applications, and the dialog that says why one of them waits.

import { call, get, NOT_FOUND } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { badge, counted, memory, muted, named, number, spreadOf } from "./widgets.js";

const MOST_ROWS = 100;
const MOST_GRANTS = 20;

let listed = [];
/** What the dialog is about: {id, application, ended, reports}. Null while it is closed. */
let opened = null;

const titleOf = ({ name, id }) => name || id;

function pictures({ subclusters, containers, wanted, pending }, full) {
  const nowhere = Math.max(wanted - pending, 0);
  const warning = nowhere > 0 && badge(`${number(nowhere)} asked nowhere`, "warn");
  const parts = (field) => subclusters.map((one) => ({ id: one.id, value: one[field] }));
  return [
    spreadOf(counted(containers, "container"), parts("containers"), full),
    spreadOf([`${number(pending + nowhere)} pending `, warning], parts("pending"), full),
  ];
}

function row(application, full) {
  const { id, user, queue, state } = application;
  return html("li", { class: "application", "data-key": id },
    html("div", {},
      html("div", { class: "row" },
        html("button", { class: "link", onclick: () => open(application) }, titleOf(application)),
        state !== "running" && badge(state.replace("_", " "), "plain"),
        application.subclusters.filter(({ link }) => link === "down")
          .map((one) => badge(`${one.id} down`, "bad"))),
      muted([user, queue, id].filter(Boolean).join(" · "))),
    pictures(application, full));
}

export function showApplications(applications) {
  listed = applications;
  const needle = byId("filter").value.trim().toLowerCase();
  const matches = applications.filter(({ id, name, user, queue }) =>
    [id, name, user, queue].join("\n").toLowerCase().includes(needle));
  const shown = matches.sort((a, b) => a.id.localeCompare(b.id, "en", { numeric: true }))
    .slice(0, MOST_ROWS);
  const full = Math.max(...shown.flatMap(({ containers, pending }) => [containers, pending]));
  patch(byId("application-list"),
    html("ul", { class: "rows" }, shown.map((application) => row(application, full))),
    shown.length === 0 &&
      muted(needle ? "No application matches." : "No application is running on this node."),
    matches.length > shown.length &&
      muted(`These are the first ${MOST_ROWS} of ${number(matches.length)}. Filter for others.`));
}

/** Each of `lines` is a sub-cluster's id and what there is to say about it. */
const bySubcluster = (lines) =>
  html("dl", { class: "pairs" }, lines.map(([id, ...text]) =>
    [html("dt", {}, named(id)), html("dd", {}, text)]));

const linkLine = ({ id, link, headroom_mb: headroom, last_error: error }) => [
  id, link, headroom !== null && `, with ${memory(headroom)} of headroom`,
  error && html("p", { class: "error" }, error),
];

const shareLine = ({ subcluster, pending, waiting_seconds: waiting, stalled, reason }) => [
  subcluster, html("b", {}, `${number(pending)} pending`),
  waiting !== null && ` for ${number(waiting)} s`, " ",
  stalled && badge("Stalled", "warn"), muted(reason),
];

const reportLine = ({ subcluster, state, diagnostics, error }) => [
  subcluster, state ?? (!error && "It does not know the application."),
  diagnostics && muted(diagnostics), error && html("p", { class: "error" }, error),
];

function keyItem(key) {
  const traits = [
    `priority ${key.priority}`,
    key.allocation_request_id > 0 && `request ${key.allocation_request_id}`,
    key.execution_type === "opportunistic" && "opportunistic",
    key.label && `label ${key.label}`,
    key.host_rows > 0 && counted(key.host_rows, "host"),
    key.rack_rows > 0 && counted(key.rack_rows, "rack"),
    !key.relax_locality && "strict locality",
    !key.relax_locality && `reach: ${key.reach}`,
    key.steered && "hosts picked by the daemon",
    key.unplaced > 0 && `${number(key.unplaced)} asked nowhere`,
  ];
  return html("li", { class: "stack" },
    html("p", {},
      html("b", {}, `${number(key.wanted)} × ${memory(key.memory_mb)}, `,
        counted(key.vcores, "vcore")),
      html("span", { class: "muted" }, ["", ...traits.filter(Boolean)].join(" · "))),
    html("p", {}, key.waiting_for),
    key.hints.map((hint) => html("p", {}, badge("Hint", "warn"), " ", hint)),
    bySubcluster(key.shares.map(shareLine)));
}

function keyList({ keys, key_count: count }) {
  if (!keys) return muted("Loading…");
  if (keys.length === 0) return muted("It is waiting for nothing.");
  return [
    html("ul", { class: "rows" }, keys.map(keyItem)),
    count > keys.length && muted(`It has ${counted(count, "key")} in all.`),
  ];
}

const grantLine = (grant) => [
  grant.subcluster, html("b", {}, grant.host), " ", badge(`met: ${grant.met}`, "plain"),
  muted([grant.rack, `priority ${grant.priority}`, `request ${grant.allocation_request_id}`,
    grant.container].filter(Boolean).join(" · ")),
];

const grantList = ({ grants = [], containers }) => grants.length > 0 &&
  html("section", { class: "stack", "data-key": "grants" },
    html("h3", {}, "Grants"), bySubcluster(grants.slice(0, MOST_GRANTS).map(grantLine)),
    grants.length > MOST_GRANTS &&
      muted(`These are the first ${MOST_GRANTS} of ${number(containers)}.`));

const rejectionList = ({ rejections = [] }) => rejections.length > 0 &&
  html("section", { class: "stack", "data-key": "rejections" },
    html("h3", {}, "Rejected requests"),
    rejections.map((reason) => html("p", { class: "error" }, reason)));

function showDetail() {
  if (!opened) return;
  const { application, ended, reports } = opened;
  const { id, attempt, user, queue, policy, policy_choice: choice } = application;
  patch(byId("detail-title"), titleOf(application));
  patch(byId("detail-body"),
    muted([id, `attempt ${attempt}`, user, queue, policy, choice].filter(Boolean).join(" · ")),
    ended && html("div", { class: "notice", "data-key": "ended" },
      "It is no longer on this node. This is the last that was seen of it."),
    pictures(application, Math.max(application.containers, application.pending)),
    html("section", { class: "stack" }, html("h3", {}, "Why it waits"), keyList(application)),
    rejectionList(application),
    html("section", { class: "stack" },
      html("h3", {}, "Sub-clusters"), bySubcluster(application.subclusters.map(linkLine))),
    html("section", { class: "stack" },
      html("div", {}, html("button", { onclick: askForReports }, "Ask the ResourceManagers")),
      html("div", { role: "status" },
        Array.isArray(reports) ? bySubcluster(reports.map(reportLine)) : reports)),
    grantList(application));
}

async function askForReports() {
  const subject = opened;
  subject.reports = "Asking…";
  showDetail();
  subject.reports = await call("GET", `applications/${subject.id}/reports`)
    .then(({ reports }) => reports, ({ message }) => message);
  showDetail();
}

export async function refreshDetail() {
  const subject = opened;
  if (!subject) return;
  subject.ended = !listed.some(({ id }) => id === subject.id);
  if (!subject.ended) {
    try {
      subject.application = await get(`applications/${subject.id}`);
    } catch (error) {
      if (error.status !== NOT_FOUND) throw error;
      subject.ended = true;
    }
  }
  showDetail();
}

function open(application) {
  opened = { id: application.id, application, ended: false, reports: null };
  showDetail();
  byId("detail").showModal();
  // If the daemon has gone, the next refresh says so.
  refreshDetail().catch(() => {});
}

byId("detail").onclose = () => { opened = null; };
byId("filter").oninput = () => showApplications(listed);
