// The controls above the rows, and the details and legend below them.
import { element } from "dwell/dom.js";
import { percent, time } from "dwell/figures.js";
import { BLOCKED, threadLabel } from "dwell/model.js";
import * as act from "dwell/timeline/actions.js";
import { describeRow, describeSlice, describeWaker, swatch } from "dwell/timeline/describe.js";
import { usualOrder } from "dwell/timeline/rows.js";

/** @typedef {import("dwell/timeline/timeline.js").Scene} Scene */

const ORDERS = { start: "By start", busy: "Busiest first", path: "Critical path first" };
const HINT = "Drag: select a range · Shift-drag, A, D: pan · Ctrl-wheel, W, S: zoom · " +
  "Arrows: move · Enter: follow the waker";

/**
 * @param {string} name
 * @param {string} label
 * @param {() => void} onclick
 */
function button(name, label, onclick) {
  return element("button", { type: "button", name, onclick }, label);
}

/**
 * @param {Scene} scene
 * @returns {string} the critical path's length, and who has most of it
 */
function pathWords({ model, request, lanes: { path: { start }, pathNs } }) {
  const facts = request ? { subject: request.name.toLowerCase(), untracedNs: 0 } : model.pathFacts;
  if (!facts) return "";
  if (!start.length) return "The page had no room for this path. dwell requests has it.";
  const wallNs = start[start.length - 1] - start[0];
  const { subject, untracedNs } = facts;
  const parts = [...pathNs.keys()].filter((thread) => pathNs[thread])
    .sort((a, b) => pathNs[b] - pathNs[a]).slice(0, 3)
    .map((thread) => `${threadLabel(model, thread)} ${percent(pathNs[thread], wallNs)}`);
  if (untracedNs) parts.unshift(`${percent(untracedNs, wallNs)} untraced`);
  return `${time(wallNs)} of ${subject}: ${parts.join(", ")}`;
}

/**
 * @param {Scene} scene
 * @returns {[HTMLElement, () => void]} with what brings it up to date
 */
export function toolbar(scene) {
  const { state, model } = scene;
  const find = element("input", {
    type: "search", name: "find", "placeholder": "Find a thread", "aria-label": "Find a thread",
    oninput: () => state.set({ "timeline.find": find.value }, { isStep: false }) });
  const order = element("select", {
    "name": "order", "aria-label": "Order of the rows",
    "onchange": () => state.set({ "timeline.order": order.value }),
  }, ...Object.entries(ORDERS).map(([value, label]) => element(
    "option", { value, disabled: value === "path" && !model.pathFacts }, label)));
  const path = button("path", "Critical path", () => act.togglePath(scene));
  const fit = button("fit", "Zoom to selection", () => act.frameChosen(scene));
  const words = element("span", { class: "timeline-path" });
  const bar = element("div", { class: "timeline-tools" }, find, order,
    button("in", "Zoom in", () => act.zoom(scene, 1 / 2)),
    button("out", "Zoom out", () => act.zoom(scene, 2)), fit,
    button("all", "Show all", () => act.zoom(scene, 1e15)), path, words);
  return [bar, () => {
    if (find.value !== state.get("timeline.find")) find.value = state.get("timeline.find");
    order.value = state.get("timeline.order") || usualOrder(model);
    path.ariaPressed = String(scene.showsPath);
    path.disabled = !model.pathFacts && !scene.request;
    path.title = path.disabled ? "It needs each switch, which this recording does not have." : "";
    words.title = words.textContent = scene.showsPath ? pathWords(scene) : "";
    words.hidden = !scene.showsPath;
    fit.disabled = !scene.selection.hasRange && scene.slice < 0 && !scene.request;
  }];
}

/**
 * @param {Scene} scene
 * @returns {HTMLElement} of what the page's own legend leaves out
 */
export function legend({ lanes, model }) {
  const entries = lanes.activity.includes(BLOCKED)
    ? [element("span", {}, swatch("blocked"), "blocked, kind unknown")] : [];
  if (lanes.untraced.length || !model.lengthsAreMeasured) {
    entries.push(element("span", {},
      element("span", { class: "timeline-swatch timeline-hatch" }), "only sampled"));
  }
  return element("div", { class: "timeline-legend" }, ...entries,
    element("span", { class: "timeline-aside" }, HINT));
}

/**
 * @param {Scene} scene
 * @param {HTMLElement} rows which keeps the focus, since the buttons do not last
 * @returns {HTMLElement[]}
 */
export function details(scene, rows) {
  const { lanes, slice, row, at } = scene;
  if (!row) return [];
  /** @type {(name: string, label: string, action: () => void) => HTMLElement} */
  const offer = (name, label, action) => button(name, label, () => {
    action();
    rows.focus();
  });
  const buttons = [offer("close", "Close", () => act.select(scene, undefined, 0))];
  const columns = [slice < 0 ? describeRow(scene, row, at)
    : describeSlice(scene, slice, at, Infinity)];
  if (slice >= 0) {
    columns.push(describeWaker(scene, slice, Infinity));
    buttons.unshift(
      offer("range", "Filter to this slice", () => act.setRange(scene, lanes.rangeOf(slice))));
  }
  const cause = act.cause(scene);
  if (cause >= 0) {
    const label = lanes.stateOf(slice) === BLOCKED ? "Go to the waker" : "Go to its last wait";
    buttons.unshift(offer("follow", label, () => act.goTo(scene, cause)));
  }
  return [...columns.map((lines) => element("div", { class: "timeline-column" }, ...lines)),
    element("div", { class: "timeline-buttons" }, ...buttons)];
}
