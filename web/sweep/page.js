// The page of `dwell sweep`: its table, and plots of one measure.
import { readBundle } from "dwell/bundle.js";
import { element } from "dwell/dom.js";
import { chooser, part, several, table } from "dwell/sheet.js";
import { showPage } from "dwell/shell.js";
import { State } from "dwell/state.js";
import { against, byCell, byState, inOrder } from "dwell/sweep/plots.js";
import { describeMean, measuresOf, remarksOn, settingsOf } from "dwell/sweep/results.js";

/** @type {{sweep: import("dwell/sweep/results.js").Sweep}} */
const { sweep } = await readBundle();
const { cells, parameters } = sweep;
const state = new State();
const measures = measuresOf(sweep);
const numeric = parameters.filter(({ values }) => new Set(values.map(Number)).size > 1 &&
  values.every((value) => value.trim() && Number.isFinite(Number(value))));
const measureChoice = chooser(state, "measure", "Plot", measures.map(({ name }) => name));
const parameterChoice = chooser(state, "parameter", "against", numeric.map(({ name }) => name));
parameterChoice.node.hidden = numeric.length < 2;

/** @param {string} text */
const note = (text) => element("p", { class: "faint" }, text);

/** @returns {HTMLElement} */
function resultTable() {
  /** @type {(style: string) => (column: {name: string}) => [string, string]} */
  const styled = (style) => ({ name }) => [name, style];
  return table(
    [...parameters.map(styled("setting")),
      ...[{ name: "runs" }, ...measures].map(styled("number"))],
    cells.map((cell) => {
      const failed = cell.runs.filter((run) => run.failed).length;
      const good = cell.runs.length - failed;
      return { cells: [...parameters.map(({ name }) => element("bdi", {}, cell.parameters[name])),
        element("span", {}, String(good),
          failed ? element("span", { class: "warning" }, ` (${failed} failed)`) : ""),
        ...measures.map((measure) => (good ? describeMean(cell, measure) : "–"))] };
    }));
}

/** @returns {HTMLElement | string} */
function troubles() {
  const rows = cells.flatMap((cell) => cell.runs.flatMap((run) => remarksOn(run).map((remark) =>
    ({ cells: [settingsOf(cell), String(run.number), remark] }))));
  return rows.length ? part("troubles", "Failed runs and warnings",
    table([["cell", "prose"], ["run", "number"], ["", "prose warning"]], rows)) : "";
}

const plots = element("div");
function draw() {
  const measure = measures[measureChoice.chosen()];
  const scene = { cells, measure, width: plots.clientWidth };
  const what = measure.isTime ? `${measure.name} time` : measure.name;
  const parameter = numeric[parameterChoice.chosen()];
  plots.replaceChildren(
    part("by-cell", `Each run's ${what}`,
      note("The line is the mean, and the band a standard deviation. × is a failed run."),
      byCell(scene)),
    parameter ? part("against", `Mean ${what} against ${parameter.name}`,
      ...against(scene, parameter)) : "",
    part("by-state", "Time by state", note("Of all threads together, in the mean run."),
      ...byState(scene)),
    part("in-order", "The runs in their order",
      note(`Each run's ${what} against its cell's mean. A slope or a step means drift.`),
      ...inOrder(scene)));
}

const runs = cells.reduce((sum, cell) => sum + cell.runs.length, 0);
showPage(state, {
  title: sweep.command.join(" "),
  facts: [several(cells.length, "cell"), several(runs, "run"), `seed ${sweep.seed}`],
  nodes: [
    element("div", { id: "tabs", class: "toolbar of-sweep" },
      measureChoice.node, parameterChoice.node),
    element("main", {}, element("section", { id: "sweep" }, element("div", { class: "sheet" },
      sweep.interrupted ? element("p", { class: "warning" },
        "The sweep was interrupted. These are the runs that it had finished.") : "",
      element("div", { class: "results" }, resultTable()),
      note("Mean ± standard deviation. Failed runs are not in the statistics."),
      plots, troubles())))],
  draw,
});
