// The policies as data: how two sets of them differ, and an edit beside the version that it began
// from. Nothing here is changed in place, and keys that the page does not know pass through.

/**
 * @typedef {{version?: number, queues: Record<string, any>, tiers?: any[]}} Policies
 * @typedef {string[]} Path The keys that lead to a value from `queues`. That of a queue's entry or
 *     of one of its choices is a place.
 * @typedef {{path: Path, from: any, to: any}} Change
 */

export const DEFAULT_QUEUE = "*";

const isObject = (value) => value instanceof Object && !Array.isArray(value);

const member = (object, key) => (Object.hasOwn(object ?? {}, key) ? object[key] : undefined);

/** @type {(object: any, path: Path) => any} */
export const valueAt = (object, path) => path.reduce(member, object);

/** A copy with another value at `path`, or without one for undefined. */
function replaced(object, path, value) {
  const [key, ...rest] = path;
  const inner = rest.length > 0 ? replaced(member(object, key), rest, value) : value;
  return Object.fromEntries(
    Object.entries({ ...object, [key]: inner }).filter(([, kept]) => kept !== undefined));
}

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** An entry with the defaults filled in, and a weight for each of `ids`. */
export function settingsOf(entry, ids) {
  const fallback = Object.fromEntries(ids.map((id) => [id, entry.weights ? 0 : 1]));
  const defaults = { policy: "locality-multicast", alpha: 0, start_at_register: false,
    small_job_containers: 0 };
  return { ...defaults, order: [], choices: {}, placement: {}, ...entry,
    weights: { ...fallback, ...entry.weights } };
}

const isPlace = (path) => path.length === 1 || (path.length === 3 && path[1] === "choices");

/** @returns {Change[]} Each field that differs in effect. A list is one field. */
export function changesOf(before, after, ids, path = []) {
  if (same(path, [DEFAULT_QUEUE])) [before, after] = [before ?? {}, after ?? {}];
  if (same(before, after)) return [];
  if (!isObject(before) || !isObject(after)) return [{ path, from: before, to: after }];
  const [a, b] = [before, after].map((one) => (isPlace(path) ? settingsOf(one, ids) : one));
  return Object.keys({ ...a, ...b })
    .flatMap((key) => changesOf(member(a, key), member(b, key), ids, [...path, key]));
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

/** It holds just what was typed, also where that cannot be saved. */
export class Draft {
  /**
   * @param {Policies} base
   * @param {string[]} ids The sub-clusters.
   */
  constructor(base, ids, queues = base.queues) {
    this.base = base;
    this.ids = ids;
    this.queues = queues;
  }

  get changes() {
    return changesOf(this.base.queues, this.queues, this.ids);
  }

  get changedQueues() {
    return [...new Set(this.changes.map(({ path }) => path[0]))];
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
    return entry && settingsOf(entry, this.ids);
  }

  /** Why it cannot be saved, if it cannot. A place other than `shown` is named. */
  problem(shown) {
    for (const place of this.changedQueues.flatMap((queue) => this.placesOf(queue))) {
      const settings = this.settings(place);
      const problem = settings && (weightsProblem(settings) || orderProblem(settings));
      if (problem) return same(place, shown) ? problem : `In ${nameOf(place)}: ${problem}`;
    }
    return null;
  }

  /** @param {Path} path */
  set(path, value) {
    const place = path.slice(0, -2);
    if (path.at(-2) === "weights" && isPlace(place)) {
      // The first weight that an entry names would make the others 0.
      this.set([...place, "weights"], this.settings(place).weights);
    }
    this.queues = replaced(this.queues, path, value);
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
    for (const mine of this.changes) {
      const other = theirs.find(({ path }) =>
        path.every((key, index) => key === (mine.path[index] ?? key)));
      // An entry or a field that one side has added or removed counts as a whole.
      const isWider = other && other.path.length < mine.path.length;
      const { path } = isWider ? other : mine;
      const to = isWider ? valueAt(this.queues, path) : mine.to;
      const from = other?.path.length === path.length ? other.to : valueAt(present.queues, path);
      if (other && changesOf(from, to, this.ids, path).length === 0) continue;
      if (other) conflicts.set(JSON.stringify(path), { path, from, to });
      if (!other || mineWins) draft.set(path, same(to, []) ? undefined : to);
    }
    return { draft, conflicts: [...conflicts.values()] };
  }
}
