// What saving a draft would do. The daemon works it out, with the code that splits real asks.

import { call } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { counted, muted, named, number, spreadOf, sum } from "./widgets.js";

const MOST_MOVES = 8;

let newestRound = 0;

const preview = (queues) => call("POST", "policies/preview", { queues });

/** Posing as the only queue lets a choice be previewed too. */
async function split(title, entry, ids) {
  const counts = (await preview({ "*": entry })).queues["*"];
  const parts = ids.map((id) => ({ id, value: counts[id] ?? 0 }));
  const total = sum(parts.map(({ value }) => value));
  return spreadOf(total > 0 ? title : `${title}: none is asked for`, parts, total);
}

const isMoved = ({ pending, pending_after: after }) => pending !== after;

const move = ({ id, subclusters }) =>
  html("li", {}, muted(id), html("p", { class: "legend" }, subclusters.filter(isMoved).map((one) =>
    html("span", {}, named(one.id), ` ${number(one.pending)} → `,
      html("b", {}, number(one.pending_after)), " "))));

async function moves(draft) {
  const { applications } = await preview(Object.fromEntries(draft.queues));
  const moved = applications.filter(({ subclusters }) => subclusters.some(isMoved));
  return [
    html("h3", {}, "Pending asks that would move"),
    moved.length === 0 && muted("None, on this node."),
    html("ul", { class: "rows" }, moved.slice(0, MOST_MOVES).map(move)),
    moved.length > MOST_MOVES && muted(`And ${counted(moved.length - MOST_MOVES, "other")}.`),
  ];
}

export function showPreviewProblem(message) {
  newestRound++;
  patch(byId("preview"), html("h3", {}, "No preview"), html("p", { class: "error" }, message));
}

export async function showPreview(draft, place, ids) {
  const round = ++newestRound;
  const saved = draft.savedEntry(place);
  const edited = draft.changed.length > 0;
  try {
    const parts = await Promise.all([
      saved && split("Now", saved, ids),
      edited && split("After saving", draft.entry(place), ids),
      edited && moves(draft),
    ]);
    if (round !== newestRound) return;
    patch(byId("preview"), html("h3", {}, "Where 100 plain containers are asked for"), parts);
  } catch (error) {
    if (round === newestRound) showPreviewProblem(error.message);
  }
}
