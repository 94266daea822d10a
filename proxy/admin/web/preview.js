// What saving a draft would do. The daemon works it out, with the code that splits real asks.

import { call } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { valueAt } from "./draft.js";
import { counted, muted, named, number, spreadOf, sum } from "./widgets.js";

/** @import {Draft, Path, Policies} from "./draft.js" */

const MOST_MOVES = 8;

let newestRound = 0;

const preview = ({ queues, tiers = [] }) => call("POST", "policies/preview", { queues, tiers });

/** Posing as the only queue lets a choice be previewed too. It may have its queue's placement. */
async function split(title, { queues, tiers = [] }, place, ids) {
  const entry = valueAt(queues, place);
  if (!entry && place.join() !== "*") return null;
  const placement = valueAt(queues, [place[0], "placement"]);
  const alone = entry ? { "*": { placement, ...entry } } : {};
  const counts = (await preview({ queues: alone, tiers })).queues["*"];
  const parts = ids.map((id) => ({ id, value: counts[id] ?? 0 }));
  const total = sum(parts.map(({ value }) => value));
  return spreadOf(total > 0 ? title : `${title}: none is asked for`, parts, total);
}

const isMoved = ({ pending, pending_after: after }) => pending !== after;

const move = ({ id, picked_anew: isPicked, subclusters }) =>
  html("li", {}, muted(id), html("p", { class: "legend" },
    isPicked ? "Its hosts are picked anew, by its tiers and placement."
      : subclusters.filter(isMoved).map((one) =>
        html("span", {}, named(one.id), ` ${number(one.pending)} → `,
          html("b", {}, number(one.pending_after)), " "))));

async function moves(draft) {
  const { applications } = await preview(draft);
  const moved = applications.filter((one) => one.picked_anew || one.subclusters.some(isMoved));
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

/**
 * @param {Policies} present Those in force.
 * @param {Draft} draft An edit of those.
 * @param {Path} place
 */
export async function showPreview(present, draft, place) {
  const round = ++newestRound;
  const edited = draft.changes.length > 0;
  try {
    const parts = await Promise.all([
      split("Now", present, place, draft.ids),
      edited && split("After saving", draft, place, draft.ids),
      edited && moves(draft),
    ]);
    if (round !== newestRound) return;
    patch(byId("preview"), html("h3", {}, "Where 100 plain containers are asked for"),
      draft.tiers.length > 0 && muted("By the tiers, and the room that their hosts have now."),
      parts);
  } catch (error) {
    if (round === newestRound) showPreviewProblem(error.message);
  }
}
