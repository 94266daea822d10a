// The form for a queue's policy, weights and alpha. A refresh leaves an edit alone.

import { call, get } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { Draft, queueMap, settingsOf } from "./draft.js";
import { differences, showHistory } from "./history.js";
import { showPreview, showPreviewProblem } from "./preview.js";
import { ask, muted, named } from "./widgets.js";

const TYPING_PAUSE_MS = 150;
const CONFLICT = 409;

const form = byId("editor");
const fields = form.elements;

let ids = [];
let present = null; // the policies in force
let draft = null;
let place = { queue: "*", choice: null };
let saving = false;
let previewTimer;

const weightInputs = () => [...byId("weights").querySelectorAll("input")];
const say = (message) => patch(byId("editor-status"), message);

/** A fault in the form, which keeps its weights out of the draft. */
function problem() {
  if (fields.policy.value !== "locality-multicast") return null;
  const inputs = weightInputs();
  const bad = inputs.findIndex((input) => !(input.valueAsNumber >= 0));
  if (bad >= 0) return `The weight of ${ids[bad]} must be a number, 0 or more.`;
  return inputs.some((input) => input.valueAsNumber > 0) ? null : "One weight must be above 0.";
}

const isEdited = () => draft.changed.length > 0 || problem() !== null;

function refreshPreview() {
  const message = problem();
  return message ? showPreviewProblem(message) : showPreview(draft, place, ids);
}

function conflictNotice() {
  const resolve = (next) => () => {
    load(next());
    say("");
    fields.entry.focus();
  };
  return html("div", { class: "notice stack" },
    html("b", {}, `Someone saved version ${present.version} while you were editing:`),
    differences(draft.saved, queueMap(present), ids),
    html("p", {}, `Keeping your edit replaces ${draft.changed.join(", ")}, once you save.`),
    html("div", { class: "row" },
      html("button", { onclick: resolve(() => draft.rebased(present)) }, "Keep my edit"),
      html("button", { onclick: resolve(() => new Draft(present)) }, "Discard my edit")));
}

/** Shows all that follows from the draft, but does not touch what has been typed. */
function showState() {
  const { changed } = draft;
  const unsaved = changed.length > 0 && ` · unsaved changes in ${changed.join(", ")}`;
  patch(byId("policy-version"), `Version ${present.version}`, unsaved);
  patch(byId("conflict"), draft.version !== present.version && conflictNotice());
  fields.alpha_shown.value = settingsOf(draft.entry(place), ids).alpha;
  fields.blend.disabled = fields.policy.value !== "locality-multicast";
  // Unlike a disabled button, these keep the focus.
  fields.save.setAttribute("aria-disabled", !isEdited());
  fields.discard.setAttribute("aria-disabled", !isEdited());
  fields.drop.hidden = place.queue === "*" || place.choice !== null;
}

/** Fills the form from `next`, which becomes the draft. */
function load(next) {
  draft = next;
  const { places } = draft;
  const index = places.findIndex((p) => p.queue === place.queue && p.choice === place.choice);
  place = places[Math.max(index, 0)];
  patch(fields.entry, places.map(({ queue, choice }) => html("option", {},
    queue === "*" ? "* (every other queue)" : queue, choice !== null && `, choice ${choice}`)));
  fields.entry.selectedIndex = Math.max(index, 0);

  const { policy, weights, alpha } = settingsOf(draft.entry(place), ids);
  patch(byId("weights"), ids.map((id) => html("label", { "data-key": id },
    html("span", {}, named(id), " weight"), html("input", { type: "number", min: 0, step: "any" }))));
  weightInputs().forEach((input, i) => { input.value = weights[i]; });
  fields.policy.value = policy;
  fields.alpha.value = alpha;
  showState();
  refreshPreview();
}

async function fetchPolicies() {
  const [policies, { history }] = await Promise.all([get("policies"), get("policies/history")]);
  present = policies;
  showHistory(history, present, ids, async () => {
    await fetchPolicies();
    byId("history").focus();
  });
  if (draft && isEdited()) showState();
  else load(new Draft(present));
}

async function save() {
  const queues = Object.fromEntries(draft.queues);
  const comment = fields.comment.value || undefined;
  try {
    present = await call("PUT", "policies", { version: draft.version, queues, comment });
    fields.comment.value = "";
    load(new Draft(present));
    say(`Saved as version ${present.version}.`);
  } catch (error) {
    const why = error.status === CONFLICT ? "Someone else saved first." : error.message;
    say(html("span", { class: "error" }, `Not saved. ${why}`));
  }
  // If the daemon has gone, the next refresh says so.
  await fetchPolicies().catch(() => {});
  byId("conflict").querySelector("button")?.focus();
}

form.onsubmit = async (event) => {
  event.preventDefault();
  if (problem()) return say(html("span", { class: "error" }, `Not saved. ${problem()}`));
  if (saving || !isEdited()) return;
  saving = true;
  await save();
  saving = false;
};

form.oninput = ({ target }) => {
  if (target === fields.comment) return;
  say("");
  if (target === fields.entry) {
    place = draft.places[target.selectedIndex];
    return load(draft);
  }
  if (target === fields.policy) draft.set(place, "policy", target.value);
  else if (target === fields.alpha) draft.set(place, "alpha", target.valueAsNumber);
  else if (!problem()) draft.setWeights(place, ids, weightInputs().map((i) => i.valueAsNumber));
  showState();
  clearTimeout(previewTimer);
  previewTimer = setTimeout(refreshPreview, TYPING_PAUSE_MS);
};

fields.discard.onclick = () => {
  say("");
  load(new Draft(present));
};

fields.add.onclick = () => ask({
  title: "Add a queue",
  verb: "Add",
  body: [
    muted("It starts as a copy of the queue that is shown. Nothing changes until you save."),
    html("label", {}, "Name",
      html("input", { name: "name", required: true, pattern: ".*\\S.*", placeholder: "root.etl" })),
  ],
  act({ name }) {
    const queue = name.trim();
    if (draft.queues.has(queue)) throw new Error(`${queue} has an entry already.`);
    draft.queues.set(queue, draft.entry(place));
    place = { queue, choice: null };
    load(draft);
  },
});

fields.drop.onclick = () => {
  draft.queues.delete(place.queue);
  load(draft);
  fields.entry.focus();
};

export async function refreshEditor(status, memberIds) {
  fields.fields.disabled = status.access !== "admin";
  if (saving) return;
  if (ids.join() !== memberIds.join()) {
    ids = memberIds;
    if (draft) load(draft);
  }
  if (status.policy_version !== present?.version) return fetchPolicies();
  // An edit that was undone by hand no longer holds the form back.
  if (draft.version !== present.version && !isEdited()) return load(new Draft(present));
  return refreshPreview();
}
