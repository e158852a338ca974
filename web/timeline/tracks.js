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
 * @param {(thread: number, from: number, to: number) => void} visit gets the steps in view
 */
export function eachStep({ model: { path }, view }, visit) {
  const end = Math.min(firstAfter(path.start, view.to), path.thread.length);
  for (let step = Math.max(firstAfter(path.start, view.from) - 1, 0); step < end; step++) {
    if (path.thread[step] >= 0) visit(path.thread[step], path.start[step], path.start[step + 1]);
  }
}

export class Tracks {
  /** @type {Caption[]} */
  captions = [];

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
    else return this.#fillThreads(row.type === "thread" ? [row.index] : row.threads ?? []);
    this.mix.sum();
    return this.mix;
  }

  /** @param {number[]} threads */
  #fillThreads(threads) {
    const { lanes, view } = this.scene;
    const { mix, samples } = this;
    const unsure = threads.filter((thread) => this.#addThread(thread));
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
   * @returns {boolean} whether some of it is unknown
   */
  #addThread(thread) {
    const { lanes, view, model: { slices: { start } } } = this.scene;
    const { activity, unknown } = lanes;
    const { first, end } = lanes.slicesIn(thread, view);
    let isUnsure = false;
    for (let slice = first; slice < end; slice++) {
      this.#add(slice, activity[slice], start[slice], start[slice + 1]);
      if (activity[slice] === unknown) isUnsure = true;
    }
    return isUnsure;
  }

  /** @param {number} cpu */
  #addCpu(cpu) {
    const { lanes, view, selection, model: { slices: { start } } } = this.scene;
    const { firstSlice } = lanes.model.lanes;
    /** @type {(slices: number[], layer: number) => void} */
    const addAll = (slices, layer) => {
      for (let at = 0, thread = 0; at < slices.length; at++) {
        const slice = slices[at];
        if (start[slice] > view.to || start[slice + 1] < view.from) continue;
        while (firstSlice[thread + 1] <= slice) thread++;
        if (!selection.threads[thread]) continue;
        if (layer === RUNNING) this.#add(slice, layer, start[slice], start[slice + 1]);
        else this.mix.add(layer, start[slice], start[slice + 1]);
      }
    };
    addAll(lanes.onCpu[cpu], RUNNING);
    addAll(lanes.untraced, lanes.unknown); // such a thread may have been on any CPU
  }

  #addPath() {
    const { lanes, model } = this.scene;
    const { start } = model.slices;
    const cursors = new Int32Array(model.threads.length).fill(-1);
    eachStep(this.scene, (thread, from, to) => {
      const end = model.lanes.firstSlice[thread + 1] - 1;
      let slice = cursors[thread] < 0 ? lanes.slicesIn(thread, { from, to }).first
        : cursors[thread];
      for (; slice < end && start[slice] < to; slice++) {
        cursors[thread] = slice;
        this.#add(slice, lanes.activity[slice], Math.max(start[slice], from),
          Math.min(start[slice + 1], to));
      }
    });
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
