// The applications whose AMs run on this node.

import { byId, html, patch } from "./dom.js";
import { jobLink } from "./jobs.js";
import { pendingPicture } from "./waiting.js";
import { badge, counted, largest, muted, number, spreadOf } from "./widgets.js";

const MOST_ROWS = 100;

let listed = [];

function row(application, full) {
  const { id, user, queue, state, containers } = application;
  const parts = application.subclusters.map((one) => ({ id: one.id, value: one.containers }));
  return html("li", { class: "columns", "data-key": id },
    html("div", {},
      html("div", { class: "row" },
        jobLink(application),
        state !== "running" && badge(state.replace("_", " "), "plain"),
        application.subclusters.filter(({ link }) => link === "down")
          .map((one) => badge(`${one.id} down`, "bad"))),
      muted([user, queue, id].filter(Boolean).join(" · "))),
    spreadOf(counted(containers, "container"), largest(parts), full),
    pendingPicture(application, full));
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

byId("filter").oninput = () => showApplications(listed);
