// How Hadoop's Router picks a new job's home. The page shows that, but does not edit it.

import { html } from "./dom.js";
import { DEFAULT_QUEUE, member, same } from "./draft.js";
import { muted, named } from "./widgets.js";

/** @import {Policies} from "./draft.js" */

/** Unlike the daemon, the Router does not look at a queue's parents. */
const routingOf = (policies, queue) =>
  member(policies.router, queue) ?? member(policies.router, DEFAULT_QUEUE);

/**
 * Each queue whose routing differs. A version that does not have the Router's differs in nothing.
 * @type {(before: Policies, after: Policies) => {queue: string, from: any, to: any}[]}
 */
export const routerChanges = (before, after) =>
  Object.keys(before.router && after.router ? { ...before.router, ...after.router } : {})
    .map((queue) => ({ queue, from: routingOf(before, queue), to: routingOf(after, queue) }))
    .filter(({ from, to }) => !same(from, to));

/** @type {(present: Policies, queue: string) => any} Nothing, if the Router reads another store. */
export function routerNote(present, queue) {
  const routing = routingOf(present, queue);
  return routing && html("div", { role: "group", "aria-label": "Router" },
    html("p", { class: "legend" },
      html("span", {}, html("b", {}, "Router"), ` ${routing.policy} `),
      Object.entries(routing.weights ?? {}).map(([id, weight]) =>
        html("span", {}, named(id), " ", html("b", {}, weight), " "))),
    muted("This picks a new job's home. A save here leaves it as it is."));
}
