// The selection's waits, added up by what they were for.
import { activityOf, BLOCKED, DRAWN, EXACT, PARTIAL, SPREAD } from "dwell/model.js";
import { sumSamples } from "dwell/range.js";

/** @typedef {import("dwell/model.js").Model} Model */
/** @typedef {import("dwell/selection.js").Selection} Selection */

/**
 * @typedef {object} Sum
 * @property {number} ns
 * @property {number} estimatedNs
 * @property {number} busyNs the part that is not in idle waits
 */

/**
 * What one sample adds to a row. A sampled short wait stands for `count` of its length.
 * @typedef {{sample: number, ns: number, count: number, lengthNs: number}} Wait
 */

/**
 * @typedef {object} Facts
 * @property {string} id
 * @property {string} object "" if none is known
 * @property {string} kind
 * @property {string} operation
 * @property {number[]} shares
 * @property {Wait[]} waits
 * @property {number} count
 * @property {number} estimatedCount
 * @property {number} unplacedCount of waits that have no time or length of their own
 * @property {Lengths} [lengths] see lengthsOf()
 * @typedef {Sum & Facts} Row
 */

/** @typedef {{ns: number, isEstimated: boolean, isLowerBound: boolean}} Length */
/** @typedef {Partial<Record<"median" | "p99" | "longest", Length>>} Lengths */

/** With more of its waits unplaced, a longer one may be among them. */
const MOST_UNPLACED = 0.1;
const PLACE_BITS = 5;

/**
 * @param {Model} model
 * @returns {Float64Array} how many waits a nanosecond of each sample stands for, unless it is exact
 */
export function countWaits(model) {
  const { share, length, cutOff, flags } = model.samples;
  const ns = sumSamples(model, { from: -Infinity, to: Infinity });
  const rest = model.shares.waits.slice();
  const spreadNs = new Float64Array(rest.length);
  const rates = flags.map((flag, sample) => {
    const lengthNs = length[sample] + cutOff[sample];
    const rate = (flag & 3) === DRAWN && lengthNs > 0 ? 1 / lengthNs : 0;
    rest[share[sample]] -= (flag & 3) === EXACT ? 1 : rate * ns[sample];
    if ((flag & 3) === SPREAD) spreadNs[share[sample]] += ns[sample];
    return rate;
  });
  return rates.map((rate, sample) => ((flags[sample] & 3) === SPREAD && ns[sample] > 0
    ? Math.max(rest[share[sample]], 0) / spreadNs[share[sample]] : rate));
}

/**
 * @param {Sum} a
 * @param {Sum} b
 * @returns {number} for sorting: what held up work for longest comes first
 */
export function byBusyTime(a, b) {
  return b.busyNs - a.busyNs || b.ns - a.ns;
}

/**
 * @param {Model} model
 * @param {Sum} sum
 * @param {number} share
 * @param {number} ns
 * @param {number} estimatedNs
 */
function addTime(model, sum, share, ns, estimatedNs) {
  sum.ns += ns;
  sum.estimatedNs += estimatedNs;
  if (!model.shares.isIdle[share]) sum.busyNs += ns;
}

/**
 * @param {Model} model
 * @param {Selection} selection
 * @param {Float64Array} counts see countWaits()
 * @param {Row[]} rowOfShare
 */
function addWaits(model, selection, counts, rowOfShare) {
  const { share, length, cutOff, flags } = model.samples;
  sumSamples(model, selection).forEach((ns, sample) => {
    const row = rowOfShare[share[sample]];
    if (!row || !(ns > 0)) return;
    const type = flags[sample] & 3;
    const count = type === EXACT ? 1 : ns * counts[sample];
    if (selection.hasRange) row.count += count;
    if (type !== EXACT) row.estimatedCount += count;
    if (type === SPREAD) row.unplacedCount += count;
    else row.waits.push({ sample, count, ns, lengthNs: length[sample] + cutOff[sample] });
  });
}

/**
 * @param {number} lengthNs
 * @returns {number} its bin, as length_place() in src/query/wait_log.c has it
 */
function placeOf(lengthNs) {
  const shift = Math.max(Math.floor(Math.log2(Math.max(lengthNs, 1))) - PLACE_BITS, 0);
  return shift * 2 ** PLACE_BITS + Math.floor(lengthNs / 2 ** shift);
}

/**
 * @param {Model} model
 * @param {Selection} selection
 * @param {Float64Array} counts see countWaits()
 * @returns {Row[]} one for each kind, object and operation, by byBusyTime()
 */
