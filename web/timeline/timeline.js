// The timeline: a row for each thread, CPU and counter.
//
// Its keys of the state, all under `timeline.`: `from` and `to` are what is in view; `at`, with
// `thread` or another `row`, is what is selected; `toggled` lists the groups that were opened or
// closed; and `find`, `order` and `path` are the controls. `request` is the id of one whose path
// takes the place of the whole time's.
import { colour, element } from "dwell/dom.js";
import { SPREAD } from "dwell/model.js";
import { endOf, pathOf } from "dwell/requests/data.js";
import { nameOf } from "dwell/requests/describe.js";
import { fitted, frame, look, sliceIn } from "dwell/timeline/actions.js";
import { firstAfter, Lanes } from "dwell/timeline/data.js";
import { draw } from "dwell/timeline/draw.js";
import { listen } from "dwell/timeline/input.js";
import { AXIS } from "dwell/timeline/marks.js";
import { details, legend, toolbar } from "dwell/timeline/panes.js";
import { layOut } from "dwell/timeline/rows.js";

/** @typedef {import("dwell/timeline/data.js").Range} Range */
/** @typedef {import("dwell/timeline/rows.js").Row} Row */

/**
 * @typedef {object} Scene All that is drawn.
 * @property {import("dwell/timeline/data.js").Model} model
 * @property {Lanes} lanes
 * @property {import("dwell/state.js").State} state
 * @property {import("dwell/selection.js").Selection} selection
 * @property {number} spanNs the most that can be in view: the run, or a longer one beside it
 * @property {Range} view
 * @property {Row[]} rows
 * @property {Row} [row] the selected one
 * @property {number} at the selected moment
 * @property {number} slice the selected one, or -1
 * @property {boolean} choseItself whether that was chosen here, and so needs no zoom
 * @property {Range} [dragged]
 * @property {boolean} showsPath
 * @property {Range & {id: number, name: string}} [request] whose path that is
 * @property {Record<string, string>} colours
 * @property {number} width in CSS pixels, with the gutter
 * @property {number} height
 * @property {number} gutter
 * @property {number} scrollTop
 */

const COLOURS = ["background", "surface", "border", "text", "faint", "accent", "slow"];
const GUTTER = 230;
const LEGIBLE_PIXELS = 6;

/**
 * A link may name a wait by its start, which is rounded, and so may lie in the slice before.
 * @param {Scene} scene
 * @param {number} thread
 * @returns {number} the slice, or -1
 */
function linkedSlice({ lanes, model: { samples }, at }, thread) {
  const { first, end } = lanes.samples[thread];
  const sample = firstAfter(samples.start, at, first, end) - 1;
  const isStart = sample >= first && samples.start[sample] === at &&
    (samples.flags[sample] & 3) !== SPREAD;
  return lanes.sliceAt(thread, isStart ? at + samples.length[sample] / 2 : at);
}

/** @param {Scene} scene */
function readRequest(scene) {
  const model = /** @type {import("dwell/requests/data.js").Model} */ (
    /** @type {unknown} */ (scene.model));
  const id = scene.state.number("timeline.request", NaN);
  const at = model.requests?.id.indexOf(id) ?? -1; // the page of a diff has none
  if (at < 0 ? !scene.request : scene.request?.id === id) return;
  scene.request = at < 0 ? undefined
    : { id, name: nameOf(model, at), from: model.requests.start[at], to: endOf(model, at) };
  scene.lanes.follow(at < 0 ? scene.model.path : pathOf(model, at));
}

/** @param {Scene} scene */
function readState(scene) {
  const { state, model, lanes } = scene;
  scene.view = fitted(scene.spanNs, {
    from: state.number("timeline.from", 0), to: state.number("timeline.to", scene.spanNs) });
  readRequest(scene);
  scene.showsPath = Boolean(scene.request || (state.get("timeline.path") && model.pathFacts));
  scene.at = state.number("timeline.at", NaN);
  const thread = state.number("timeline.thread", -1);
  const pinned = [];
  scene.slice = -1;
  if (model.threads[thread]) {
    if (Number.isNaN(scene.at)) scene.at = model.threads[thread].start;
    scene.slice = linkedSlice(scene, thread);
    const waking = scene.slice < 0 ? -1 : lanes.wakingSlice(scene.slice);
    pinned.push(thread, waking < 0 ? thread : lanes.threadOf(waking));
  }
  scene.rows = layOut(scene, pinned);
  const id = pinned.length ? `thread${thread}` : state.get("timeline.row");
  scene.row = Number.isNaN(scene.at) ? undefined : scene.rows.find((row) => row.id === id);
  if (scene.row && !pinned.length) scene.slice = sliceIn(scene, scene.row, scene.at);
}

