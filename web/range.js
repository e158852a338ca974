// The slices, as src/query made them, and their sums within a range. Nothing is scaled here.
import { EXACT } from "dwell/model.js";

/** @typedef {import("dwell/model.js").Model} Model */
/** @typedef {{from: number, to: number}} Range */
/**
 * Where the time of each sample lies. A slice has `ns` of it, evenly over its length.
 * @typedef {Record<"sample" | "start" | "length" | "ns", Float64Array>} Slices
 */

/** @type {WeakMap<Model, Slices>} */
const unpacked = new WeakMap();

/**
 * @param {Model} model
 * @returns {Slices}
 */
export function slicesOf(model) {
  const known = unpacked.get(model);
  if (known) return known;
  const { samples, packedSlices: { sample, skip, longer, extra } } = model;
  const [start, length, ns] = [0, 1, 2].map(() => new Float64Array(sample.length));
  for (let at = 0, end = 0; at < sample.length; at++) {
    const isExact = (samples.flags[sample[at]] & 3) === EXACT;
    start[at] = end + skip[at];
    length[at] = longer[at] + (isExact ? samples.length[sample[at]] : 0);
    ns[at] = length[at] + extra[at];
    end = start[at] + length[at];
  }
  const slices = { sample, start, length, ns };
  unpacked.set(model, slices);
  return slices;
}

/**
 * @param {Range} range
 * @param {number} start
 * @param {number} length
 * @returns {number} how much of that stretch lies in the range, from 0 to 1
 */
export function partInRange({ from, to }, start, length) {
  if (!length) return Number(start >= from && start < to);
  return Math.max(Math.min(start + length, to) - Math.max(start, from), 0) / length;
}

/**
 * @param {Model} model
 * @param {Range} range
 * @returns {Float64Array} the time of each sample
 */
export function sumSamples(model, range) {
  const { sample, start, length, ns } = slicesOf(model);
  const sums = new Float64Array(model.samples.share.length);
  for (let at = 0; at < sample.length; at++) {
    sums[sample[at]] += ns[at] * partInRange(range, start[at], length[at]);
  }
  return sums;
}

/**
 * @param {Model} model
 * @param {Range} range
 * @returns {Record<"ns" | "estimatedNs", Float64Array>} by share
 */
export function sumRange(model, range) {
  const { share, flags } = model.samples;
  const [ns, estimatedNs] = [0, 1].map(() => new Float64Array(model.shares.ns.length));
  sumSamples(model, range).forEach((own, sample) => {
    ns[share[sample]] += own;
    if ((flags[sample] & 3) !== EXACT) estimatedNs[share[sample]] += own;
  });
  return { ns, estimatedNs };
}
