// What the user can do. Each action changes the page's state, from which all is drawn.
import { BLOCKED } from "dwell/model.js";
import { firstAfter } from "dwell/timeline/data.js";

/** @typedef {import("dwell/timeline/timeline.js").Scene} Scene */
/** @typedef {import("dwell/timeline/rows.js").Row} Row */
/** @typedef {import("dwell/timeline/data.js").Range} Range */

const NARROWEST_NS = 2000;

/**
 * @param {number} durationNs
 * @param {Range} range
 * @returns {Range} the nearest that can be in view
 */
export function fitted(durationNs, { from, to }) {
  const span = Math.max(Math.min(Math.max(to - from, NARROWEST_NS), durationNs), 1);
  const left = Math.max(Math.min((from + to - span) / 2, durationNs - span), 0);
  return { from: left, to: left + span };
}

/**
 * @param {Scene} scene
 * @param {Range} range
 */
export function look(scene, range) {
  const { from, to } = scene.view = fitted(scene.spanNs, range);
  const isWhole = to - from >= scene.spanNs;
  scene.state.set({
    "timeline.from": isWhole ? null : Math.round(from),
    "timeline.to": isWhole ? null : Math.round(to),
  }, { isStep: false });
}

/**
 * @param {Scene} scene
 * @param {number} factor of the time in view
 * @param {number} [pivot] the moment that stays in place
 */
export function zoom(scene, factor, pivot) {
  const { from, to } = scene.view;
  pivot ??= scene.at > from && scene.at < to ? scene.at : (from + to) / 2;
  factor = Math.max(factor, NARROWEST_NS / (to - from));
  look(scene, { from: pivot - (pivot - from) * factor, to: pivot + (to - pivot) * factor });
}

/**
 * @param {Scene} scene
 * @param {number} pixels
 */
export function pan(scene, pixels) {
  const { from, to } = scene.view;
  const ns = (pixels * (to - from)) / (scene.width - scene.gutter);
  look(scene, { from: from + ns, to: to + ns });
}

/**
 * @param {Scene} scene
 * @param {Range} range
 * @param {number} margin on each side, in lengths of the range
 */
export function frame(scene, { from, to }, margin) {
  look(scene, { from: from - margin * (to - from), to: to + margin * (to - from) });
}

/** @param {Scene} scene */
export function frameChosen(scene) {
  if (scene.selection.hasRange) frame(scene, scene.selection, 0.05);
  else if (scene.slice >= 0) frame(scene, scene.lanes.rangeOf(scene.slice), 1);
  else if (scene.request) frame(scene, scene.request, 0.15);
}

/**
 * @param {Scene} scene
 * @param {Range | null} range
 */
export function setRange({ state }, range) {
  state.set({ from: range && Math.round(range.from), to: range && Math.round(range.to) });
}

/**
 * @param {Scene} scene
 * @param {Row} row
 * @param {number} ns
 * @returns {number} the slice that the row shows then, or -1
 */
export function sliceIn({ lanes, model, selection }, row, ns) {
  const { start } = model.slices;
  if (row.type === "thread") return lanes.sliceAt(row.index, ns);
  if (row.type === "cpu") {
    return lanes.onCpu[row.index].find((slice) => start[slice] <= ns && ns < start[slice + 1] &&
      selection.threads[lanes.threadOf(slice)]) ?? -1;
  }
  const thread = row.type === "path" ? lanes.path.thread[firstAfter(lanes.path.start, ns) - 1] : -1;
  return thread >= 0 ? lanes.sliceAt(thread, ns) : -1;
}

/**
 * @param {Scene} scene
 * @param {Pick<Row, "type" | "id" | "index"> | undefined} row
 * @param {number} ns
 */
export function select(scene, row, ns) {
  const isThread = row?.type === "thread";
  scene.choseItself = true;
  scene.state.set({
    "timeline.thread": isThread ? row.index : null,
    "timeline.row": row && !isThread ? row.id : null,
    "timeline.at": row ? Math.floor(ns) : null,
  }, { isStep: false });
}

/**
 * Selects a slice and brings it into view, as a link from another view does. Back undoes it.
 * @param {Scene} scene
 * @param {number} slice or -1
 */
export function goTo({ lanes, state }, slice) {
  if (slice < 0) return;
  const { from, to } = lanes.rangeOf(slice);
  state.set({ "timeline.thread": lanes.threadOf(slice), "timeline.row": null,
    "timeline.at": Math.floor((from + to) / 2) });
}

/**
 * @param {Scene} scene
 * @returns {number} one link further back: a wait's waker, or else the thread's wait before
 */
export function cause({ lanes, slice }) {
  if (slice < 0) return -1;
  return lanes.stateOf(slice) === BLOCKED ? lanes.wakingSlice(slice) : lanes.waitBefore(slice);
}

/**
 * @param {Scene} scene
 * @param {Row} group
 */
export function toggle({ state }, { id }) {
  const toggled = new Set(state.list("timeline.toggled"));
  if (!toggled.delete(id)) toggled.add(id);
  state.set({ "timeline.toggled": [...toggled].join(",") }, { isStep: false });
}

/** @param {Scene} scene */
export function togglePath({ state, showsPath }) {
  state.set({ "timeline.path": showsPath ? null : 1, "timeline.request": null });
}

/**
 * @param {Scene} scene
 * @param {number} rows
 */
export function moveDown(scene, rows) {
  const { from, to } = scene.view;
  const at = scene.row ? scene.rows.indexOf(scene.row) + rows : 0;
  select(scene, scene.rows[Math.min(Math.max(at, 0), scene.rows.length - 1)],
    scene.at >= from && scene.at <= to ? scene.at : (from + to) / 2);
}

/**
 * @param {Scene} scene
 * @param {1 | -1} way
 */
export function moveAlong(scene, way) {
  const { lanes, row, view, at } = scene;
  if (!row) return pan(scene, way * scene.width / 8);
  if (row.type !== "thread") {
    const ns = at + (way * (view.to - view.from)) / 100;
    return select(scene, row, Math.min(Math.max(ns, 0), scene.model.durationNs));
  }
  const { first, end } = lanes.slicesOf(row.index);
  const { start } = scene.model.slices;
  let slice = firstAfter(start, at, first, end + 1) - 1 + way;
  while (slice >= first && slice < end && start[slice] === start[slice + 1]) slice += way;
  if (slice >= first && slice < end) select(scene, row, (start[slice] + start[slice + 1]) / 2);
}
