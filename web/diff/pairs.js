// One tree of both sides' stacks, as src/render/page/diff_stacks.c has matched them by name.
import { STATES } from "dwell/model.js";
import { findFrame, sumFrames } from "dwell/stacks/frames.js";

/** @typedef {import("dwell/stacks/frames.js").Frame} Frame */

/**
 * A model of calls and shares only, with the time of the mean run. A share's `finding` is the place
 * in the diff's `changes`, from 1, of the change that it is part of, if that stands out; or else 0.
 * `blamed` is then the function in its stack, as an index of `texts`: one without a symbol has
 * another name in the change. `findingsOf` gives the indexes of `changes` for such an index.
 * @typedef {import("dwell/model.js").Model & {findingsOf: Map<number, Set<number>>,
 *   shares: Record<"side" | "finding" | "blamed", Float64Array>}} Stacks
 */

/** A frame as each side has it, if at all. */
export class Pair {
  /** @type {Pair[] | undefined} */
  #children;
  #weights;

  /**
   * @param {Pair | undefined} parent
   * @param {(Frame | undefined)[]} sides
   * @param {number[]} weights of each side's time in the width
   */
  constructor(parent, sides, weights) {
    const frame = /** @type {Frame} */ (sides[0] ?? sides[1]);
    this.parent = parent;
    this.sides = sides;
    this.#weights = weights;
    this.frame = frame;
    this.key = frame.key;
    this.name = frame.name;
    this.depth = frame.depth;
    this.beforeNs = sides[0]?.ns ?? 0;
    this.afterNs = sides[1]?.ns ?? 0;
    this.ns = weights[0] * this.beforeNs + weights[1] * this.afterNs;
  }

  /** @returns {Pair[]} those that have a width, the widest first */
  get children() {
    if (this.#children) return this.#children;
    /** @type {Map<number, (Frame | undefined)[]>} */
    const byKey = new Map();
    this.sides.forEach((side, at) => side?.children.forEach((child) =>
      byKey.set(child.key, (byKey.get(child.key) ?? [undefined, undefined]).with(at, child))));
    return (this.#children = [...byKey.values()].map((each) => new Pair(this, each, this.#weights))
      .filter(({ ns }) => ns > 0).sort((a, b) => b.ns - a.ns));
  }

  /** @returns {Map<number, number>} by index of `changes`, how much of that change lies here */
  get findings() {
    const parts = new Map();
    this.sides.forEach((side, at) => side?.mix.forEach((ns, activity) => {
      const index = activity - STATES.length;
      if (index >= 0) parts.set(index, (parts.get(index) ?? 0) + (at ? ns : -ns));
    }));
    return parts;
  }
}

/**
 * @param {Stacks} stacks
 * @param {import("dwell/selection.js").Selection} selection
 * @param {import("dwell/stacks/frames.js").Shape} shape
 * @param {number[]} weights see Pair
 * @returns {{root: Pair, levels: number}}
 */
export function sumPairs(stacks, selection, shape, weights) {
  // A frame keeps its time apart by kind, so with findings for kinds it does so by finding.
  const model = { ...stacks, shares: { ...stacks.shares, kind: stacks.shares.finding } };
  const trees = [0, 1].map((side) => sumFrames(model, { ...selection,
    ns: selection.ns.map((ns, share) => (stacks.shares.side[share] === side ? ns : 0)) }, shape));
  return { root: new Pair(undefined, trees.map(({ root }) => root), weights),
    levels: Math.max(...trees.map(({ levels }) => levels)) };
}

/**
 * @param {Stacks} data as it is in the bundle
 * @returns {Stacks} with what selector() needs: one thread, and no range of time to cut
 */
export function completeStacks(data) {
  const zeros = new Float64Array(data.shares.ns.length);
  const thread = { name: "", tid: 0, process: 0, start: 0, end: 0, stateNs: [], switches: 0,
    isIdle: false };
  const findingsOf = new Map();
  data.shares.blamed.forEach((name, share) => {
    if (!name) return;
    findingsOf.set(name, (findingsOf.get(name) ?? new Set()).add(data.shares.finding[share] - 1));
  });
  return { ...data, findingsOf, durationNs: 0, threads: [thread],
    shares: { ...data.shares, thread: zeros, estimatedNs: zeros } };
}

/** Pairs have the keys and children that findFrame() goes by. */
export const findPair = /** @type {(root: Pair, path: string) => Pair} */ (
  /** @type {unknown} */ (findFrame));
