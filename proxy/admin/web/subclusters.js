// A card for each sub-cluster: how full it is, or what this node's applications have there.

import { addressOf } from "./address.js";
import { answerTo, caveats, partialNotice } from "./answers.js";
import { byId, html, patch } from "./dom.js";
import { drainButton } from "./drains.js";
import { badge, bar, counted, facts, memory, named, number, percent, sum } from "./widgets.js";

/** @type {Record<string, [string, string]>} */
const HEALTH = { up: ["Up", "good"], down: ["Down", "bad"], unknown: ["Not heard from", "plain"] };

const CAPACITY_REFRESH_MS = 5000;
/** With more, the cards are small. */
const MOST_FULL_CARDS = 9;

const figure = (name, ...value) =>
  html("p", { class: "spread" }, html("span", { class: "muted" }, name, " "), html("b", {}, value));

const freeOf = ({ memory_mb: total, used_memory_mb: used }) => Math.max(total - used, 0);

const usage = (used, total) => `${percent(used / total)} of ${memory(total)}`;

function badges({ health, state, drain }, capacity, isSmall) {
  const shown = health === "unknown" && capacity ? "up" : health;
  return [
    !(isSmall && shown === "up") && badge(...HEALTH[shown]),
    state !== "SC_RUNNING" && badge(state, "warn"),
    drain && badge("Drained", "warn"),
  ];
}

const card = (id, heading, ...body) =>
  html("article", { class: "card stack", "data-key": id, "aria-label": id },
    html("div", { class: "row" }, heading), body);

function showCards(parent, subclusters, draw) {
  const isSmall = subclusters.length > MOST_FULL_CARDS;
  parent.classList.toggle("small", isSmall);
  patch(parent, subclusters.map((subcluster) => draw(subcluster, isSmall)));
}

function totals(capacities) {
  const total = (field) => sum(capacities.map((capacity) => capacity[field]));
  return capacities.length > 0 && [
    `${usage(total("used_memory_mb"), total("memory_mb"))} used`,
    counted(total("containers"), "container"), counted(total("hosts"), "host"),
  ].join(" · ");
}

/**
 * @param {any[]} subclusters
 * @param {import("./drains.js").Draining} draining
 */
export function showCapacity(subclusters, draining) {
  const answer = answerTo("capacity", byId("subclusters"), CAPACITY_REFRESH_MS);
  const capacities = answer.body?.subclusters;
  const unlisted = capacities ? subclusters.filter(({ id }) => !capacities[id]) : [];
  patch(byId("capacity-total"), totals(Object.values(capacities ?? {}).filter(Boolean)));
  patch(byId("capacity-caveats"), capacities || answer.error ? caveats(answer) : null,
    partialNotice(unlisted.map(({ id }) =>
      ({ subcluster: id, error: "it has given no list of hosts" }))));
  showCards(byId("capacity-cards"), subclusters, (subcluster, isSmall) => {
    const { id } = subcluster;
    const capacity = capacities?.[id];
    const { memory_mb: total, used_memory_mb: used } = capacity ?? {};
    const fullness = capacity ? usage(used, total) : capacities ? "unknown" : "…";
    return card(id, [
      html("h3", {}, html("a", { href: addressOf("jobs", { subcluster: id }) }, named(id))),
      badges(subcluster, capacity, isSmall), drainButton(subcluster, draining),
    ],
    html("div", { class: "picture" },
      isSmall ? html("b", {}, fullness) : figure("Used", fullness),
      bar(capacity ? [{ id, value: used }] : [], total)),
    !isSmall && facts({
      Free: memory(capacity && freeOf(capacity)),
      Cores: capacity ? `${number(capacity.used_vcores)}/${number(capacity.vcores)}` : "–",
      Containers: number(capacity?.containers),
      Hosts: number(capacity?.hosts),
    }));
  });
}

/** The most that a sub-cluster offers one of this node's applications. */
function headroom(reported, capacity) {
  const free = capacity ? freeOf(capacity) : Infinity;
  return reported !== null || free === 0 ? memory(Math.min(reported, free)) : "not reported";
}

/** @param {any[]} subclusters */
export function showNodeFigures(subclusters) {
  const capacities = answerTo("capacity", byId("node-figures"), CAPACITY_REFRESH_MS).body;
  showCards(byId("node-cards"), subclusters, (subcluster, isSmall) => {
    const { id, home } = subcluster;
    const capacity = capacities?.subclusters[id];
    return card(id, [
      html("h3", {}, named(id)), badges(subcluster, capacity, isSmall),
      home && badge("Home", "plain"),
    ],
    figure("Headroom", headroom(subcluster.headroom_mb, capacity)),
    facts({
      Containers: number(subcluster.containers),
      Pending: number(subcluster.pending),
      ...(isSmall ? {} : { Applications: number(subcluster.applications) }),
    }));
  });
}
