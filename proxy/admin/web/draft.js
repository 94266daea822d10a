// An edit of the policies, beside the version that it began from. Keys that the page does not know
// pass through untouched.

const DEFAULT_QUEUE = "*";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** The key's spelling in `object`, since the policy file allows any letter case. */
const spelling = (object, key) =>
  Object.keys(object).find((name) => name.toLowerCase() === key.toLowerCase()) ?? key;

function read(object, key) {
  const name = spelling(object, key);
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

const written = (object, key, value) => ({ ...object, [spelling(object, key)]: value });

const choicesOf = (entry) => read(entry, "choices") ?? {};

/** A `place` is {queue, choice}, where `choice` is null for the queue's own policy. */
function entryAt(queues, { queue, choice }) {
  const entry = queues.get(queue) ?? {};
  return choice === null ? entry : choicesOf(entry)[choice] ?? {};
}

/** An entry's settings, with the defaults filled in. */
export function settingsOf(entry, ids) {
  const weights = read(entry, "weights");
  return {
    policy: (read(entry, "policy") ?? "locality-multicast").toLowerCase(),
    order: read(entry, "order") ?? [],
    alpha: read(entry, "alpha") ?? 0,
    weights: ids.map((id) => (weights ? read(weights, id) ?? 0 : 1)),
  };
}

/** The queues whose entries differ between two maps. */
export const changedQueues = (before, after) =>
  [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => !same(before.get(name), after.get(name)));

export const queueMap = ({ queues }) => new Map(Object.entries(queues));

export class Draft {
  constructor(policies) {
    this.version = policies.version;
    this.saved = queueMap(policies);
    this.queues = queueMap(policies);
  }

  get changed() {
    return changedQueues(this.saved, this.queues);
  }

  get places() {
    return [...new Set([DEFAULT_QUEUE, ...this.queues.keys()])].flatMap((queue) =>
      [null, ...Object.keys(choicesOf(this.queues.get(queue) ?? {}))]
        .map((choice) => ({ queue, choice })));
  }

  entry(place) {
    return entryAt(this.queues, place);
  }

  /** Null for a queue that the edit adds. */
  savedEntry(place) {
    const added = place.queue !== DEFAULT_QUEUE && !this.saved.has(place.queue);
    return added ? null : entryAt(this.saved, place);
  }

  set(place, key, value) {
    let entry = written(this.entry(place), key, value);
    if (place.choice !== null) {
      const own = this.queues.get(place.queue);
      entry = written(own, "choices", { ...choicesOf(own), [place.choice]: entry });
    }
    this.queues.set(place.queue, entry);
  }

  /** Weights of sub-clusters other than `ids` stay as they are. */
  setWeights(place, ids, values) {
    const old = read(this.entry(place), "weights") ?? {};
    this.set(place, "weights", ids.reduce((all, id, i) => written(all, id, values[i]), old));
  }

  /** A draft of newer policies, in which the queues that this one changed are as here. */
  rebased(policies) {
    const draft = new Draft(policies);
    for (const name of this.changed) {
      if (this.queues.has(name)) draft.queues.set(name, this.queues.get(name));
      else draft.queues.delete(name);
    }
    return draft;
  }
}
