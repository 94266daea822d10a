// What only the daemon on an AM's node knows of a job: its asks, and why each of them waits.

import { html } from "./dom.js";
import {
  badge, bySubcluster, counted, largest, memory, muted, number, spreadOf, titled,
} from "./widgets.js";

const MOST_GRANTS = 20;

/** @type {(application: any, full: number) => any} Its pending asks, on a bar of that length. */
export function pendingPicture({ subclusters, wanted, pending }, full) {
  const nowhere = Math.max(wanted - pending, 0);
  const warning = nowhere > 0 && badge(`${number(nowhere)} asked nowhere`, "warn");
  const parts = subclusters.map((one) => ({ id: one.id, value: one.pending }));
  return spreadOf([`${number(pending + nowhere)} pending `, warning], largest(parts), full);
}

const linkLine = ({ id, link, headroom_mb: headroom, last_error: error }) => [
  id, link, headroom !== null && `, with ${memory(headroom)} of headroom`,
  error && html("p", { class: "error" }, error),
];

const shareLine = ({ subcluster, pending, waiting_seconds: waiting, stalled, reason }) => [
  subcluster, html("b", {}, `${number(pending)} pending`),
  waiting !== null && ` for ${number(waiting)} s`, " ",
  stalled && badge("Stalled", "warn"), muted(reason),
];

function keyItem(key) {
  const traits = [
    `priority ${key.priority}`,
    key.allocation_request_id > 0 && `request ${key.allocation_request_id}`,
    key.execution_type === "opportunistic" && "opportunistic",
    key.label && `label ${key.label}`,
    key.host_rows > 0 && counted(key.host_rows, "host"),
    key.rack_rows > 0 && counted(key.rack_rows, "rack"),
    !key.relax_locality && "strict locality",
    !key.relax_locality && `reach: ${key.reach}`,
    key.steered && "hosts picked by the daemon",
    key.unplaced > 0 && `${number(key.unplaced)} asked nowhere`,
  ];
  return html("li", { class: "stack" },
    html("p", {},
      html("b", {}, `${number(key.wanted)} × ${memory(key.memory_mb)}, `,
        counted(key.vcores, "vcore")),
      html("span", { class: "muted" }, ["", ...traits.filter(Boolean)].join(" · "))),
    html("p", {}, key.waiting_for),
    key.hints.map((hint) => html("p", {}, badge("Hint", "warn"), " ", hint)),
    bySubcluster(key.shares.map(shareLine)));
}

function keyList({ keys, key_count: count }) {
  if (keys.length === 0) return muted("It is waiting for nothing.");
  return [
    html("ul", { class: "rows" }, keys.map(keyItem)),
    count > keys.length && muted(`It has ${counted(count, "key")} in all.`),
  ];
}

const gangLine = ({ state, soft, failed_tries: tries, message }) =>
  html("p", { "data-key": "gang", class: state === "refused" && "error" },
    html("b", {}, soft ? "Soft gang: " : "Gang: "), message, " ",
    tries > 0 && badge(`gave up ${counted(tries, "time")}`, "warn"));

const grantLine = (grant) => [
  grant.subcluster, html("b", {}, grant.host), " ", badge(`met: ${grant.met}`, "plain"),
  muted([grant.rack, `priority ${grant.priority}`, `request ${grant.allocation_request_id}`,
    grant.container].filter(Boolean).join(" · ")),
];

const grantList = ({ grants, containers }) => grants.length > 0 &&
  html("details", {}, html("summary", {}, "How its asks were met"),
    bySubcluster(grants.slice(0, MOST_GRANTS).map(grantLine)),
    grants.length > MOST_GRANTS &&
      muted(`These are the first ${MOST_GRANTS} of ${number(containers)}.`));

/** @type {(application: any) => any} It is as `GET /v1/applications/{id}` gives it. */
export const waitingCards = (application) => [
  titled("Why it waits",
    application.gang && gangLine(application.gang),
    application.keys.length > 0 && pendingPicture(application, application.pending),
    keyList(application)),
  application.rejections.length > 0 && titled("Rejected requests",
    application.rejections.map((reason) => html("p", { class: "error" }, reason))),
];

/** @type {(application: any) => any} */
export const daemonCard = ({ attempt, policy, policy_choice: choice, subclusters, ...held }) =>
  titled("What its node's daemon sees",
    muted([`attempt ${attempt}`, policy, choice].filter(Boolean).join(" · ")),
    bySubcluster(subclusters.map(linkLine)), grantList(held));
