// Signs in, and keeps every section up to date.

import { showActivity } from "./activity.js";
import { ApiError, get, token } from "./api.js";
import { refreshDetail, showApplications } from "./applications.js";
import { byId, html, patch } from "./dom.js";
import { refreshEditor } from "./editor.js";
import { showSubclusters } from "./subclusters.js";

const REFRESH_MS = 2000;

let timer;
let newestRound = 0;
let lastHeard = null;

function showAlerts(...messages) {
  // An application's dialog covers the page, so it has them too.
  for (const id of ["alerts", "detail-alerts"]) {
    patch(byId(id), messages.map((text) => text && html("p", { class: "notice bad" }, text)));
  }
}

function showSignedIn(signedIn) {
  for (const element of document.querySelectorAll(".signed-in")) {
    element.toggleAttribute("hidden", !signedIn);
  }
  byId("sign-in").hidden = signedIn;
}

function askForToken(message) {
  token.forget();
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

function showStatus({ version, access, store, journal }) {
  const role = access === "admin" ? "admin" : "read-only";
  patch(byId("about"), `${version} · ${store.kind} store · ${role}`);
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
    const [{ subclusters }, { applications }, activity] =
      await Promise.all(["subclusters", "applications", "activity"].map(get));
    if (round !== newestRound) return;
    lastHeard = new Date();
    const ids = subclusters.map(({ id }) => id);
    showStatus(status);
    showSubclusters(subclusters, refresh);
    showActivity(activity, ids);
    showApplications(applications);
    await Promise.all([refreshDetail(), refreshEditor(status, ids)]);
  } catch (error) {
    if (round === newestRound) showFailure(error);
  } finally {
    if (round === newestRound) timer = setTimeout(refresh, REFRESH_MS);
  }
}

/** A link may carry the token, which must not stay in the address bar. */
function takeTokenFromLink() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given === null) return;
  history.replaceState(null, "", location.pathname);
  signIn(given);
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
addEventListener("hashchange", takeTokenFromLink);
document.addEventListener("visibilitychange", refresh);

takeTokenFromLink();
if (token.get()) refresh();
else askForToken("");
