// What the selected threads did over the whole time, to drag a range from.
import { colour, element, freshContext } from "dwell/dom.js";
import { time } from "dwell/figures.js";
import { activityOf, STATES } from "dwell/model.js";
import { slicesOf } from "dwell/range.js";

const HEIGHT = 34;
const BIN_WIDTH = 3;
const SHORTEST_DRAG = 3;
const SHORTEST_RANGE_NS = 1000;

/**
 * Idle threads would bury the others, so they count only if a filter asks for them.
 * @param {import("dwell/view.js").Page} page
 * @param {number} bins
 * @returns {Map<string, Float64Array>} each activity's time in each bin
 */
function sumBins({ model, selection }, bins) {
  const { shares } = selection();
  const skipsIdle = !shares.includes(0) && model.threads.some((thread) => !thread.isIdle);
  const layers = new Map([...STATES, ...model.kinds].map((name) =>
    [name, new Float64Array(bins + 2)]));
  const layerOf = Array.from(shares, (isSelected, share) =>
    (isSelected && !(skipsIdle && model.threads[model.shares.thread[share]].isIdle)
      ? layers.get(activityOf(model, share)) : undefined));
  const { sample, start, length, ns } = slicesOf(model);
  const scale = bins / model.durationNs;
  /**
   * A layer first holds the changes from bin to bin, so that a long slice costs as a short one.
   * @param {Float64Array} layer
   * @param {number} at
   * @param {number} change
   */
  function step(layer, at, change) {
    const place = Math.min(Math.max(at, 0), bins);
    layer[Math.floor(place)] += change * (1 - place % 1);
    layer[Math.floor(place) + 1] += change * (place % 1);
  }
  for (let at = 0; at < sample.length; at++) {
    const layer = layerOf[model.samples.share[sample[at]]];
    if (!layer) continue;
    const width = Math.max(length[at] * scale, 1e-3);
    step(layer, start[at] * scale, ns[at] / width);
    step(layer, start[at] * scale + width, -ns[at] / width);
  }
  for (const layer of layers.values()) {
    for (let bin = 1; bin < bins; bin++) layer[bin] += layer[bin - 1];
  }
  return layers;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("dwell/view.js").Page} page
 * @param {number} width
 */
function paint(canvas, page, width) {
  const context = freshContext(canvas, width, HEIGHT);
  const bins = Math.max(Math.floor(width / BIN_WIDTH), 1);
  const layers = sumBins(page, bins);
  const totals = new Float64Array(bins).map((_, bin) =>
    [...layers.values()].reduce((ns, layer) => ns + layer[bin], 0));
  // A sample that stands for much time is a spike, which must not flatten the rest.
  const filled = totals.filter((ns) => ns >= 1).sort();
  const scale = HEIGHT / (filled[Math.floor(0.98 * filled.length)] ?? 1);
  const tops = new Float64Array(bins).fill(HEIGHT);
  for (const [activity, layer] of layers) {
    context.fillStyle = colour(activity);
    for (let bin = 0; bin < bins; bin++) {
      const [left, right] = [bin, bin + 1].map((edge) => Math.round(edge * width / bins));
      tops[bin] -= layer[bin] * scale;
      context.fillRect(left, tops[bin], right - left, layer[bin] * scale);
    }
  }
}

/**
 * @param {number} durationNs
 * @param {number} width
 * @returns {HTMLElement[]} labels at round times
 */
function ticks(durationNs, width) {
  const least = Math.max(durationNs * 110 / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  return Array.from({ length: Math.ceil(durationNs / step - 0.4) }, (_, at) =>
    element("span", { style: `left: ${100 * at * step / durationNs}%` },
      at ? time(at * step).replace(/[\d.]+/, (digits) => String(Number(digits))) : "0"));
}

export class Strip {
  #page;
  #painted = "";
  #canvas = element("canvas");
  #axis = element("div", { class: "axis" });
  #window = element("div", { class: "window" });
  node = element("div", {
    id: "strip", tabindex: 0, role: "group", "aria-label": "Activity over time",
    title: "Drag to select a range",
  }, element("div", { class: "plot" }, this.#canvas, this.#window), this.#axis);

  /** @param {import("dwell/view.js").Page} page */
  constructor(page) {
    this.#page = page;
    this.node.addEventListener("pointerdown", (event) => event.button || this.#drag(event));
    this.node.addEventListener("keydown", (event) => this.#press(event));
  }

  update() {
    const { model, state, selection } = this.#page;
    const width = this.node.clientWidth;
    const wanted = [width, devicePixelRatio, state.get("threads"), state.get("activities")].join();
    if (wanted !== this.#painted && model.durationNs && width) {
      paint(this.#canvas, this.#page, width);
      this.#axis.replaceChildren(...ticks(model.durationNs, width));
    }
    this.#painted = wanted;
    this.#show(selection().from, selection().to);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #show(from, to) {
    const { durationNs } = this.#page.model;
    this.#window.hidden = to - from >= durationNs;
    this.#window.style.left = `${100 * from / durationNs}%`;
    this.#window.style.width = `${100 * (to - from) / durationNs}%`;
  }

  /**
   * @param {number} start is moved if the range would not fit
   * @param {number} length
   */
  #select(start, length) {
    const { model: { durationNs }, state } = this.#page;
    const ns = Math.max(length, SHORTEST_RANGE_NS);
    const from = Math.round(Math.max(Math.min(start, durationNs - ns), 0));
    state.set(ns < durationNs ? { from, to: Math.round(from + ns) } : { from: null, to: null });
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    const { left, width } = this.node.getBoundingClientRect();
    const rangeTo = (/** @type {PointerEvent} */ event) => [down, event].map(({ clientX }) =>
      Math.min(Math.max((clientX - left) / width, 0), 1) * this.#page.model.durationNs)
      .sort((a, b) => a - b);
    const ending = new AbortController();
    const options = { signal: ending.signal };
    this.node.setPointerCapture(down.pointerId);
    this.node.addEventListener("pointermove", (event) => {
      const [from, to] = rangeTo(event);
      this.#show(from, to);
    }, options);
    this.node.addEventListener("pointerup", (event) => {
      const [from, to] = rangeTo(event);
      if (Math.abs(event.clientX - down.clientX) >= SHORTEST_DRAG) this.#select(from, to - from);
    }, options);
    this.node.addEventListener("lostpointercapture", () => {
      ending.abort();
      this.update();
    }, options);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { from, to } = this.#page.selection();
    const length = to - from;
    // The new start and length, in lengths of the present range.
    const change = {
      "ArrowLeft": [-0.25, 1], "ArrowRight": [0.25, 1], "+": [0.25, 0.5], "=": [0.25, 0.5],
      "-": [-0.5, 2], "Escape": [0, Infinity],
    }[event.key];
    if (!change || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.#select(from + change[0] * length, change[1] * length);
  }
}
