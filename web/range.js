// The time of each share within a range: exact waits where they were, and the threads' other time
// shared out among the samples there.
import { EXACT, STATES } from "dwell/model.js";

/** @typedef {import("dwell/model.js").Model} Model */
/** @typedef {{from: number, to: number}} Range */

/** Less of a state's time than this, with no sample, is what rounding left beside exact waits. */
const NEGLIGIBLE = 1e-3;

/**
 * @param {Range} range
 * @param {number} start
 * @param {number} length
 * @returns {number}
 */
function overlap({ from, to }, start, length) {
  return Math.max(Math.min(start + length, to) - Math.max(start, from), 0);
}

/**
 * @param {Model} model
 * @param {Range} range
 * @param {number} piece
 * @returns {number} how much of the piece lies in the range, from 0 to 1
 */
export function partInRange({ pieces }, range, piece) {
  const start = pieces.start[piece];
  const length = pieces.length[piece];
  if (!length) return Number(start >= range.from && start <= range.to);
  return overlap(range, start, length) / length;
}

/**
 * @param {Model} model
 * @param {Range} range
 * @returns {Float64Array} the time outside exact waits, by thread and then state
 */
function looseTime({ loose, pieces, shares, threads }, range) {
  const sums = new Float64Array(threads.length * STATES.length);
  /** @type {(span: number, part: number) => void} */
  const add = (span, part) => STATES.forEach((name, state) => {
    sums[loose.thread[span] * STATES.length + state] += part * loose[name][span];
  });
  /** @type {(Range & {span: number, roomNs: number})[][]} by thread: what the range's ends cut */
  const cuts = threads.map(() => []);
  loose.start.forEach((start, span) => {
    const roomNs = overlap(range, start, loose.length[span]);
    const from = Math.max(start, range.from);
    if (roomNs === loose.length[span]) add(span, 1);
    else if (roomNs) cuts[loose.thread[span]].push({ span, roomNs, from, to: from + roomNs });
  });
  for (let piece = 0; piece < pieces.share.length; piece++) {
    if ((pieces.flags[piece] & 3) !== EXACT) continue;
    for (const cut of cuts[shares.thread[pieces.share[piece]]]) {
      cut.roomNs -= overlap(cut, pieces.start[piece], pieces.length[piece]);
    }
  }
  for (const { span, roomNs } of cuts.flat()) {
    const wholeNs = STATES.reduce((sum, name) => sum + loose[name][span], 0);
    if (roomNs > 0 && wholeNs > 0) add(span, roomNs / wholeNs);
  }
  return sums;
}

/**
 * @param {Model} model
 * @param {Range} range
 * @returns {Record<"ns" | "estimatedNs" | "scales", Float64Array>} by share. `scales` is what its
 *   pieces other than exact waits were multiplied by.
 */
export function sumRange(model, range) {
  const { pieces, shares, firstSpare } = model;
  const [exactNs, estimatedNs] = [0, 1].map(() => new Float64Array(shares.ns.length));
  for (let piece = 0; piece < pieces.share.length; piece++) {
    const sums = (pieces.flags[piece] & 3) === EXACT ? exactNs : estimatedNs;
    sums[pieces.share[piece]] +=
      partInRange(model, range, piece) * (pieces.length[piece] + pieces.extra[piece]);
  }
  const scales = new Float64Array(shares.ns.length).fill(1);
  if (model.hasAllTime) {
    const wanted = looseTime(model, range);
    /** @param {number} share */
    const slot = (share) => shares.thread[share] * STATES.length + shares.state[share];
    const [exact, sampled] = [exactNs, estimatedNs].map((column) => {
      const sums = new Float64Array(wanted.length);
      column.forEach((ns, share) => (sums[slot(share)] += ns));
      return sums;
    });
    estimatedNs.forEach((ns, share) => {
      if (ns > 0) estimatedNs[share] *= scales[share] = wanted[slot(share)] / sampled[slot(share)];
    });
    wanted.forEach((ns, at) => {
      if (!(sampled[at] > 0) && ns > NEGLIGIBLE * exact[at]) estimatedNs[firstSpare + at] = ns;
    });
  }
  return { ns: exactNs.map((ns, share) => ns + estimatedNs[share]), estimatedNs, scales };
}
