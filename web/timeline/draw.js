// Draws the rows that are in sight.
import { colour, freshContext } from "dwell/dom.js";
import { count, percent } from "dwell/figures.js";
import { RUNNING } from "dwell/model.js";
import { AXIS, drawAxis, drawMarks, xOf } from "dwell/timeline/marks.js";
import { paintBand } from "dwell/timeline/mix.js";
import { counterSeries, pathCover, Tracks } from "dwell/timeline/tracks.js";

/** @typedef {import("dwell/timeline/timeline.js").Scene} Scene */
/** @typedef {import("dwell/timeline/rows.js").Row} Row */
/** @typedef {CanvasRenderingContext2D} Context */

const GAP = 2;
const LETTER = 6.2;
const FONT = "11px system-ui, sans-serif";
const probe = /** @type {OffscreenCanvasRenderingContext2D} */ (
  new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }));
/** @type {ImageData | undefined} */
let image;
/** @type {Map<string, import("dwell/timeline/mix.js").Inks>} by theme and filter */
const knownInks = new Map();

/**
 * @param {string} name of a colour
 * @param {number} [strength] against the background
 * @returns {number} as a pixel
 */
function ink(name, strength = 1) {
  for (const [each, alpha] of /** @type {const} */ ([["background", 1], [name, strength]])) {
    Object.assign(probe, { fillStyle: colour(each), globalAlpha: alpha }).fillRect(0, 0, 1, 1);
  }
  return new Uint32Array(probe.getImageData(0, 0, 1, 1).data.buffer)[0];
}

/**
 * @param {Scene} scene
 * @returns {import("dwell/timeline/mix.js").Inks}
 */
function inksOf({ lanes, state, colours }) {
  const chosen = state.list("activities");
  /** @param {number} strength */
  const palette = (strength) => Uint32Array.from(lanes.activities, (name, at) => (
    !chosen.length || chosen.includes(name) || (at > 2 && chosen.includes("blocked"))
      ? ink(name, strength) : 0));
  const key = `${colours.background} ${chosen}`;
  const inks = knownInks.get(key) ??
    { solid: palette(1), weak: palette(0.6), dim: palette(0.3), hatch: ink("text", 0.45) };
  knownInks.set(key, inks);
  return inks;
}

/**
 * @param {Context} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
function write(context, text, x, y, room) {
  const letters = Math.floor(room / LETTER);
  if (letters < 4) return;
  context.fillText(text.length > letters ? `${text.slice(0, letters - 1)}…` : text, x, y, room);
}

/**
 * @param {Scene} scene
 * @param {Row} row
 * @param {Tracks} tracks
 * @returns {{mix: Tracks["mix"], full: number, note: string}} scaled to its highest column
 */
function graphOf(scene, row, tracks) {
  const { model } = scene;
  const mix = tracks.fill(row);
  if (row.type === "counter") {
    counterSeries(scene, row.index).values.forEach((value, step) => {
      const from = step * model.countStepNs;
      const to = Math.min(from + model.countStepNs, model.durationNs);
      mix.add(RUNNING, from, to, (1e9 * value) / (to - from));
    });
    mix.sum();
  }
  let full = row.type === "counter" ? 1e-3 : 1;
  for (let x = 0; x < mix.width; x++) full = Math.max(full, mix.parts[x * mix.layers + RUNNING]);
  const note = row.type === "counter"
    ? model.counters[row.index].reason || `up to ${count(full)} a second` : "";
  return { mix, full, note };
}

/**
 * @param {Context} context
 * @param {Scene} scene
 * @param {Row} row
 * @param {import("dwell/timeline/tracks.js").Caption[]} captions
 * @param {(x: number) => Uint32Array} paletteAt what lies beneath them
 */
