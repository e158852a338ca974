// The page of `dwell view`: its frame, and which view shows.
import { readBundle } from "dwell/bundle.js";
import { element } from "dwell/dom.js";
import { time } from "dwell/figures.js";
import { filterBar } from "dwell/filter_bar.js";
import { KEY_HELP } from "dwell/key_help.js";
import { helpButton } from "dwell/keys.js";
import { requestsView } from "dwell/requests/requests.js";
import { selector } from "dwell/selection.js";
import { showPage } from "dwell/shell.js";
import { State } from "dwell/state.js";
import { makeTabs } from "dwell/tabs.js";
import { flameView } from "dwell/stacks/flame.js";
import { functionsView } from "dwell/stacks/functions.js";
import { treeView } from "dwell/stacks/tree.js";
import { summaryView } from "dwell/summary.js";
import { timelineView } from "dwell/timeline/timeline.js";
import { waitsView } from "dwell/waits/waits.js";

/**
 * @typedef {object} Page What each view is given.
 * @property {import("dwell/model.js").Model} model
 * @property {State} state
 * @property {() => import("dwell/selection.js").Selection} selection
 */

/**
 * Fills its panel when first shown. What it returns is called while it shows: after a change of the
 * state, the size or the theme, at most once a frame.
 * @typedef {(panel: HTMLElement, page: Page) => () => void} View
 */

/** @type {[string, string, View][]} */
const VIEWS = [
  ["summary", "Summary", summaryView],
  ["flame", "Flame graph", flameView],
  ["tree", "Call tree", treeView],
  ["functions", "Functions", functionsView],
  ["timeline", "Timeline", timelineView],
  ["waits", "Waits", waitsView],
  ["requests", "Requests", requestsView],
];

const model = /** @type {Page["model"]} */ (await readBundle());
const state = new State();
const page = { model, state, selection: selector(model, state) };
const tabs = makeTabs(state, VIEWS.map(([name, label, view]) =>
  [name, label, (panel) => view(panel, page)]));
const filters = filterBar(page);

const target = model.processes.find(({ pid }) => model.title === `-p ${pid}`);
const title = target ? `${target.label} (pid ${target.pid})` : model.title;
const started = new Date(model.startMs).toISOString().replace(/T(.*)\..*/, " $1 UTC");
const hosts = new Set(model.processes.map(({ host }) => host || model.host));
const place = hosts.size > 1 ? `${hosts.size} hosts` : [...hosts][0] ?? model.host;
const facts = [time(model.durationNs), place, started, `${model.engine} engine`];
showPage(state, {
  title, facts,
  buttons: [helpButton(KEY_HELP)],
  nodes: [...filters.nodes, element("div", { id: "tabs" }, tabs.list, filters.search), tabs.main],
  draw() {
    filters.update();
    tabs.draw();
  },
});
