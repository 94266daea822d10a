// Earlier versions of the policies, how they differ, and the way back to one.

import { call, CONFLICT } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { changesBetween, nameOf, placeOf, same } from "./draft.js";
import { routerChanges } from "./router.js";
import { ask, badge, counted, moment, muted } from "./widgets.js";

/** @import {Change, Path, Policies} from "./draft.js" */

const MOST_LINES = 30;

/** Any value of the policies, in words. */
export function describe(value) {
  if (value === undefined || value === null || same(value, [])) return "none";
  if (!(value instanceof Object)) return String(value);
  const inner = (part) => (part instanceof Object ? `(${describe(part)})` : describe(part));
  if (Array.isArray(value)) return value.map(inner).join(", ");
  const parts = Object.entries(value).map(([key, part]) => `${key} ${inner(part)}`);
  return parts.join(", ") || "defaults";
}

/** @param {Path} path */
export function fieldName(path) {
  if (path.length === 0) return "Tiers: ";
  const place = placeOf(path);
  const field = path.slice(place.length).join(" ").replace(/^weights /, "weight of ");
  return [html("code", {}, nameOf(place)), field && ` ${field}`, ": "];
}

/** @param {Change} change */
function changeLine({ path, from, to }) {
  if (to === undefined) return html("p", {}, fieldName(path), "removed");
  const lead = from === undefined ? "set to " : `${describe(from)} → `;
  return html("p", {}, fieldName(path), lead, describe(to));
}

const routerLine = ({ queue, from, to }) =>
  html("p", {}, "Router for ", fieldName([queue]), `${describe(from)} → ${describe(to)}`);

/**
 * A line for each field that differs.
 * @param {Policies | undefined} before Without it, every queue is listed whole.
 * @param {Policies} after
 */
export function differences(before, after, ids) {
  const changes = before ? changesBetween(before, after, ids) : [
    ...changesBetween({ queues: after.queues }, after, ids),
    ...Object.entries(after.queues).map(([queue, to]) => ({ path: [queue], from: undefined, to })),
  ];
  const rerouted = before ? routerChanges(before, after) : [];
  const lines = [...rerouted.map(routerLine), ...changes.map(changeLine)];
  return [
    lines.slice(0, MOST_LINES),
    lines.length > MOST_LINES && html("details", {},
      html("summary", {}, counted(lines.length - MOST_LINES, "more change")),
      lines.slice(MOST_LINES)),
    before && lines.length === 0 && muted("No policy differs."),
  ];
}

const rollbackQuestion = (present, record, ids, reload) => ({
  title: `Roll back to version ${record.version}`,
  verb: "Roll back",
  body: [
    muted("Its policies are saved as a new version. Drains stay as they are."),
    html("div", {}, differences(present, record, ids)),
  ],
  async act() {
    try {
      await call("POST", "policies/rollback", { version: present.version, to: record.version });
    } catch (error) {
      if (error.status !== CONFLICT) throw error;
      const newer = await reload();
      const notice = `Version ${newer.version} was saved meanwhile. Check the changes again.`;
      return { ...rollbackQuestion(newer, record, ids, reload), notice };
    }
    // If the daemon has gone, the next refresh says so.
    await reload().catch(() => {});
  },
});

/**
 * @param {Policies} present Those in force.
 * @param {() => Promise<Policies>} reload Fetches and shows those anew.
 */
export function showHistory(records, present, ids, reload) {
  patch(byId("history"), records.map((record, index) => {
    const onclick = () => ask(rollbackQuestion(present, record, ids, reload));
    const label = `Roll back to version ${record.version}`;
    return html("li", { class: "spread", "data-key": record.version },
      html("div", {},
        html("p", {}, html("b", {}, `Version ${record.version} `), record.comment),
        muted([moment(record.time), record.author, record.source].filter(Boolean).join(" · ")),
        differences(records[index + 1], record, ids)),
      record.version === present.version ? badge("In force", "good")
        : html("button", { class: "admin", "aria-label": label, onclick }, "Roll back"));
  }));
}
