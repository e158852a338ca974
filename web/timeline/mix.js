// How much of each activity lies in each column of pixels, and the pixels that show it.
import { RUNNABLE } from "dwell/model.js";

const HATCH_PERIOD = 6;
const SLIVER = 1e-7; // less is what rounding has left

/** Columns that stretches of time are added to, at a cost that does not grow with their length. */
export class Mix {
  /**
   * @param {import("dwell/timeline/data.js").Range} range
   * @param {number} width
   * @param {number} layers
   */
  constructor({ from, to }, width, layers) {
    this.from = from;
    this.scale = width / (to - from);
    this.width = width;
    this.layers = layers;
    /** By column and layer. Until sum(), each holds its difference from the column before. */
    this.parts = new Float64Array((width + 2) * layers);
  }

  /**
   * @param {number} layer
   * @param {number} from
   * @param {number} to
   */
  add(layer, from, to, weight = 1) {
    const { parts, layers, width } = this;
    let left = (from - this.from) * this.scale;
    let right = (to - this.from) * this.scale;
    if (left < 0) left = 0;
    if (right > width) right = width;
    if (right <= left) return;
    const first = left | 0;
    const last = right | 0;
    if (first === last) {
      parts[first * layers + layer] += weight * (right - left);
      parts[(first + 1) * layers + layer] -= weight * (right - left);
      return;
    }
    parts[first * layers + layer] += weight * (first + 1 - left);
    parts[(first + 1) * layers + layer] += weight * (left - first);
    parts[last * layers + layer] -= weight * (last + 1 - right);
    parts[(last + 1) * layers + layer] -= weight * (right - last);
  }

  sum() {
    const { parts, layers } = this;
    for (let at = layers; at < parts.length; at++) parts[at] += parts[at - layers];
    return parts;
  }

  clear() {
    this.parts.fill(0);
  }

  /**
   * Deals the unknown time of each column out to the activities that samples saw there. The layer
   * of what is unknown keeps its value, and so says where to hatch. Both are summed already.
   * @param {Mix} samples
   * @param {number} unknown its layer
   */
  estimateFrom(samples, unknown) {
    const { parts, layers } = this;
    for (let at = 0; at < this.width * layers; at += layers) {
      const room = parts[at + unknown];
      if (room < SLIVER) continue;
      let seen = 0;
      for (let layer = 0; layer < unknown; layer++) seen += samples.parts[at + layer];
      const scale = room / Math.max(seen, room);
      for (let layer = 0; layer < unknown; layer++) {
        parts[at + layer] += scale * samples.parts[at + layer];
      }
    }
  }
}

/**
 * @typedef {object} Inks Pixels, as an ImageData holds them.
 * @property {Uint32Array} solid by activity; 0 for one that the filters leave out
 * @property {Uint32Array} weak
 * @property {Uint32Array} dim
 * @property {number} hatch
 */

/**
 * Stacks each column's activities from the bottom, each as high as its part. Time on a CPU or in
 * its queue gets a pixel however short it is, but a weak one if it has not earned it.
 * @param {Uint32Array} pixels as wide as the mix
 * @param {Mix} mix summed
 * @param {Inks} inks
 * @param {{top: number, height: number, full: number, isHatched?: boolean, lit?: Float64Array}}
 *   band `full` fills its height. With `lit`, columns where that is 0 are dim.
 */
export function paintBand(pixels, { parts, layers, width }, inks, band) {
  const { top, height, full, lit } = band;
  const unknown = inks.solid.length;
  const period = Math.round(HATCH_PERIOD * devicePixelRatio);
  const bottom = (top + height - 1) * width;
  for (let x = 0; x < width; x++) {
    const palette = lit && lit[x] < SLIVER ? inks.dim : inks.solid;
    const weak = palette === inks.dim ? palette : inks.weak;
    let level = 0;
    let y = 0;
    for (let layer = 0; layer < unknown; layer++) {
      const part = parts[x * layers + layer];
      if (part < SLIVER || !palette[layer]) continue;
      const rise = (part * height) / full;
      level += rise;
      const isRescued = layer <= RUNNABLE && Math.round(level) <= y;
      const ink = isRescued && rise < 0.1 ? weak[layer] : palette[layer];
      const until = Math.min(isRescued ? y + 1 : Math.round(level), height);
      for (; y < until; y++) pixels[bottom - y * width + x] = ink;
    }
    const unsure = band.isHatched && y ? 1 : parts[x * layers + unknown];
    if (unsure < 0.02) continue;
    const reach = Math.ceil(Math.min(unsure, 1) * height);
    for (y = x % period; y < reach; y += period) pixels[bottom - y * width + x] = inks.hatch;
  }
}
