// The controls for a placement: its rules, packing, tiers, ladder and gang.

import { checkbox, INTEGER, listEditor, menu, orderMenus, TEXT, textField } from "./controls.js";
import { html } from "./dom.js";
import { placementOf } from "./draft.js";
import { counted, muted } from "./widgets.js";

/** @import {Draft, Path} from "./draft.js" */

const SCOPES = ["host", "rack", ["subcluster", "sub-cluster"]];
const PACKINGS =
  ["none", ["pack", "pack: fullest host first"], ["spread", "spread: emptiest host first"]];
const STEPS = { rack: "To the rack", subcluster: "To the sub-cluster", federation: "To anywhere" };

function ruleControls(rule, change) {
  const field = (label, key, format, placeholder) =>
    textField(label, rule[key], format, (value) => change({ [key]: value }), { placeholder });
  const isPreferred = rule.required === false;
  return html("div", { class: "fields" },
    menu("Kind", rule.kind, ["spread", "gather"], (kind) => change({ kind, at_most: undefined })),
    menu("Scope", rule.scope, SCOPES, (scope) => change({ scope })),
    menu("Strength", isPreferred ? "preferred" : "required", ["required", "preferred"],
      (one) => change({ required: one === "preferred" ? false : undefined, delay: undefined })),
    field("Priority", "priority", INTEGER, "any"),
    field("Tag", "tag", TEXT, "any"),
    rule.kind === "spread" && field("At most", "at_most", INTEGER, "1"),
    isPreferred && field("Delay", "delay", TEXT, "10s"));
}

const gangControls = ({ size, timeout, soft = false }, set) =>
  html("fieldset", { class: "stack", "data-key": "gang" },
    html("legend", { class: "muted" }, "Gang: a job's first containers arrive all at once."),
    html("div", { class: "fields" },
      textField("Gang size", size, INTEGER, (next) => set("size", next),
        { inputmode: "numeric", placeholder: "no gang" }),
      textField("Gang timeout", timeout, TEXT, (next) => set("timeout", next),
        { placeholder: "60s" })),
    checkbox("Soft: at the timeout, the AM gets what is held", soft, (isOn) => set("soft", isOn)));

function ownControls({ rules, packing, tiers, ladder, gang }, tierNames, set) {
  const fresh = { kind: "spread", scope: "host" };
  return [
    listEditor({ noun: "rule", items: rules, fresh, controls: ruleControls },
      (next) => set(["rules"], next)),
    menu("Packing", packing, PACKINGS, (next) => set(["packing"], next)),
    tierNames.length + tiers.length > 0 && html("fieldset", { "data-key": "tiers" },
      html("legend", { class: "muted" }, "Tiers to use. With none, it uses them all in order."),
      html("div", { class: "fields" }, orderMenus(["First tier", "Next tier"], tiers,
        [...tierNames, "other"], (next) => set(["tiers"], next)))),
    html("fieldset", { "data-key": "ladder" },
      html("legend", { class: "muted" }, "Ladder: relax a strict ask after a wait such as 30s."),
      html("div", { class: "fields" }, Object.entries(STEPS).map(([step, label]) =>
        textField(label, ladder[step], TEXT, (delay) => set(["ladder", step], delay),
          { placeholder: "never" })))),
    gangControls(gang ?? {}, (key, value) => set(["gang", key], value)),
  ];
}

/**
 * @param {Draft} draft
 * @param {Path} place
 * @param {(path: Path, value: any) => void} set Changes a field of the entry.
 */
export function placementControls(draft, place, set) {
  const { placement } = draft.settings(place);
  const inherited = draft.settings([place[0]]).placement;
  const tierNames = draft.tiers.map(({ name }) => name).filter(Boolean);
  return [
    place.length > 1 && checkbox("This choice has its own placement", Boolean(placement),
      (isOwn) => set(["placement"], isOwn ? inherited : undefined)),
    html("div", { class: "stack" }, placement
      ? ownControls(placementOf(placement), tierNames,
        (path, value) => set(["placement", ...path], value))
      : muted("It keeps its queue's placement.")),
  ];
}

/** @param {object | undefined} placement A choice may have none. */
export function placementSummary(placement) {
  if (!placement) return "as its queue's";
  const { rules, packing, tiers, ladder, gang } = placementOf(placement);
  return [
    rules.length > 0 && counted(rules.length, "rule"),
    packing !== "none" && packing,
    tiers.length > 0 && counted(tiers.length, "tier"),
    Object.keys(ladder).length > 0 && "ladder",
    gang && `${gang.soft ? "soft " : ""}gang of ${gang.size ?? "no size"}`,
  ].filter(Boolean).join(", ") || "none";
}
