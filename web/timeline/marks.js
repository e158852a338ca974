// What is drawn over the rows: the axis, the range, the selected slice and its waker's arrow.
import { time } from "dwell/figures.js";
import { BLOCKED } from "dwell/model.js";

/** @typedef {import("dwell/timeline/timeline.js").Scene} Scene */
/** @typedef {CanvasRenderingContext2D} Context */

export const AXIS = 24;
const TICK_PIXELS = 110;

/**
 * @param {Scene} scene
 * @param {number} ns
 * @returns {number} kept near the canvas, which is slow to draw far outside itself
 */
export function xOf({ view, gutter, width }, ns) {
  const x = gutter + ((ns - view.from) / (view.to - view.from)) * (width - gutter);
  return Math.min(Math.max(x, -10), width + 10);
}

/**
 * @param {{model: {offsetNs: number}}} scene
 * @param {number} ns
 * @param {number} grainNs the smallest step that should show
 * @returns {string} from the start of the recording, as --from takes it
 */
export function moment({ model }, ns, grainNs) {
  const digits = Math.min(Math.max(9 - Math.floor(Math.log10(grainNs)), 0), 9);
  return `${((model.offsetNs + ns) / 1e9).toFixed(digits)} s`;
}

/**
 * @param {Context} context
 * @param {Scene} scene
 */
export function drawAxis(context, scene) {
  const { view, gutter, width, colours, model: { offsetNs } } = scene;
  context.fillStyle = colours.surface;
  context.fillRect(0, 0, width, AXIS);
  context.fillStyle = colours.border;
  context.fillRect(0, AXIS - 1, width, 1);
  context.fillRect(gutter - 1, 0, 1, scene.height);
  const least = ((view.to - view.from) * TICK_PIXELS) / Math.max(width - gutter, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((each) => each * power >= least) ?? 10);
  context.fillStyle = colours.faint;
  for (let tick = Math.ceil((view.from + offsetNs) / step); ; tick++) {
    const ns = tick * step - offsetNs;
    if (!(ns < view.to)) break;
    context.fillRect(Math.round(xOf(scene, ns)), AXIS - 9, 1, 8);
    const [text, x] = [moment(scene, ns, step), xOf(scene, ns) + 4];
    if (x + context.measureText(text).width < width) context.fillText(text, x, AXIS / 2);
  }
  context.fillText(`${time(view.to - view.from)} in view`, 8, AXIS / 2);
  context.textAlign = "right";
  context.fillText("CPU", gutter - 6, AXIS / 2);
  context.textAlign = "left";
}

/**
 * @param {Context} context
 * @param {Scene} scene
 * @param {import("dwell/timeline/data.js").Range} range
 */
function drawRange(context, scene, range) {
  const [left, right] = [xOf(scene, range.from), xOf(scene, range.to)];
  Object.assign(context, { fillStyle: scene.colours.background, globalAlpha: 0.55 });
  context.fillRect(0, 0, Math.max(left, 0), scene.height);
  context.fillRect(right, 0, scene.width + 10, scene.height);
  Object.assign(context, { fillStyle: scene.colours.accent, globalAlpha: 1 });
  for (const x of [left, right]) context.fillRect(x - 1, 0, 2, scene.height);
  context.fillRect(left, AXIS, right - left, 3);
}

/**
 * @param {Context} context
 * @param {Scene} scene
 */
function drawEnd(context, scene) {
  const left = Math.max(xOf(scene, scene.model.durationNs), scene.gutter);
  context.fillStyle = scene.colours.surface;
  context.fillRect(left, 0, scene.width, scene.height);
  context.fillStyle = scene.colours.faint;
  context.fillText(`Ended after ${time(scene.model.durationNs)}`, left + 8, AXIS + 14);
}

/**
 * Strokes a path with a halo, so that it shows on any colour.
 * @param {Context} context
 * @param {Scene} scene
 * @param {Path2D} path
 * @param {number} lineWidth
 */
function stroke(context, { colours }, path, lineWidth) {
  Object.assign(context, { strokeStyle: colours.background, lineWidth: lineWidth + 2 });
  context.stroke(path);
  Object.assign(context, { strokeStyle: colours.text, lineWidth });
  context.stroke(path);
}

/**
 * @param {Context} context
 * @param {Scene} scene
 * @param {number} slice
 * @param {number} lineWidth
 * @returns {number} the height of the middle of its row
 */
function outline(context, scene, slice, lineWidth) {
  const id = `thread${scene.lanes.threadOf(slice)}`;
  const row = scene.rows.find((each) => each.id === id);
  if (!row) return NaN;
  const { from, to } = scene.lanes.rangeOf(slice);
  const top = AXIS + row.top - scene.scrollTop;
  const path = new Path2D();
  path.rect(xOf(scene, from), top + 1, xOf(scene, to) - xOf(scene, from), row.height - 2);
  stroke(context, scene, path, lineWidth);
  return top + row.height / 2;
}

/**
 * @param {Context} context
 * @param {Scene} scene
 */
function drawSelected(context, scene) {
  const { lanes, slice } = scene;
  const tip = outline(context, scene, slice, 2);
  const waking = lanes.stateOf(slice) === BLOCKED ? lanes.wakingSlice(slice) : -1;
  if (waking < 0) return;
  const tail = outline(context, scene, waking, 1);
  const x = xOf(scene, lanes.rangeOf(slice).to);
  const way = Math.sign(tip - tail);
  const arrow = new Path2D(`M${x} ${tail}V${tip}m-5 ${-8 * way}l5 ${8 * way}l5 ${-8 * way}`);
  arrow.moveTo(x + 2, tail);
  arrow.arc(x, tail, 2, 0, 2 * Math.PI);
  stroke(context, scene, arrow, 2);
}

/**
 * @param {Context} context
 * @param {Scene} scene
 */
export function drawMarks(context, scene) {
  context.save();
  context.beginPath();
  context.rect(scene.gutter, AXIS, scene.width, scene.height);
  context.clip();
  if (scene.view.to > scene.model.durationNs) drawEnd(context, scene);
  if (scene.dragged || scene.selection.hasRange) {
    drawRange(context, scene, scene.dragged ?? scene.selection);
  }
  if (scene.request) {
    context.fillStyle = scene.colours.slow;
    for (const ns of [scene.request.from, scene.request.to]) {
      context.fillRect(xOf(scene, ns) - 1, AXIS, 2, scene.height);
    }
  }
  if (scene.slice >= 0) {
    drawSelected(context, scene);
  } else if (scene.row) {
    context.fillStyle = scene.colours.text;
    context.fillRect(xOf(scene, scene.at), AXIS + scene.row.top - scene.scrollTop, 1,
      scene.row.height);
  }
  context.restore();
}
