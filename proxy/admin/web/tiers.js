// The controls for the tiers, which all queues share.

import { checkbox, listEditor, TEXT, textField } from "./controls.js";
import { html } from "./dom.js";
import { muted, named } from "./widgets.js";

const PATTERNS = {
  tag: "textarea",
  read: (text) => text.match(/[^\s,]+/g) ?? undefined,
  write: (patterns) => patterns.join("\n"),
};

function tierControls({ name, hosts, subclusters = [], elastic = false }, change, ids) {
  const setMember = (id) => (isMember) => {
    const next = isMember ? [...subclusters, id] : subclusters.filter((other) => other !== id);
    change({ subclusters: next.length > 0 ? next : undefined });
  };
  return [
    textField("Name", name, TEXT, (next) => change({ name: next })),
    textField("Hosts", hosts, PATTERNS, (next) => change({ hosts: next }),
      { rows: 2, placeholder: "Names or patterns, such as vm-*" }),
    html("fieldset", {}, html("legend", {}, "Whole sub-clusters"),
      html("div", { class: "legend" }, [...new Set([...ids, ...subclusters])].map((id) =>
        checkbox(named(id), subclusters.includes(id), setMember(id))))),
    checkbox("Elastic: its hosts may be removed when idle", elastic,
      (isOn) => change({ elastic: isOn || undefined })),
  ];
}

/** @type {(tiers: any[], ids: string[], set: (tiers: any[]) => void) => any} */
export const tiersControls = (tiers, ids, set) => [
  muted("A host belongs to the first tier that matches it. Once there is a tier, the daemon picks ",
    "the hosts for every application."),
  listEditor({
    noun: "tier",
    items: tiers,
    fresh: {},
    isOrdered: true,
    controls: (tier, change) => tierControls(tier, change, ids),
  }, set),
];
