// The form for a queue's policy. It shows the draft, and a refresh leaves an edit alone.

import { call, CONFLICT, get } from "./api.js";
import { byId, html, patch } from "./dom.js";
import {
  changesOf, DEFAULT_QUEUE, Draft, nameOf, same, valueAt, weightOf, weightsProblem,
} from "./draft.js";
import { describe, differences, fieldName, showHistory } from "./history.js";
import { showPreview, showPreviewProblem } from "./preview.js";
import { ask, muted, named } from "./widgets.js";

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

function showWeights({ weights }) {
  patch(byId("weights"), ids.map((id) => html("label", { "data-key": id },
    html("span", {}, named(id), " weight"),
    html("input", { "data-id": id, inputmode: "decimal", autocomplete: "off",
      "aria-invalid": String(!Number.isFinite(weights[id])) }))));
  for (const input of byId("weights").querySelectorAll("input")) {
    const weight = weights[input.dataset.id];
    if (weightOf(input.value) !== weight) input.value = weight;
  }
}

/** A menu for each sub-cluster in the order, and one to add another. */
function showOrder({ order }) {
  const known = [...new Set([...ids, ...order])];
  const slots = [...order, ""].slice(0, known.length);
  patch(byId("order"), slots.map((_, index) => html("label", {}, index === 0 ? "First" : "Then",
    html("select", { "data-slot": index },
      html("option", { value: "" }, "none"),
      known.map((id) => html("option", { value: id }, id))))));
  byId("order").querySelectorAll("select").forEach((menu, index) => { menu.value = slots[index]; });
}

/** Shows `next`, which becomes the draft. */
function load(next) {
  draft = next;
  const settings = draft.settings(place);
  const changed = draft.changedQueues;
  patch(byId("policy-version"), `Version ${present.version}`,
    changed.length > 0 && ` · unsaved changes in ${changed.join(", ")}`);
  patch(byId("conflict"),
    !saving && draft.base.version !== present.version && conflictNotice());
  showPlaces(!settings);
  fields.settings.hidden = fields.settings.disabled = !settings;
  if (settings) {
    fields.policy.value = settings.policy;
    fields.alpha.value = fields.alpha_shown.value = settings.alpha;
    fields.blend.disabled = settings.policy !== "locality-multicast" && !weightsProblem(settings);
    fields.blend.hidden = fields.blend.disabled && settings.policy === "fill";
    fields.order.hidden = settings.policy !== "fill";
    showWeights(settings);
    showOrder(settings);
  }
  // Unlike a disabled button, these keep the focus.
  fields.save.setAttribute("aria-disabled", saving || changed.length === 0);
  fields.discard.setAttribute("aria-disabled", saving || changed.length === 0);
  fields.drop.hidden = !settings || place[0] === DEFAULT_QUEUE || place.length > 1;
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
  draft = new Draft(sent, ids, draft.queues).merge(saved, true).draft;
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
  const saved = sent && history.findLast(({ version, queues }) => version > sent.version &&
    version <= present.version && changesOf(sent.queues, queues, ids).length === 0);
  if (saved) confirmSave(saved);
  showHistory(history, present, ids, fetchPolicies);
  reload();
  return policies;
}

async function save() {
  sent = { version: draft.base.version, queues: draft.queues, comment: fields.comment.value };
  saving = true;
  newestFetch++;
  say("Saving…");
  load(draft);
  try {
    present = await call("PUT", "policies", { ...sent, comment: sent.comment || undefined });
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

/** Fill starts with the sub-clusters that have weight. An order that was only tried is dropped. */
function setPolicy(policy) {
  const { weights } = draft.settings(place);
  const heaviest = ids.filter((id) => weights[id] > 0).sort((a, b) => weights[b] - weights[a]);
  const path = [...place, "order"];
  draft.set([...place, "policy"], policy);
  draft.set(path, valueAt(draft.base.queues, path) ?? (policy === "fill" ? heaviest : undefined));
}

/** A sub-cluster that is in the order already changes places with the one at `slot`. */
function setOrder(slot, id) {
  const { order } = draft.settings(place);
  const swapped = order.map((other) => (other === id ? order[slot] : other));
  swapped[slot] = id;
  draft.set([...place, "order"], swapped.filter(Boolean));
}

form.oninput = ({ target }) => {
  if (target === fields.comment) return;
  if (!saving) say("");
  if (target === fields.entry) place = JSON.parse(target.value);
  else if (target === fields.policy) setPolicy(target.value);
  else if (target === fields.alpha) draft.set([...place, "alpha"], target.valueAsNumber);
  else if (target.dataset.slot) setOrder(Number(target.dataset.slot), target.value);
  else draft.set([...place, "weights", target.dataset.id], weightOf(target.value));
  load(draft);
};

fields.discard.onclick = () => {
  if (!saving) restart(new Draft(present, ids));
};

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
    draft.set([queue], valueAt(draft.queues, place) ?? {});
    place = [queue];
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

export async function refreshEditor(status, memberIds) {
  fields.fields.disabled = status.access !== "admin";
  if (saving) return;
  const isSame = status.policy_version === present?.version && same(ids, memberIds);
  ids = memberIds;
  if (draft) draft.ids = ids;
  if (!isSame) return fetchPolicies();
  // An edit that was undone by hand no longer holds the form back.
  if (draft.base.version !== present.version && !isEdited()) return reload();
  refreshPreview();
}
