// The policies as data: how two sets of them differ, and an edit beside the version that it began
// from. Nothing here is changed in place, and keys that the page does not know pass through.

/**
 * @typedef {{version?: number, queues: Record<string, any>, tiers?: any[], router?: any}} Policies
 * @typedef {string[]} Path The keys that lead to a value from `queues`. That of a queue's entry or
 *     of one of its choices is a place. The empty path stands for the tiers.
 * @typedef {{path: Path, from: any, to: any}} Change
 */

export const DEFAULT_QUEUE = "*";

const isObject = (value) => value instanceof Object && !Array.isArray(value);

export const member = (object, key) =>
  (Object.hasOwn(object ?? {}, key) ? object[key] : undefined);

/** @type {(object: any, path: Path) => any} */
export const valueAt = (object, path) => path.reduce(member, object);

/** A copy with another value at `path`, or without one for undefined. */
function replaced(object, path, value) {
  const [key, ...rest] = path;
  const inner = rest.length > 0 ? replaced(member(object, key), rest, value) : value;
  return Object.fromEntries(
    Object.entries({ ...object, [key]: inner }).filter(([, kept]) => kept !== undefined));
}

export const same = (a, b) => a === b || JSON.stringify(a) === JSON.stringify(b);

/** An entry with the defaults filled in, and a weight for each of `ids`. */
function settingsOf(entry, place, ids) {
  const fallback = Object.fromEntries(ids.map((id) => [id, entry.weights ? 0 : 1]));
  const defaults = { policy: "locality-multicast", alpha: 0, start_at_register: false,
    small_job_containers: 0, order: [], choices: {} };
  // A choice without a placement keeps its queue's, which an empty one would not.
  const placement = place.length === 1 ? {} : undefined;
  return { ...defaults, placement, ...entry, weights: { ...fallback, ...entry.weights } };
}

/** A placement with the defaults filled in. */
export const placementOf = (placement) =>
  ({ rules: [], packing: "none", tiers: [], ladder: {}, ...placement });

/** A placement has no default gang, so that adding or removing one counts as a whole. */
const gangOf = (gang) => ({ soft: false, ...gang });

/** @type {(path: Path) => Path} The place that a path leads to or into. */
export const placeOf = (path) => path.slice(0, path[1] === "choices" && path.length > 2 ? 3 : 1);

const fieldOf = (path) => path.slice(placeOf(path).length).join(".");

/** Fields that are left out at these values. An older daemon refuses some of their keys. */
const UNSAID = new Map(Object.entries({
  order: [], choices: {}, start_at_register: false, small_job_containers: 0,
  "placement.rules": [], "placement.packing": "none", "placement.tiers": [], "placement.ladder": {},
  "placement.gang.soft": false,
}));

const isUnsaid = (path, value) => same(value, UNSAID.get(fieldOf(path))) ||
  (same(path.slice(1), ["placement"]) && same(value, {})) ||
  (fieldOf(path) === "placement.gang" && same(gangOf(value), gangOf({})));

function withDefaults(value, path, ids) {
  if (isPlace(path)) return settingsOf(value, path, ids);
  if (fieldOf(path) === "placement.gang") return gangOf(value);
  return fieldOf(path) === "placement" ? placementOf(value) : value;
}

const isPlace = (path) => path.length === 1 || (path.length === 3 && path[1] === "choices");

/** @returns {Change[]} Each field that differs in effect. A list is one field. */
function changesOf(before, after, ids, path = []) {
  if (same(path, [DEFAULT_QUEUE])) [before, after] = [before ?? {}, after ?? {}];
  if (same(before, after)) return [];
  if (!isObject(before) || !isObject(after)) return [{ path, from: before, to: after }];
  const [a, b] = [before, after].map((one) => withDefaults(one, path, ids));
  return Object.keys({ ...a, ...b })
    .flatMap((key) => changesOf(member(a, key), member(b, key), ids, [...path, key]));
}

const tiersOf = (policies) => policies.tiers ?? [];

/** @type {(before: Policies, after: Policies, ids: string[]) => Change[]} */
export function changesBetween(before, after, ids) {
  const [from, to] = [before, after].map(tiersOf);
  return [...(same(from, to) ? [] : [{ path: [], from, to }]),
    ...changesOf(before.queues, after.queues, ids)];
}

/** @type {(place: Path) => string} */
export const nameOf = ([queue, , choice]) => (choice ? `${queue}, choice ${choice}` : queue);

/** A weight as it was typed: a number, or else the text. "1,000" could be either of two numbers. */
export function weightOf(text) {
  const typed = text.trim();
  const isNumber = /^(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d\d?)?$/i.test(typed);
  return isNumber && !/^[1-9]\d{0,2},\d{3}$/.test(typed) ? Number(typed.replace(",", ".")) : text;
}

/** Why the weights of an entry's settings cannot be saved, if they cannot. */
export function weightsProblem({ weights }) {
  const [id, text] = Object.entries(weights).find(([, value]) => !Number.isFinite(value)) ?? [];
  if (id !== undefined) {
    return `The weight of ${id} is “${text}”, but must be a number such as 0, 0.5 or 1000.`;
  }
  return Object.values(weights).some((value) => value > 0) ? null : "One weight must be above 0.";
}

const orderProblem = ({ policy, order }) =>
  policy === "fill" && order.length === 0 && "The order needs a sub-cluster.";