function drawCaptions(context, scene, row, captions, paletteAt) {
  const { model, lanes, colours } = scene;
  const top = AXIS + row.top - scene.scrollTop;
  for (const { slice, from, to } of captions) {
    const [left, right] = [Math.max(xOf(scene, from), scene.gutter), xOf(scene, to)];
    const thread = row.type === "thread" ? row.index : lanes.threadOf(slice);
    const share = lanes.shareOf(thread, slice);
    let text = model.threads[thread].name;
    if (row.type === "thread") text = share < 0 ? "" : model.texts[model.shares.site[share]];
    context.fillStyle = colours.background;
    if (row.type !== "thread" && left > scene.gutter) context.fillRect(left, top, 1, row.height);
    const pixel = paletteAt(left + 4)[lanes.activity[slice]];
    if (!text || !pixel) continue;
    const light = 0.3 * (pixel & 255) + 0.59 * ((pixel >> 8) & 255) + 0.11 * ((pixel >> 16) & 255);
    context.fillStyle = light > 125 ? "#111" : "#fff";
    write(context, text, left + 4, top + row.height / 2, Math.min(right, scene.width) - left - 6);
  }
}

/**
 * @param {Context} context
 * @param {Scene} scene
 * @param {Row} row
 * @param {string} note
 */
function drawLabel(context, scene, row, note) {
  const { model, colours, gutter } = scene;
  const top = AXIS + row.top - scene.scrollTop;
  const middle = top + row.height / 2;
  if (row.type === "group" || row === scene.row) {
    context.fillStyle = row === scene.row ? colours.border : colours.surface;
    context.fillRect(0, top, gutter, row.height);
  }
  const left = 8 + 12 * row.depth;
  const fold = row.isOpen === undefined ? "" : row.isOpen ? "▾ " : "▸ ";
  const isThread = row.type === "thread";
  context.fillStyle = colours.text;
  write(context, fold + row.label, left, middle - (note ? 7 : 0),
    gutter - left - (isThread ? 48 : 4));
  context.fillStyle = colours.faint;
  write(context, note, left, middle + 7, gutter - left - 4);
  if (!isThread) return;
  context.textAlign = "right";
  context.fillText(
    percent(model.threads[row.index].stateNs[RUNNING], model.durationNs), gutter - 6, middle);
  context.textAlign = "left";
}

/**
 * @param {Context} context
 * @param {Scene} scene
 * @param {Row[]} rows
 */
function drawRows(context, scene, rows) {
  const device = (/** @type {number} */ size) => Math.round(size * devicePixelRatio);
  const [width, height] = [device(scene.width - scene.gutter), device(scene.height - AXIS)];
  if (width < 1 || height < 1) return;
  if (image?.width !== width || image.height !== height) image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(0);
  const inks = inksOf(scene);
  /** @param {number} pixel */
  const only = (pixel) => {
    const palette = inks.solid.map((_, at) => (at === RUNNING ? pixel : 0));
    return { ...inks, solid: palette, weak: palette };
  };
  const graphInks = { counter: only(ink("accent")), group: only(inks.solid[RUNNING]) };
  const tracks = new Tracks(scene, width);
  const threads = rows.filter((row) => row.type === "thread").map((row) => row.index);
  const cover = scene.showsPath ? pathCover(scene, threads, width) : undefined;

  const drawn = rows.map((row) => {
    const band = {
      top: device(row.top - scene.scrollTop + GAP), height: device(row.height - 2 * GAP), full: 1 };
    if (row.type === "counter" || row.type === "group") {
      const { mix, full, note } = graphOf(scene, row, tracks);
      paintBand(pixels, mix, graphInks[row.type], { ...band, full });
      return { row, note, captions: [] };
    }
    paintBand(pixels, tracks.fill(row), inks, {
      ...band, isHatched: !scene.model.lengthsAreMeasured,
      lit: row.type === "thread" ? cover?.get(row.index) : undefined });
    return { row, note: "", captions: tracks.captions };
  });
  context.putImageData(image, device(scene.gutter), device(AXIS));
  for (const { row, note, captions } of drawn) {
    drawLabel(context, scene, row, note);
    const lit = row.type === "thread" ? cover?.get(row.index) : undefined;
    drawCaptions(context, scene, row, captions,
      (x) => (lit && lit[device(x - scene.gutter)] < 0.5 ? inks.dim : inks.solid));
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 */
export function draw(canvas, scene) {
  const context = freshContext(canvas, scene.width, scene.height);
  Object.assign(context, { font: FONT, textBaseline: "middle" });
  const bottom = scene.scrollTop + scene.height - AXIS;
  drawRows(context, scene,
    scene.rows.filter(({ top, height }) => top + height > scene.scrollTop && top < bottom));
  drawMarks(context, scene);
  drawAxis(context, scene);
}
