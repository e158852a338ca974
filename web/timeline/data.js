// What src/render/page/view_timeline.c adds to the model, and how to find things in it.
import { BLOCKED, DRAWN, RUNNING, STATES } from "dwell/model.js";
import { slicesOf } from "dwell/range.js";

/** The state of a slice that has only totals and samples, beside those of STATES. */
export const UNKNOWN = 3;
/** A slice's flags, above the two bits of its state. LEFT_OUT is by the command's filters. */
export const [TRACED, PREEMPTION, LEFT_OUT] = [4, 8, 16];

/**
 * @typedef {object} TimelineParts
 * @property {Record<"firstSlice" | "firstShare", Float64Array>} lanes by thread; `firstSlice` has
 *   one more entry
 * @property {Record<"start" | "flags" | "cpu" | "share" | "waker", Float64Array>} slices Each lasts
 *   until the next, and a lane's last only marks its end. `share` counts from the lane's first;
 *   it is -1 for a slice without a sample, as `waker` is for one without a waker.
 * @property {Record<"slice" | "counter" | "value" | "marks", Float64Array>} turnCounts by slice
 * @property {Path} path the critical path of the whole time
 * @property {{subject: string, untracedNs: number} | null} pathFacts
 * @property {{name: string, reason: string}[]} counters `reason` says why one has no counts
 * @property {Record<"thread" | "counter" | "step" | "value" | "marks", Float64Array>} counts
 * @property {number} countStepNs
 */

/** @typedef {import("dwell/model.js").Model & TimelineParts} Model */
/** @typedef {{from: number, to: number}} Range */
/** @typedef {Record<"start" | "thread", Float64Array>} Path `start` has one more entry, the end. */

/**
 * @param {ArrayLike<number>} values in rising order from `low` up to `high`
 * @param {number} value
 * @returns {number} the first index whose value is greater, or `high`
 */
