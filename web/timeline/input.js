// The pointer, the wheel and the keys.
import * as act from "dwell/timeline/actions.js";
import { describeRow, describeSlice, describeWaker } from "dwell/timeline/describe.js";
import { AXIS } from "dwell/timeline/marks.js";
import { time } from "dwell/figures.js";
import { hideTooltip, showTooltip } from "dwell/tooltip.js";

/** @typedef {import("dwell/timeline/timeline.js").Scene} Scene */

const DRAG_PIXELS = 4;
const TOOLTIP_FRAMES = 8;
const LINE_PIXELS = 20;

/** @type {Record<string, (scene: Scene) => void>} */
const KEYS = {
  "w": (scene) => act.zoom(scene, 2 / 3),
  "s": (scene) => act.zoom(scene, 3 / 2),
  "a": (scene) => act.pan(scene, -scene.width / 8),
  "d": (scene) => act.pan(scene, scene.width / 8),
  "z": act.frameChosen,
  "home": (scene) => act.zoom(scene, 1e15),
  "arrowleft": (scene) => act.moveAlong(scene, -1),
  "arrowright": (scene) => act.moveAlong(scene, 1),
  "arrowup": (scene) => act.moveDown(scene, -1),
  "arrowdown": (scene) => act.moveDown(scene, 1),
  "pageup": (scene) => act.moveDown(scene, -20),
  "pagedown": (scene) => act.moveDown(scene, 20),
  "enter": (scene) => {
    if (scene.row?.isOpen !== undefined) act.toggle(scene, scene.row);
    else act.goTo(scene, scene.row?.type === "thread" ? act.cause(scene) : scene.slice);
  },
  "r": (scene) => act.setRange(
    scene, scene.slice < 0 ? scene.view : scene.lanes.rangeOf(scene.slice)),
  "p": act.togglePath,
  "escape": (scene) => (scene.row ? act.select(scene, undefined, 0) : act.setRange(scene, null)),
};
/** @type {Record<string, string>} */
const SYNONYMS = { "+": "w", "=": "w", "-": "s" };

/**
 * @param {HTMLElement} canvas
 * @param {Scene} scene
 * @param {MouseEvent} event
 */
function locate(canvas, { view, gutter, width, rows, scrollTop }, { clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  const [x, y] = [clientX - box.left, clientY - box.top];
  const across = Math.min(Math.max((x - gutter) / (width - gutter), 0), 1);
  const down = y - AXIS + scrollTop;
  return {
    x, ns: view.from + across * (view.to - view.from), isLabel: x < gutter, isAxis: y < AXIS,
    row: y < AXIS ? undefined : rows.find(({ top, height }) => down < top + height),
  };
}

/** @typedef {ReturnType<typeof locate>} Place */

/**
 * @param {Scene} scene
 * @param {Place} place
 * @param {MouseEvent} event
 */
function hover(scene, { row, ns, isLabel }, event) {
  if (!row || (!isLabel && ns > scene.model.durationNs)) return hideTooltip();
  const slice = isLabel ? -1 : act.sliceIn(scene, row, ns);
  showTooltip(event, ...(slice < 0 ? describeRow(scene, row, ns)
    : [...describeSlice(scene, slice, ns, TOOLTIP_FRAMES), ...describeWaker(scene, slice, 0)]));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 * @param {() => void} redraw
 */
function listenToPointer(canvas, scene, redraw) {
  /** @type {{start: Place, x: number, pans: boolean, hasMoved: boolean} | undefined} */
  let drag;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button > 1) return;
    const start = locate(canvas, scene, event);
    const pans = event.shiftKey || event.button === 1 || start.isAxis;
    drag = { start, x: start.x, pans, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
    hideTooltip();
  });
  canvas.addEventListener("pointermove", (event) => {
    const place = locate(canvas, scene, event);
    canvas.style.cursor = place.isAxis ? "grab" : place.isLabel ? "default" : "crosshair";
    if (!drag) return hover(scene, place, event);
    drag.hasMoved ||= Math.abs(place.x - drag.start.x) >= DRAG_PIXELS && !drag.start.isLabel;
    if (!drag.hasMoved) return;
    if (drag.pans) {
      act.pan(scene, drag.x - place.x);
      drag.x = place.x;
      return;
    }
    const ends = [drag.start.ns, place.ns];
    scene.dragged = { from: Math.min(...ends), to: Math.max(...ends) };
    showTooltip(event, time(scene.dragged.to - scene.dragged.from));
    redraw();
  });
  canvas.addEventListener("pointerup", () => {
    const { dragged } = scene;
    if (dragged && dragged.to > dragged.from) act.setRange(scene, dragged);
    if (!drag || drag.hasMoved || drag.start.isAxis) return;
    const { row, ns, isLabel } = drag.start;
    if (row?.isOpen !== undefined) act.toggle(scene, row);
    else if (!isLabel && ns > scene.model.durationNs) act.select(scene, undefined, 0);
    else act.select(scene, row, isLabel ? (scene.view.from + scene.view.to) / 2 : ns);
  });
  canvas.addEventListener("lostpointercapture", () => {
    drag = scene.dragged = undefined;
    hideTooltip();
    redraw();
  });
  canvas.addEventListener("pointerleave", hideTooltip);
}

/**
 * @param {HTMLElement} scroller
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 * @param {() => void} redraw
 */
export function listen(scroller, canvas, scene, redraw) {
  listenToPointer(canvas, scene, redraw);
  canvas.addEventListener("wheel", (event) => {
    const { ns, isAxis } = locate(canvas, scene, event);
    const unit = event.deltaMode ? LINE_PIXELS : 1;
    const [across, down] = [event.deltaX * unit, event.deltaY * unit];
    hideTooltip();
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) act.pan(scene, across || down);
    else if (event.ctrlKey || event.metaKey || isAxis) act.zoom(scene, 2 ** (down / 200), ns);
    else return;
    event.preventDefault();
  }, { passive: false });
  scroller.addEventListener("scroll", redraw);
  scroller.addEventListener("keydown", (event) => {
    const action = KEYS[SYNONYMS[event.key] ?? event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    hideTooltip();
    action(scene);
  });
}
