// The page of `dwell view`: its frame, and which view shows.
import { readBundle } from "dwell/bundle.js";
import { element } from "dwell/dom.js";
import { selector } from "dwell/selection.js";
import { State } from "dwell/state.js";
import { themeSwitch } from "dwell/theme.js";
import { hideTooltip } from "dwell/tooltip.js";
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
];

const model = await readBundle();
const state = new State();
const page = { model, state, selection: selector(model, state) };
const tabs = VIEWS.map(([name, label, view]) => ({
  name, view,
  button: element("button", { role: "tab", onclick: () => state.set({ tab: name }) }, label),
  panel: element("section", { id: name, role: "tabpanel", hidden: true }),
  update: /** @type {(() => void) | undefined} */ (undefined),
}));

function draw() {
  const shown = tabs.find((tab) => tab.name === state.get("tab")) ?? tabs[0];
  if (shown.panel.hidden) hideTooltip();
  for (const tab of tabs) {
    tab.panel.hidden = tab !== shown;
    tab.button.ariaSelected = String(tab === shown);
  }
  (shown.update ??= shown.view(shown.panel, page))();
  delete document.body.dataset.busy;
}

function drawSoon() {
  if (!("busy" in document.body.dataset)) requestAnimationFrame(draw);
  document.body.dataset.busy = "";
}

document.title = `${model.title} · dwell`;
document.body.append(
  element("nav", { role: "tablist" }, ...tabs.map((tab) => tab.button)),
  element("main", {}, ...tabs.map((tab) => tab.panel)));
state.listen(drawSoon);
addEventListener("resize", drawSoon);
document.querySelector("nav")?.append(themeSwitch(state, drawSoon));
draw();
