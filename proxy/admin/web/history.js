// Earlier versions of the policies, and the way back to one.

import { call } from "./api.js";
import { byId, html, patch } from "./dom.js";
import { changedQueues, queueMap, settingsOf } from "./draft.js";
import { ask, badge, moment, muted } from "./widgets.js";

function describe(entry, ids) {
  if (!entry) return "no entry";
  const { policy, weights, alpha, order } = settingsOf(entry, ids);
  if (policy === "fill") return `fill ${order.join(", ")}`;
  if (policy !== "locality-multicast") return policy;
  return `${ids.map((id, index) => `${id} ${weights[index]}`).join(", ")}; alpha ${alpha}`;
}

/** A line for each queue that differs between two maps, saying how it is in the second. */
export const differences = (before, after, ids) =>
  changedQueues(before, after).map((name) =>
    html("p", {}, html("code", {}, name), " ", describe(after.get(name), ids)));

/** The same for two versions, with a line for the tiers if those differ. */
function changes(before, after, ids) {
  const [old, tiers] = [before.tiers ?? [], after.tiers ?? []];
  const lines = differences(queueMap(before), queueMap(after), ids);
  if (JSON.stringify(old) === JSON.stringify(tiers)) return lines;
  return [...lines, html("p", {}, `Tiers: ${tiers.map(({ name }) => name).join(", ") || "none"}`)];
}

const rollbackQuestion = (present, record, ids, onChange) => ({
  title: `Roll back to version ${record.version}`,
  verb: "Roll back",
  body: [
    muted("Its policies are saved as a new version. Drains stay as they are."),
    changes(present, record, ids),
  ],
  act: () =>
    call("POST", "policies/rollback", { version: present.version, to: record.version })
      .then(onChange),
});

/** `present` is the policies in force, and `onChange` gets those after a rollback. */
export function showHistory(records, present, ids, onChange) {
  patch(byId("history"), records.map((record, index) => {
    const question = rollbackQuestion(present, record, ids, onChange);
    const previous = records[index + 1] ?? { queues: {} };
    return html("li", { class: "spread", "data-key": record.version },
      html("div", {},
        html("p", {}, html("b", {}, `Version ${record.version} `), record.comment),
        muted(`${moment(record.time)} · ${record.source}`),
        changes(previous, record, ids)),
      record.version === present.version ? badge("In force", "good") : html("button",
        { class: "admin", "aria-label": question.title, onclick: () => ask(question) },
        question.verb));
  }));
}
