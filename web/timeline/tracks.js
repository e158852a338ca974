// Fills a mix with what one row holds, and finds what is wide enough for a caption.
import { RUNNING } from "dwell/model.js";
import { firstAfter } from "dwell/timeline/data.js";
import { Mix } from "dwell/timeline/mix.js";

/** @typedef {import("dwell/timeline/timeline.js").Scene} Scene */
/** @typedef {{slice: number, from: number, to: number}} Caption */

const CAPTIONED_PIXELS = 12;

/** @type {WeakMap<object, {values: Float64Array, marks: Uint8Array}[]>} */
const seriesBySelection = new WeakMap();

/**
 * @param {Scene} scene
 * @param {number} counter
 * @returns {{values: Float64Array, marks: Uint8Array}} what the selected threads gained each step
 */
export function counterSeries({ model, selection }, counter) {
  let series = seriesBySelection.get(selection);
  if (!series) {
    const { counts } = model;
    const steps = Math.ceil(model.durationNs / model.countStepNs);
    series = model.counters.map(
      () => ({ values: new Float64Array(steps), marks: new Uint8Array(steps) }));
    for (let at = 0; at < counts.step.length; at++) {
      if (!selection.threads[counts.thread[at]]) continue;
      series[counts.counter[at]].values[counts.step[at]] += counts.value[at];
      series[counts.counter[at]].marks[counts.step[at]] |= counts.marks[at];
    }
    seriesBySelection.set(selection, series);
  }
  return series[counter];
}

/**
 * @param {Scene} scene
 * @param {number[]} threads
 * @param {number} width
 * @returns {Map<number, Float64Array>} by thread, how much of each column is on the critical path
 */
export function pathCover({ model, lanes: { path }, view }, threads, width) {
  const mixes = threads.map(() => new Mix(view, width, 1));
  const places = new Int32Array(model.threads.length + 1); // both sides count from 1
  threads.forEach((thread, at) => (places[thread + 1] = at + 1));
  const end = Math.min(firstAfter(path.start, view.to), path.thread.length);
  for (let step = Math.max(firstAfter(path.start, view.from) - 1, 0); step < end; step++) {
    const place = places[path.thread[step] + 1];
    if (place) mixes[place - 1].add(0, path.start[step], path.start[step + 1]);
  }
  return new Map(threads.map((thread, at) => [thread, mixes[at].sum()]));
}

export class Tracks {
  /** @type {Caption[]} */
  captions = [];
  /** @type {{first: number, end: number}[] | undefined} the slices of each chosen thread */
  #inView;

  /**
   * @param {Scene} scene
   * @param {number} width
   */
  constructor(scene, width) {
    this.scene = scene;
    this.mix = new Mix(scene.view, width, scene.lanes.unknown + 2);
    this.samples = new Mix(scene.view, width, this.mix.layers);
    this.captionedNs = (CAPTIONED_PIXELS * devicePixelRatio) / this.mix.scale;
  }

  /**
   * @param {import("dwell/timeline/rows.js").Row} row
   * @returns {Mix} summed, and good until the next call
   */
  fill(row) {
    this.mix.clear();
    this.captions = [];
    if (row.type === "cpu") this.#addCpu(row.index);
    else if (row.type === "path") this.#addPath();
    else return this.#fillThreads(row.type === "thread" ? [row.index] : row.threads ?? [], row);
    this.mix.sum();
    return this.mix;
  }

  /**
   * @param {number[]} threads
   * @param {import("dwell/timeline/rows.js").Row} row
   */
  #fillThreads(threads, { type }) {
    const { lanes, view } = this.scene;
    const { mix, samples } = this;
    const unsure = threads.filter((thread) => this.#addThread(thread, type === "group"));
    mix.sum();
    if (!unsure.length) return mix;
    samples.clear();
    for (const thread of unsure) {
      lanes.eachSample(thread, view, (share, from, to) => {
        const slice = lanes.sliceAt(thread, (from + to) / 2);
        if (lanes.activity[slice] !== lanes.unknown) return;
        samples.add(lanes.activityOfShare(share), from, to);
      });
    }
    samples.sum();
    mix.estimateFrom(samples, lanes.unknown);
    return mix;
  }

  /**
   * @param {number} thread
   * @param {boolean} skipsWaits
   * @returns {boolean} whether some of it is unknown
   */
  #addThread(thread, skipsWaits) {
    const { lanes, view, model: { slices: { start } } } = this.scene;
    const { activity, unknown } = lanes;
    const { first, end } = lanes.slicesIn(thread, view);
    let isUnsure = false;
    for (let slice = first; slice < end; slice++) {
      if (activity[slice] === unknown) isUnsure = true;
      else if (skipsWaits && activity[slice] !== RUNNING) continue;
      this.#add(slice, activity[slice], start[slice], start[slice + 1]);
    }
    return isUnsure;
  }

  /** @param {number} cpu */
  #addCpu(cpu) {
    const { lanes, view, selection, model: { slices: { start } } } = this.scene;
    const slices = lanes.onCpu[cpu];
    this.#inView ??= [...selection.threads.keys()].filter((thread) => selection.threads[thread])
      .map((thread) => lanes.slicesIn(thread, view));
    for (const { first, end } of this.#inView) {
      for (let at = firstAfter(slices, first - 1); at < slices.length && slices[at] < end; at++) {
        this.#add(slices[at], RUNNING, start[slices[at]], start[slices[at] + 1]);
      }
      // A thread whose turns are missing may have been on any CPU.
      const { untraced } = lanes;
      for (let at = firstAfter(untraced, first - 1); at < untraced.length; at++) {
        if (untraced[at] >= end) break;
        this.mix.add(lanes.unknown, start[untraced[at]], start[untraced[at] + 1]);
      }
    }
  }

  #addPath() {
    const { lanes, view } = this.scene;
    const { slice, activity, from, to } = lanes.pathParts();
    const end = firstAfter(from, view.to);
    for (let at = firstAfter(to, view.from); at < end; at++) {
      this.#add(slice[at], activity[at], from[at], to[at]);
    }
  }

  /**
   * @param {number} slice
   * @param {number} layer
   * @param {number} from
   * @param {number} to
   */
  #add(slice, layer, from, to) {
    this.mix.add(layer, from, to);
    if (to - from > this.captionedNs) this.captions.push({ slice, from, to });
  }
}