/**
 * Brings what is selected into view.
 * @param {Scene} scene
 * @param {HTMLElement} scroller
 */
function reveal(scene, scroller) {
  const { row, view, at, slice } = scene;
  if (!row) return;
  const room = scene.height - AXIS - row.height;
  if (row.top < scroller.scrollTop || row.top > scroller.scrollTop + room) {
    scroller.scrollTop = row.top - room / 2;
  }
  const span = view.to - view.from;
  const range = slice < 0 ? { from: at, to: at } : scene.lanes.rangeOf(slice);
  const pixels = ((range.to - range.from) / span) * (scene.width - scene.gutter);
  const isCut = range.from < view.from || range.to > view.to;
  if (slice >= 0 && !scene.choseItself && (pixels < LEGIBLE_PIXELS || isCut)) {
    frame(scene, range, pixels < LEGIBLE_PIXELS ? 10 : 1);
  } else if (at < view.from || at > view.to) {
    look(scene, { from: at - span / 2, to: at + span / 2 });
  }
}

/**
 * @param {import("dwell/view.js").Page} page
 * @param {number} spanNs
 * @returns {Scene}
 */
function emptyScene(page, spanNs) {
  const model = /** @type {Scene["model"]} */ (page.model);
  return {
    model, lanes: new Lanes(model), state: page.state, selection: page.selection(), spanNs,
    view: { from: 0, to: 1 }, rows: [], at: NaN, slice: -1, choseItself: false, showsPath: false,
    colours: {}, width: 0, height: 0, gutter: 0, scrollTop: 0,
  };
}

/**
 * @param {HTMLElement} panel
 * @param {import("dwell/view.js").Page} page
 * @param {number} [spanNs] see Scene
 * @returns {() => void} as for any View
 */
export function timelineView(panel, page, spanNs = page.model.durationNs) {
  if (page.model.hasSums) {
    panel.append(element("p", { class: "empty" }, "There is no timeline: a server keeps sums of ",
      "time, and not when each thread ran or what woke it. For that, view a recording from the ",
      "host itself."));
    return () => {};
  }
  const scene = emptyScene(page, spanNs);
  const canvas = element("canvas");
  const extent = element("div", {}, canvas);
  const scroller = element("div", {
    "class": "timeline-rows", "tabindex": 0, "role": "application",
    "aria-label": "Timeline. The arrow keys select a slice, and Enter follows its waker.",
  }, extent);
  const pane = element("div", { "class": "timeline-details", "aria-live": "polite" });
  const [bar, updateBar] = toolbar(scene);
  panel.append(bar, scroller, pane, legend(scene));
  // An empty change has the frame call us, at most once for each picture.
  listen(scroller, canvas, scene, () => page.state.set({}, { isStep: false }));

  let shown = "";
  return () => {
    scene.selection = page.selection();
    scene.colours = Object.fromEntries(COLOURS.map((name) => [name, colour(name)]));
    readState(scene);
    updateBar();
    pane.hidden = !scene.row;
    const last = scene.rows[scene.rows.length - 1];
    extent.style.height = `${AXIS + last.top + last.height}px`;
    [scene.width, scene.height] = [scroller.clientWidth, scroller.clientHeight];
    scene.gutter = Math.min(GUTTER, Math.round(scene.width / 3));
    const selected = `${scene.row?.id} ${scene.at}`;
    if (selected !== shown) {
      reveal(scene, scroller);
      pane.replaceChildren(...details(scene, scroller));
    }
    [shown, scene.choseItself, scene.scrollTop] = [selected, false, scroller.scrollTop];
    draw(canvas, scene);
    // Where things are, for whatever drives the page from outside.
    Object.assign(canvas.dataset, { gutter: scene.gutter, rows: scene.rows.length,
      ...scene.view,
      selectedY: scene.row ? AXIS + scene.row.top + scene.row.height / 2 - scene.scrollTop : "" });
  };
}