export function firstAfter(values, value, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @typedef {Record<"slice" | "activity" | "from" | "to", number[]>} PathParts */

export class Lanes {
  /** @type {PathParts | undefined} */
  #pathParts;

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** The states and then the kinds of wait. The index after the last is for what is unknown. */
    this.activities = [...STATES, ...model.kinds.slice(1)];
    this.unknown = this.activities.length;
    /** The activity of each slice, or `unknown + 1` for one that is left out. */
    this.activity = new Uint8Array(model.slices.start.length);
    /** @type {number[][]} the running slices of each CPU that has any */
    this.onCpu = [];
    /** @type {number[]} the slices whose state is unknown */
    this.untraced = [];
    /** Where each thread's samples begin and end. */
    this.samples = model.threads.map(() => ({ first: 0, end: 0 }));
    /** The path that is shown, and each thread's time on it. */
    this.path = model.path;
    this.pathNs = new Float64Array(model.threads.length);

    model.threads.forEach((_, thread) => this.#indexSlices(thread));
    for (let sample = 0; sample < model.samples.share.length; sample++) {
      const own = this.samples[model.shares.thread[model.samples.share[sample]]];
      if (!own.end) own.first = sample;
      own.end = sample + 1;
    }
    this.follow(model.path);
  }

  /** @param {Path} path */
  follow(path) {
    [this.path, this.#pathParts] = [path, undefined];
    this.pathNs.fill(0);
    path.thread.forEach((thread, step) => {
      if (thread >= 0) this.pathNs[thread] += path.start[step + 1] - path.start[step];
    });
  }

  /** @param {number} thread */
  #indexSlices(thread) {
    const { flags, cpu } = this.model.slices;
    const { first, end } = this.slicesOf(thread);
    for (let slice = first; slice <= end; slice++) {
      const state = flags[slice] & 3;
      const share = this.shareOf(thread, slice);
      if (flags[slice] & LEFT_OUT) {
        this.activity[slice] = this.unknown + 1;
      } else if (state === UNKNOWN) {
        this.activity[slice] = this.unknown;
        this.untraced.push(slice);
      } else {
        this.activity[slice] = share < 0 ? state : this.activityOfShare(share);
        if (state === RUNNING) (this.onCpu[cpu[slice]] ??= []).push(slice);
      }
    }
  }

  /** @returns {PathParts} the steps of the critical path, cut where their slices change */
  pathParts() {
    if (this.#pathParts) return this.#pathParts;
    const { path, model: { slices: { start }, lanes } } = this;
    /** @type {PathParts} */
    const parts = this.#pathParts = { slice: [], activity: [], from: [], to: [] };
    const cursors = Int32Array.from(lanes.firstSlice);
    path.thread.forEach((thread, step) => {
      if (thread < 0) return;
      const end = lanes.firstSlice[thread + 1] - 1;
      for (let at = cursors[thread]; at < end && start[at] < path.start[step + 1]; at++) {
        cursors[thread] = at;
        if (start[at + 1] <= path.start[step]) continue;
        parts.slice.push(at);
        parts.activity.push(this.activity[at]);
        parts.from.push(Math.max(start[at], path.start[step]));
        parts.to.push(Math.min(start[at + 1], path.start[step + 1]));
      }
    });
    return parts;
  }

  /** @param {number} share */
  activityOfShare(share) {
    return this.model.shares.state[share] + this.model.shares.kind[share];
  }

  /** @param {number} thread */
  slicesOf(thread) {
    const { firstSlice } = this.model.lanes;
    return { first: firstSlice[thread] | 0, end: (firstSlice[thread + 1] - 1) | 0 };
  }

  /**
   * @param {number} thread
   * @param {Range} range
   * @returns {{first: number, end: number}} the slices that reach into it
   */
  slicesIn(thread, { from, to }) {
    const { first, end } = this.slicesOf(thread);
    const { start } = this.model.slices;
    return {
      first: Math.max(firstAfter(start, from, first, end + 1) - 1, first),
      end: firstAfter(start, to, first, end),
    };
  }

  /**
   * @param {number} thread
   * @param {number} ns
   * @returns {number} -1 outside its life
   */
  sliceAt(thread, ns) {
    const { first, end } = this.slicesIn(thread, { from: ns, to: ns });
    return first < end ? first : -1;
  }

  /** @param {number} slice */
  threadOf(slice) {
    return firstAfter(this.model.lanes.firstSlice, slice) - 1;
  }

  /** @param {number} slice */
  rangeOf(slice) {
    return { from: this.model.slices.start[slice], to: this.model.slices.start[slice + 1] };
  }

  /** @param {number} slice */
  stateOf(slice) {
    return this.model.slices.flags[slice] & 3;
  }

  /**
   * @param {number} thread
   * @param {number} slice
   * @returns {number} -1 if it has no sample
   */
  shareOf(thread, slice) {
    const share = this.model.slices.share[slice];
    return share < 0 ? -1 : this.model.lanes.firstShare[thread] + share;
  }

  /**
   * @param {number} slice
   * @returns {number} the slice in which its waker ended it, or -1
   */
  wakingSlice(slice) {
    const waker = this.model.slices.waker[slice];
    const thread = waker < 0 ? -1 : this.model.wakers.thread[waker];
    if (thread < 0) return -1;
    // The waker may have left its CPU, or exited, by the time that the wake-up takes effect.
    const { first, end } = this.slicesIn(thread, { from: 0, to: this.rangeOf(slice).to - 1 });
    for (let at = end - 1; at >= first; at--) {
      if ([RUNNING, UNKNOWN].includes(this.stateOf(at))) return at;
    }
    return -1;
  }

  /**
   * @param {number} slice
   * @returns {number} its thread's last blocked slice before it, or -1
   */
  waitBefore(slice) {
    const { first } = this.slicesOf(this.threadOf(slice));
    for (let at = slice - 1; at >= first; at--) if (this.stateOf(at) === BLOCKED) return at;
    return -1;
  }

  /**
   * Visits the slices that a thread's drawn samples stand for in a range.
   * @param {number} thread
   * @param {Range} range
   * @param {(share: number, from: number, to: number) => void} visit
   */
  eachSample(thread, range, visit) {
    const { share, flags } = this.model.samples;
    const { sample, start, length } = slicesOf(this.model);
    const { first, end } = this.samples[thread];
    for (let at = firstAfter(sample, first - 1, 0, sample.length); sample[at] < end; at++) {
      const to = start[at] + length[at];
      if ((flags[sample[at]] & 3) === DRAWN && to > range.from && start[at] < range.to) {
        visit(share[sample[at]], start[at], to);
      }
    }
  }
}
