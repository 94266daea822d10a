// Signs in, and keeps the view that the address names up to date.

import { showActivity } from "./activity.js";
import { currentAddress } from "./address.js";
import { arrivals } from "./answers.js";
import { ApiError, get, token } from "./api.js";
import { showApplications } from "./applications.js";
import { byId, html, patch } from "./dom.js";
import { showDrains } from "./drains.js";
import { openEditor, refreshEditor } from "./editor.js";
import { showJob } from "./job.js";
import { showJobs, showLargestJobs } from "./jobs.js";
import { showQueues } from "./queues.js";
import { showCapacity, showNodeFigures } from "./subclusters.js";
import { colourOf } from "./widgets.js";

const REFRESH_MS = 2000;

let timer;
let newestRound = 0;
let lastHeard = null;
/** @type {any[] | undefined} Undefined until the daemon has taken the token. */
let subclusters;
let hasRouter = false;
/** @type {Map<string, number>} How far each address was scrolled when it was left. */
const scrolls = new Map();

const memberIds = () => subclusters.map(({ id }) => id);

/**
 * @typedef {object} View
 * @property {string} title
 * @property {string} [under] The view whose link stands for this one too.
 * @property {(query: Record<string, string>) => void} [enter]
 * @property {(query: Record<string, string>) => void} [draw] Shows what the RMs have said.
 * @property {(status: any) => Promise<any>} [refresh] Fetches and shows what the daemon knows.
 */

/** @type {Record<string, View>} */
const VIEWS = {
  federation: {
    title: "Federation",
    draw() {
      showCapacity(subclusters, { hasRouter, onChange: refresh });
      showDrains(subclusters);
      showQueues(memberIds());
      showLargestJobs();
    },
  },
  jobs: { title: "Jobs", draw: (query) => showJobs(query, memberIds()) },
  job: { title: "Job", under: "jobs", draw: showJob },
  node: {
    title: "This node",
    draw: () => showNodeFigures(subclusters),
    async refresh() {
      const [{ applications }, activity] = await Promise.all(["applications", "activity"].map(get));
      if (viewName() !== "node") return;
      showActivity(activity, memberIds());
      showApplications(applications);
    },
  },
  policies: {
    title: "Policies",
    enter: ({ queue }) => openEditor(queue),
    refresh: (status) => refreshEditor(status, memberIds()),
  },
};

function viewName() {
  const { view } = currentAddress();
  return Object.hasOwn(VIEWS, view) ? view : "federation";
}

function draw() {
  if (subclusters) VIEWS[viewName()].draw?.(currentAddress().query);
}

function enterView() {
  const name = viewName();
  const { title, under = name, enter } = VIEWS[name];
  for (const other of Object.keys(VIEWS)) byId(`view-${other}`).hidden = other !== name;
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", String(link.getAttribute("href") === `#${under}`));
  }
  document.title = `${title} · amrmproxy`;
  enter?.(currentAddress().query);
  draw();
}

const showAlerts = (...messages) =>
  patch(byId("alerts"), messages.map((text) => text && html("p", { class: "notice bad" }, text)));

function showSignedIn(signedIn) {
  for (const element of document.querySelectorAll(".signed-in")) {
    element.toggleAttribute("hidden", !signedIn);
  }
  byId("sign-in").hidden = signedIn;
}

function askForToken(message) {
  token.forget();
  subclusters = undefined;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  showAlerts();
  showSignedIn(false);
  byId("sign-in-error").textContent = message;
  byId("sign-in").elements.token.focus();
}

function signIn(text) {
  // Anything else cannot be sent in a header.
  if (!/^[ -~]+$/.test(text.trim())) return askForToken("That is not a token.");
  token.set(text.trim());
  refresh();
}

function showStatus({ version, access, operator, store, journal }) {
  const role = access === "admin" ? operator ?? "admin" : "read-only";
  patch(byId("about"), `${version} · ${store.kind} store · signed in as ${role}`);
  document.body.className = access;
  showSignedIn(true);
  showAlerts(
    !store.healthy && `The store is failing: ${store.message}`,
    !journal.healthy && `The journal is failing: ${journal.message}`);
}

function showFailure(error) {
  if (!(error instanceof ApiError)) throw error;
  if (error.status === 401) return askForToken("The daemon does not accept this token.");
  document.body.classList.add("stale");
  const age = lastHeard ? ` What you see is from ${lastHeard.toLocaleTimeString()}.` : "";
  showAlerts(`${error.message}${age} Trying again…`);
}

async function refresh() {
  clearTimeout(timer);
  if (document.hidden || !token.get()) return;
  // A change refreshes at once, and a slower round from before it must not undo that.
  const round = ++newestRound;
  try {
    const status = await get("status");
    const members = await get("subclusters");
    if (round !== newestRound) return;
    lastHeard = new Date();
    subclusters = members.subclusters;
    hasRouter = status.store.kind !== "file";
    memberIds().forEach(colourOf);
    showStatus(status);
    draw();
    await VIEWS[viewName()].refresh?.(status);
  } catch (error) {
    if (round === newestRound) showFailure(error);
  } finally {
    if (round === newestRound) timer = setTimeout(refresh, REFRESH_MS);
  }
}

/** A link may carry the token, which must not stay in the address bar. */
function takeTokenFromLink() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given === null) return false;
  history.replaceState(null, "", location.pathname);
  enterView();
  signIn(given);
  return true;
}

/** @param {HashChangeEvent} event */
function follow({ oldURL }) {
  if (takeTokenFromLink()) return;
  scrolls.set(new URL(oldURL).hash, scrollY);
  byId("question").close();
  enterView();
  // The keyboard goes on from the top of a new view, but stays in a view's own filter.
  const view = byId(`view-${viewName()}`);
  if (!view.contains(document.activeElement)) view.focus({ preventScroll: true });
  scrollTo(0, scrolls.get(location.hash) ?? 0);
  refresh();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn(event.target.elements.token.value);
  event.target.reset();
};
byId("sign-out").onclick = () => {
  askForToken("");
  location.reload();
};
history.scrollRestoration = "manual";
addEventListener("hashchange", follow);
addEventListener("scrollend", draw);
arrivals.addEventListener("answer", draw);
document.addEventListener("visibilitychange", refresh);

if (!takeTokenFromLink()) {
  enterView();
  if (token.get()) refresh();
  else askForToken("");
}
