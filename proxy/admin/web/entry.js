// The controls that say how a queue, or one of its choices, divides asks among sub-clusters.

import { checkbox, INTEGER, menu, orderMenus, textField } from "./controls.js";
import { html } from "./dom.js";
import { weightOf, weightsProblem } from "./draft.js";
import { named } from "./widgets.js";

/** @import {Path} from "./draft.js" */

const POLICIES = ["locality-multicast", "fill", "broadcast", "home", "reject"];

const WEIGHT = { read: weightOf, isValid: Number.isFinite };
const COUNT = { ...INTEGER, read: (text) => INTEGER.read(text) ?? 0 };

const alphaSlider = (alpha, set) =>
  html("label", { for: "alpha" },
    html("span", {}, "Alpha ", html("output", { "aria-hidden": "true" }, alpha)),
    html("input", { id: "alpha", type: "range", min: 0, max: 1, step: 0.01,
      oninput: ({ target }) => set(target.valueAsNumber),
      show: (input) => { input.value = alpha; } }),
    html("span", { class: "spread muted", "aria-hidden": "true" },
      html("span", {}, "by weight"), html("span", {}, "by free memory")));

/**
 * @param {any} settings The entry, with its defaults.
 * @param {string[]} ids The sub-clusters.
 * @param {(path: Path, value: any) => void} set Changes a field of the entry.
 */
export function entryControls(settings, ids, set) {
  const { policy, weights, alpha, order, small_job_containers: small } = settings;
  const setter = (...path) => (value) => set(path, value);
  // What stops a save can be corrected under any policy.
  const isBlended =
    policy === "locality-multicast" || Boolean(weightsProblem(settings)) || !COUNT.isValid(small);
  return [
    menu("Policy", policy, POLICIES, setter("policy")),
    (isBlended || policy !== "fill") &&
      html("fieldset", { class: "stack", "data-key": "blend", disabled: !isBlended },
        html("div", { class: "fields" }, ids.map((id) =>
          textField([named(id), " weight"], weights[id], WEIGHT, setter("weights", id),
            { inputmode: "decimal" }))),
        alphaSlider(alpha, setter("alpha")),
        textField("Keep a job in one sub-cluster up to so many containers", small, COUNT,
          setter("small_job_containers"), { inputmode: "numeric", placeholder: "0" })),
    policy === "fill" &&
      html("fieldset", { class: "fields", "data-key": "order", "aria-label": "Order" },
        orderMenus(["First", "Then"], order, ids, setter("order"))),
    checkbox("Start unmanaged AMs as soon as the AM registers", settings.start_at_register,
      setter("start_at_register")),
  ];
}