const gangProblem = ({ placement }) => placement?.gang && placement.gang.size === undefined &&
  "The gang needs a size. To have no gang, clear its other fields too.";

/** The daemon judges the ranges. */
function integersProblem({ small_job_containers: small, placement }) {
  const fields = [["The size of a small job", small],
    ["The size of the gang", placement?.gang?.size],
    ...placementOf(placement).rules.flatMap((rule, index) => [
      [`The priority of rule ${index + 1}`, rule.priority],
      [`“At most” of rule ${index + 1}`, rule.at_most],
    ])];
  const [name, text] = fields.find(([, value]) => typeof value === "string") ?? [];
  return name && `${name} is “${text}”, but must be a whole number.`;
}

function tierProblem({ name, hosts, subclusters }, index) {
  if (!name) return `Tier ${index + 1} needs a name.`;
  return !hosts && !subclusters && `Tier ${index + 1} needs hosts or a sub-cluster.`;
}

/** It holds just what was typed, also where that cannot be saved. */
export class Draft {
  /**
   * @param {Policies} base
   * @param {string[]} ids The sub-clusters.
   * @param {Policies} edited
   */
  constructor(base, ids, edited = base) {
    this.base = base;
    this.ids = ids;
    this.queues = edited.queues;
    this.tiers = tiersOf(edited);
  }

  get changes() {
    return changesBetween(this.base, this, this.ids);
  }

  get changedQueues() {
    return [...new Set(this.changes.flatMap(({ path }) => path.slice(0, 1)))];
  }

  get hasChangedTiers() {
    return !same(tiersOf(this.base), this.tiers);
  }

  /** The entry that a queue follows: its own, its nearest parent's, or the default. */
  entryOf(queue) {
    const parts = queue.replace(/^root\./, "").split(".");
    const names = parts.map((_, cut) => parts.slice(0, parts.length - cut).join("."))
      .flatMap((name) => [`root.${name}`, name]);
    return [...names, "root"].find((name) => member(this.queues, name)) ?? DEFAULT_QUEUE;
  }

  /** @returns {Path[]} */
  placesOf(queue) {
    const choices = Object.keys(valueAt(this.queues, [queue, "choices"]) ?? {});
    return [[queue], ...choices.map((choice) => [queue, "choices", choice])];
  }

  get places() {
    return Object.keys({ [DEFAULT_QUEUE]: {}, ...this.queues }).flatMap((q) => this.placesOf(q));
  }

  /** Undefined for a place that has no entry. The default queue is always there. */
  settings(place) {
    const entry = valueAt(this.queues, place) ?? (same(place, [DEFAULT_QUEUE]) ? {} : undefined);
    return entry && settingsOf(entry, place, this.ids);
  }

  /** Why it cannot be saved, if it cannot. A place other than `shown` is named. */
  problem(shown) {
    for (const place of this.changedQueues.flatMap((queue) => this.placesOf(queue))) {
      const settings = this.settings(place);
      const problem = settings && (weightsProblem(settings) || orderProblem(settings) ||
        gangProblem(settings) || integersProblem(settings));
      if (problem) return same(place, shown) ? problem : `In ${nameOf(place)}: ${problem}`;
    }
    return this.tiers.map(tierProblem).find(Boolean) ?? null;
  }

  /** @param {Path} path */
  set(path, value) {
    const place = path.slice(0, -2);
    if (path.at(-2) === "weights" && isPlace(place)) {
      // The first weight that an entry names would make the others 0.
      this.set([...place, "weights"], this.settings(place).weights);
    }
    this.queues = replaced(this.queues, path, value);
    for (let part = path; part.length > 1; part = part.slice(0, -1)) {
      if (isUnsaid(part, valueAt(this.queues, part))) {
        this.queues = replaced(this.queues, part, undefined);
      }
    }
  }

  /**
   * Lays this edit over newer policies, field by field.
   * @param {Policies} present
   * @param {boolean} mineWins Where both have changed one thing, and differently.
   * @returns {{draft: Draft, conflicts: Change[]}} A conflict leads from their value to this one.
   */
  merge(present, mineWins) {
    const draft = new Draft(present, this.ids);
    const theirs = changesOf(this.base.queues, present.queues, this.ids);
    const conflicts = new Map();
    if (this.hasChangedTiers && !same(this.tiers, draft.tiers)) {
      const isContested = !same(tiersOf(this.base), draft.tiers);
      if (isContested) conflicts.set("tiers", { path: [], from: draft.tiers, to: this.tiers });
      if (!isContested || mineWins) draft.tiers = this.tiers;
    }
    for (const mine of changesOf(this.base.queues, this.queues, this.ids)) {
      const other = theirs.find(({ path }) =>
        path.every((key, index) => key === (mine.path[index] ?? key)));
      // An entry or a field that one side has added or removed counts as a whole.
      const isWider = other && other.path.length < mine.path.length;
      const { path } = isWider ? other : mine;
      const to = isWider ? valueAt(this.queues, path) : mine.to;
      const from = other?.path.length === path.length ? other.to : valueAt(present.queues, path);
      if (other && changesOf(from, to, this.ids, path).length === 0) continue;
      if (other) conflicts.set(JSON.stringify(path), { path, from, to });
      if (!other || mineWins) draft.set(path, to);
    }
    return { draft, conflicts: [...conflicts.values()] };
  }
}
