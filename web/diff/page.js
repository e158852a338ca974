// The page of `dwell diff -o`. It holds one cell of two sweeps at a time.
import { readBundle } from "dwell/bundle.js";
import { element } from "dwell/dom.js";
import { KEY_HELP } from "dwell/key_help.js";
import { helpButton } from "dwell/keys.js";
import { legend } from "dwell/legend.js";
import { selector } from "dwell/selection.js";
import { chooser, several } from "dwell/sheet.js";
import { showPage } from "dwell/shell.js";
import { State } from "dwell/state.js";
import { makeTabs } from "dwell/tabs.js";
import { answerView } from "dwell/diff/answer.js";
import { verdictOf } from "dwell/diff/changes.js";
import { flameView } from "dwell/diff/flame.js";
import { completeStacks } from "dwell/diff/pairs.js";
import { timelinesView } from "dwell/diff/timelines.js";

/** @type {{diffs: import("dwell/diff/changes.js").Diff[]}} */
const { diffs } = await readBundle();
const state = new State();
const cells = chooser(state, "cell", "Cell",
  diffs.map((each) => `${each.cell}: ${verdictOf(each)}`));
const cell = cells.chosen();
const diff = diffs[cell];
const stacks = completeStacks(await readBundle(`${cell}-2`));
const models = await Promise.all(diff.shownRuns.map((_, side) => readBundle(`${cell}-${side}`)));

// Threads, frames and moments mean nothing in another cell.
cells.node.addEventListener("change", () => {
  const kept = ["cell", "tab", "theme", "search", "activities"]
    .map((key) => [key, state.get(key)]).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(kept)}`);
  location.reload();
});
addEventListener("popstate", () => cells.chosen() === cell || location.reload());

const tabs = makeTabs(state, [
  ["answer", "What changed", (panel) => answerView(panel, diff, state)],
  ["flame", "Flame graph", (panel) => flameView(panel, diff, stacks, state)],
  ["timeline", "Timelines", (panel) => timelinesView(panel, diff, models, state)],
]);
const activities = legend({ model: stacks, state, selection: selector(stacks, state) });
cells.node.hidden = diff.cell === null;
showPage(state, {
  title: `A: ${diff.before.name}  →  B: ${diff.after.name}`,
  facts: [`${several(diff.before.runs.length, "run")} against ${diff.after.runs.length}`],
  buttons: [helpButton({ "Flame graph": KEY_HELP["Flame graph"], "Timelines": KEY_HELP.Timeline })],
  nodes: [element("div", { id: "tabs", class: "of-diff" }, tabs.list, cells.node,
    element("div", { id: "filters" }, activities.node)), tabs.main],
  draw() {
    activities.node.hidden = !["flame", "timeline"].includes(state.get("tab"));
    activities.node.dataset.tab = state.get("tab");
    activities.update();
    tabs.draw();
  },
});
