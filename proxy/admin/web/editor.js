// The form for the policies. It shows the draft, and a refresh leaves an edit alone.

import { call, CONFLICT, get } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { changesBetween, DEFAULT_QUEUE, Draft, nameOf, same, valueAt } from "./draft.js";
import { entryControls } from "./entry.js";
import { describe, differences, fieldName, showHistory } from "./history.js";
import { placementControls, placementSummary } from "./placement.js";
import { showPreview, showPreviewProblem } from "./preview.js";
import { routerNote } from "./router.js";
import { tiersControls } from "./tiers.js";
import { ask, muted } from "./widgets.js";

/** @import {Path, Policies} from "./draft.js" */

const TYPING_PAUSE_MS = 150;

const form = byId("editor");
const fields = form.elements;

/** @type {string[]} */
let ids = [];
/** @type {Policies} Those in force. */
let present;
/** @type {Draft} */
let draft;
/** @type {Path} What the form is about. Only the operator changes it. */
let place = [DEFAULT_QUEUE];
/** @type {Policies & {comment: string}} The last edit that was sent, until it is seen in force. */
let sent;
/** @type {string | undefined} The queue that a link has led to, until its entry is shown. */
let linked;
let saving = false;
let newestFetch = 0;
let previewTimer;

const say = (message) => patch(byId("editor-status"), message);
const complain = (message) => say(html("span", { class: "error" }, message));
const isEdited = () => draft.changes.length > 0;

function refreshPreview() {
  const problem = draft.problem(place);
  if (problem) return showPreviewProblem(problem);
  return showPreview(present, draft.merge(present, true).draft, place);
}

function conflictNotice() {
  const { draft: mine, conflicts } = draft.merge(present, true);
  const button = (text, next) => html("button", {
    onclick() {
      restart(next());
      fields.entry.focus();
    },
  }, text);
  return html("div", { class: "notice stack" },
    html("b", {}, `Someone saved version ${present.version} while you were editing:`),
    html("div", {}, differences(draft.base, present, ids)),
    html("b", {}, conflicts.length > 0 ? "You have both changed these:"
      : "You have changed other fields, so keeping your edit keeps theirs too."),
    conflicts.length > 0 && html("div", {}, conflicts.map(({ path, from, to }) =>
      html("p", {}, fieldName(path), `theirs is ${describe(from)}; yours is ${describe(to)}`))),
    html("div", { class: "row" },
      button("Keep my edit", () => mine),
      conflicts.length > 0 &&
        button("Take theirs for these", () => draft.merge(present, false).draft),
      button("Discard my edit", () => new Draft(present, ids))));
}

function showPlaces(isGone) {
  const option = (one, note) => html("option", { value: JSON.stringify(one) }, nameOf(one), note);
  patch(fields.entry,
    draft.places.map((one) => option(one, same(one, [DEFAULT_QUEUE]) && " (every other queue)")),
    isGone && option(place, " (removed)"));
  fields.entry.value = JSON.stringify(place);
  patch(byId("gone"), isGone && html("p", { class: "notice" },
    valueAt(present.queues, place) ? `${nameOf(place)} is removed once you save.`
      : `${nameOf(place)} has been removed. Pick another queue, or add it again.`));
}

/** Fill starts with the sub-clusters that have weight. An order that was only tried is dropped. */
function suggestOrder() {
  const { policy, weights } = draft.settings(place);
  const heaviest = ids.filter((id) => weights[id] > 0).sort((a, b) => weights[b] - weights[a]);
  const path = [...place, "order"];
  draft.set(path, valueAt(draft.base.queues, path) ?? (policy === "fill" ? heaviest : undefined));
}

function showEdit() {
  if (!saving) say("");
  load(draft);
}

function setField(path, value) {
  draft.set([...place, ...path], value);
  if (same(path, ["policy"])) suggestOrder();
  showEdit();
}

function setTiers(tiers) {
  draft.tiers = tiers;
  showEdit();
}

function showControls(settings) {
  fields.settings.hidden = !settings;
  patch(byId("entry"), settings && entryControls(settings, ids, setField));
  patch(byId("router"), place.length === 1 && routerNote(present, place[0]));
  patch(byId("placement"), settings && placementControls(draft, place, setField));
  patch(byId("placement-summary"), settings && placementSummary(settings.placement));
  patch(byId("tiers"), tiersControls(draft.tiers, ids, setTiers));
  patch(byId("tiers-summary"), draft.tiers.map(({ name }) => name).join(", ") || "none");
}

/** Shows `next`, which becomes the draft. */
function load(next) {
  draft = next;
  if (linked) place = [draft.entryOf(linked)];
  linked = undefined;
  const settings = draft.settings(place);
  const changed = [...draft.changedQueues, ...(draft.hasChangedTiers ? ["the tiers"] : [])];
  byId("unsaved").hidden = changed.length === 0;
  patch(byId("policy-version"), `Version ${present.version}`,
    changed.length > 0 && ` · unsaved changes in ${changed.join(", ")}`);
  patch(byId("conflict"),
    !saving && draft.base.version !== present.version && conflictNotice());
  showPlaces(!settings);
  showControls(settings);
  // Unlike a disabled button, these keep the focus.
  fields.save.setAttribute("aria-disabled", saving || changed.length === 0);
  fields.discard.setAttribute("aria-disabled", saving || changed.length === 0);
  fields.add_choice.hidden = !draft.settings([place[0]]);
  fields.drop.hidden = !settings || same(place, [DEFAULT_QUEUE]);
  fields.drop.textContent = place.length > 1 ? "Remove choice" : "Remove queue";
  clearTimeout(previewTimer);
  previewTimer = setTimeout(refreshPreview, TYPING_PAUSE_MS);
}