export function sumObjects(model, selection, counts) {
  const { state, kind, object, operation, waits } = model.shares;
  /** @type {Map<string, Row>} */
  const rows = new Map();
  /** @type {Row[]} */
  const rowOfShare = new Array(state.length);
  selection.ns.forEach((ns, share) => {
    if (!(ns > 0) || state[share] !== BLOCKED) return;
    const id = `${kind[share]}.${object[share]}.${operation[share]}`;
    const row = rows.get(id) ?? {
      id, object: model.texts[object[share]], kind: activityOf(model, share),
      operation: model.texts[operation[share]], ns: 0, estimatedNs: 0, busyNs: 0, shares: [],
      waits: [], count: 0, estimatedCount: 0, unplacedCount: 0,
    };
    rows.set(id, (rowOfShare[share] = row));
    row.shares.push(share);
    if (!selection.hasRange) row.count += waits[share];
    addTime(model, row, share, ns, selection.estimatedNs[share]);
  });
  addWaits(model, selection, counts, rowOfShare);
  return [...rows.values()].sort(byBusyTime);
}

/**
 * It also leaves the row's waits in the order of their lengths.
 * @param {Model} model
 * @param {Row} row
 * @returns {Lengths} without those that are not known
 */
export function lengthsOf(model, row) {
  if (row.lengths) return row.lengths;
  const waits = row.waits.sort((a, b) => a.lengthNs - b.lengthNs);
  const last = waits.at(-1);
  if (!last || !model.lengthsAreMeasured) return (row.lengths = {});
  /** @type {(some: Wait[], of?: (wait: Wait) => number) => number} */
  const sum = (some, of = () => 1) => some.reduce((all, wait) => all + wait.count * of(wait), 0);
  /** @param {Wait} wait */
  const partial = ({ sample }) => Number(Boolean(model.samples.flags[sample] & PARTIAL));
  /** @param {number} part */
  const percentile = (part) => {
    let wanting = part * sum(waits);
    const place = placeOf((waits.find(({ count }) => (wanting -= count) <= 0) ?? last).lengthNs);
    const bin = waits.filter(({ lengthNs }) => placeOf(lengthNs) === place);
    return { ns: sum(bin, ({ lengthNs }) => lengthNs) / sum(bin) || 0,
      isEstimated: row.estimatedCount > row.count / 100,
      isLowerBound: sum(bin, partial) >= sum(bin) / 2 };
  };
  const longest = { ns: last.lengthNs,
    isEstimated: (model.samples.flags[last.sample] & 3) !== EXACT,
    isLowerBound: partial(last) > 0 || row.unplacedCount > MOST_UNPLACED * row.count };
  return (row.lengths = { median: percentile(0.5), p99: percentile(0.99), longest });
}

/**
 * @typedef {Sum & {first: number, threads: Set<number>}} Group `first` is one of its members
 */

/**
 * @param {Map<string | number, Group>} groups
 * @param {string | number} key
 * @param {number} member
 * @returns {Group}
 */
function groupOf(groups, key, member) {
  const group = groups.get(key) ??
    { ns: 0, estimatedNs: 0, busyNs: 0, first: member, threads: new Set() };
  groups.set(key, group);
  return group;
}

/**
 * @param {Model} model
 * @param {Selection} selection
 * @param {Row} row
 * @param {(share: number) => string | number} keyOf
 * @returns {Group[]} of its shares
 */
export function sumWaiters(model, selection, row, keyOf) {
  const groups = new Map();
  for (const share of row.shares) {
    const group = groupOf(groups, keyOf(share), share);
    group.threads.add(model.shares.thread[share]);
    addTime(model, group, share, selection.ns[share], selection.estimatedNs[share]);
  }
  return [...groups.values()].sort(byBusyTime);
}

/**
 * @param {Model} model
 * @param {Row} row
 * @returns {Group[]} of its known wakers, by name and stack
 */
export function sumWakers(model, row) {
  const { samples, wakers } = model;
  const groups = new Map();
  for (const { sample, ns } of row.waits) {
    const waker = samples.waker[sample];
    if (waker < 0 || !wakers.type[waker]) continue;
    const key = `${wakers.type[waker]}.${wakers.name[waker]}.${wakers.call[waker]}`;
    const group = groupOf(groups, key, waker);
    if (wakers.thread[waker] >= 0) group.threads.add(wakers.thread[waker]);
    const isExact = (samples.flags[sample] & 3) === EXACT;
    addTime(model, group, samples.share[sample], ns, isExact ? 0 : ns);
  }
  return [...groups.values()].sort(byBusyTime);
}
