// The federation's running jobs, as the RMs list them: orphans first, and then the largest.

import { addressOf, queryOf } from "./address.js";
import { answerTo, caveats } from "./answers.js";
import { byId, html, patch } from "./dom.js";
import { badge, counted, largest, memory, muted, number, spreadOf } from "./widgets.js";

const MOST_IN_OVERVIEW = 8;
const MOST_ROWS = 100;
const FILTERS = ["name", "user", "queue", "subcluster"];

const form = byId("job-filter");

/** @type {(job: {id: string, name: string | null}) => any} */
export const jobLink = ({ id, name }) =>
  html("a", { class: "name", href: addressOf("job", { id }) }, name || id);

function whereabouts({ orphaned, home, am_host: host }) {
  if (orphaned) return "No RM runs its AM, but its unmanaged AMs go on.";
  if (home === null) return "Its home is not known.";
  return host ? `AM on ${host}, in ${home}` : `Its home is ${home}.`;
}

function row(job, full) {
  const { id, user, queue, state, containers } = job;
  const parts = job.subclusters.map((one) => ({ id: one.id, value: one.containers }))
    .sort((a, b) => a.id.localeCompare(b.id, "en", { numeric: true }));
  return html("li", { class: "columns", "data-key": id },
    html("div", {},
      html("div", { class: "row" }, jobLink(job),
        job.orphaned && badge("Orphaned", "bad"),
        state !== "RUNNING" && badge(state, "plain")),
      muted([user, queue, id].filter(Boolean).join(" · "))),
    spreadOf(counted(containers, "container"), largest(parts), full),
    html("div", {}, html("b", {}, memory(job.used_memory_mb)), muted(whereabouts(job))));
}

function showList(parent, filters, limit, footer) {
  const answer = answerTo(`federation/applications${queryOf({ ...filters, limit })}`, parent);
  const { applications = [], total = 0, orphaned = 0 } = answer.body ?? {};
  const full = Math.max(...applications.map(({ containers }) => containers));
  const isFiltered = Object.values(filters).some(Boolean);
  patch(parent, caveats(answer),
    answer.body && html("div", { class: "row" },
      total > 0 ? html("b", {}, counted(total, "job"), " ")
        : muted(isFiltered ? "No running job matches." : "No job is running."),
      orphaned > 0 && badge(`${number(orphaned)} orphaned`, "bad"),
      total > applications.length && footer),
    applications.length > 0 &&
      html("ul", { class: "rows ruled" }, applications.map((job) => row(job, full))));
}

export const showLargestJobs = () => showList(byId("largest-jobs"), {}, MOST_IN_OVERVIEW,
  html("a", { class: "push", href: addressOf("jobs") }, "See more, and filter"));

const filtersOf = (query) => Object.fromEntries(FILTERS.map((name) => [name, query[name] ?? ""]));

/** @type {(query: Record<string, string>, ids: string[]) => void} */
export function showJobs(query, ids) {
  const known = new Set([...ids, query.subcluster].filter(Boolean));
  patch(form.elements.subcluster, html("option", { value: "" }, "any"),
    [...known].map((id) => html("option", { value: id, "data-key": id }, id)));
  // The form follows the address, but a refresh leaves what is being typed.
  if (form.dataset.address !== location.hash) {
    form.dataset.address = location.hash;
    for (const name of FILTERS) form.elements[name].value = query[name] ?? "";
  }
  showList(byId("job-list"), filtersOf(query), MOST_ROWS,
    html("span", { class: "muted push" }, `These are the first ${MOST_ROWS}. Filter for others.`));
}

form.onsubmit = (event) => {
  event.preventDefault();
  location.hash = addressOf("jobs",
    Object.fromEntries(FILTERS.map((name) => [name, form.elements[name].value.trim()])));
};