/** Goes on from `next`, whatever has become of the last save. */
function restart(next) {
  sent = undefined;
  say("");
  load(next);
}

/** An edit holds the form at the version that it began from. */
const reload = () => load(isEdited() ? draft : new Draft(present, ids));

/** `saved` is the version that `sent` has become. What was typed since stays in the draft. */
function confirmSave(saved) {
  draft = new Draft(sent, ids, draft).merge(saved, true).draft;
  if (fields.comment.value === sent.comment) fields.comment.value = "";
  sent = undefined;
  say(`Saved as version ${saved.version}.${isEdited() ? " Your later changes are not." : ""}`);
}

async function fetchPolicies() {
  const round = ++newestFetch;
  const policies = await get("policies");
  const { history } = await get("policies/history");
  if (round !== newestFetch) return policies;
  present = policies;
  draft ??= new Draft(present, ids);
  const saved = sent && history.findLast((record) => record.version > sent.version &&
    record.version <= present.version && changesBetween(sent, record, ids).length === 0);
  if (saved) confirmSave(saved);
  showHistory(history, present, ids, fetchPolicies);
  reload();
  return policies;
}

async function save() {
  const { base, queues, tiers, hasChangedTiers } = draft;
  sent = { version: base.version, queues, tiers, comment: fields.comment.value };
  saving = true;
  newestFetch++;
  say("Saving…");
  load(draft);
  try {
    present = await call("PUT", "policies",
      { ...sent, tiers: hasChangedTiers ? tiers : undefined, comment: sent.comment || undefined });
    confirmSave(present);
  } catch (error) {
    const why = error.status === CONFLICT ? "Someone else saved first." : error.message;
    complain(error.mayHaveHappened ? `${why} If it was saved all the same, this line will say so.`
      : `Not saved. ${why}`);
  }
  saving = false;
  reload();
  // If the daemon has gone, the next refresh says so.
  await fetchPolicies().catch(() => {});
  if (sent) byId("conflict").querySelector("button")?.focus();
}

form.onsubmit = (event) => {
  event.preventDefault();
  if (saving) return;
  const problem = draft.problem(place);
  if (problem) complain(`Not saved. ${problem}`);
  else if (isEdited()) save();
};

fields.entry.oninput = () => {
  place = JSON.parse(fields.entry.value);
  showEdit();
};

fields.discard.onclick = () => {
  if (!saving) restart(new Draft(present, ids));
};

/** The draft's entry at `source`, without some of its keys. */
const copyOf = (source, omitted) => Object.fromEntries(
  Object.entries(valueAt(draft.queues, source) ?? {}).filter(([key]) => !omitted.includes(key)));

fields.add.onclick = () => ask({
  title: "Add a queue",
  verb: "Add",
  isLocal: true,
  body: [
    muted("It starts as a copy of the queue that is shown. Nothing changes until you save."),
    html("label", {}, "Name",
      html("input", { name: "name", required: true, pattern: ".*\\S.*", placeholder: "root.etl" })),
  ],
  async act({ name }, isOpen) {
    const queue = name.trim();
    if (valueAt(draft.queues, [queue])) throw new Error(`${queue} has an entry already.`);
    // The daemon judges the name, also against the others.
    const entries = [...Object.keys(draft.queues), queue].map((one) => [one, {}]);
    await call("POST", "policies/preview", { queues: Object.fromEntries(entries) });
    if (!isOpen()) return;
    draft.set([queue], copyOf(place, []));
    place = [queue];
    load(draft);
  },
});

fields.add_choice.onclick = () => ask({
  title: `Add a choice to ${place[0]}`,
  verb: "Add",
  isLocal: true,
  body: [
    muted("A job picks it with the tag ", html("code", {}, "amrmproxy:policy=NAME"),
      ". It starts with the queue's settings. Nothing changes until you save."),
    html("label", {}, "Name",
      html("input", { name: "name", required: true, pattern: ".*\\S.*", placeholder: "cheap" })),
  ],
  async act({ name }, isOpen) {
    const added = [place[0], "choices", name.trim()];
    if (valueAt(draft.queues, added)) throw new Error(`${added[2]} is a choice already.`);
    const names = [...Object.keys(draft.settings([place[0]]).choices), added[2]];
    const choices = Object.fromEntries(names.map((one) => [one, {}]));
    await call("POST", "policies/preview", { queues: { [DEFAULT_QUEUE]: { choices } } });
    if (!isOpen()) return;
    draft.set(added, copyOf([place[0]], ["choices", "placement"]));
    place = added;
    load(draft);
  },
});

fields.drop.onclick = () => {
  draft.set(place, undefined);
  load(draft);
  fields.entry.focus();
};

addEventListener("beforeunload", (event) => {
  if (draft && isEdited()) event.preventDefault();
});

/** @param {string | undefined} queue The form turns to the entry that it follows. */
export function openEditor(queue) {
  linked = queue;
  if (draft) load(draft);
}

export async function refreshEditor(status, memberIds) {
  for (const group of form.querySelectorAll(".editable")) {
    group.disabled = status.access !== "admin";
  }
  if (saving) return;
  const isSame = status.policy_version === present?.version && same(ids, memberIds);
  ids = memberIds;
  if (draft) draft.ids = ids;
  if (!isSame) return fetchPolicies();
  // An edit that was undone by hand no longer holds the form back.
  if (draft.base.version !== present.version && !isEdited()) return reload();
  refreshPreview();
}
