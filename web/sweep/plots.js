// The four plots of a sweep.
import { element } from "dwell/dom.js";
import { swatch } from "dwell/legend.js";
import { STATES } from "dwell/model.js";
import { amount } from "dwell/sheet.js";
import { Plot, roundAxis, seriesKey, styleOf } from "dwell/sweep/plot.js";
import { describeMean, describeRun, settingsOf } from "dwell/sweep/results.js";

/** @typedef {import("dwell/sweep/results.js").Cell} Cell */
/** @typedef {import("dwell/sweep/results.js").Run} Run */
/** @typedef {import("dwell/sweep/results.js").Measure} Measure */
/** @typedef {{cells: Cell[], measure: Measure, width: number}} Scene */

const ROW = 30;
const HEIGHT = 260;
/** The ratio of its ends from which a parameter's axis is logarithmic. */
const WIDE_RANGE = 16;

/**
 * @param {(number | null)[]} values
 * @param {boolean} isTime
 */
function amountAxis(values, isTime) {
  return roundAxis(values.map((value) => value ?? 0), (value) => amount(value, isTime));
}

/**
 * @param {Cell} cell
 * @param {Measure} measure
 * @returns {number[]} a standard deviation below its mean, the mean, and one above; or none
 */
function spreadOf({ summary }, measure) {
  const { mean = null, stddev = null } = measure.of(summary) ?? {};
  return mean === null ? [] : [Math.max(mean - (stddev ?? 0), 0), mean, mean + (stddev ?? 0)];
}

/**
 * @param {Scene} scene
 * @param {import("dwell/sweep/plot.js").Axis} across
 * @param {string} label
 * @returns {Plot} with a row for each cell
 */
function cellRows({ cells, width }, across, label) {
  const labels = cells.map((cell) => settingsOf(cell));
  const left = Math.min(Math.max(...labels.map(({ length }) => 7 * length + 17), 90), width / 3);
  return new Plot({ width, height: ROW * cells.length + 36, left, label }, across, {
    part: (row) => 1 - (row + 0.5) / cells.length, ticks: labels.map((text, row) => [row, text]) });
}

/**
 * @param {Plot} plot
 * @param {{x: number, y: number, series: number}} place
 * @param {Cell} cell
 * @param {Run} run
 * @param {Measure} measure
 */
function addRun(plot, { x, y, series }, cell, run, measure) {
  const describe = () => describeRun(cell, run, measure);
  if (run.failed) {
    plot.add("path", { class: "failed", d: `M${x - 4} ${y - 4}l8 8m0 -8l-8 8` }, describe);
  } else {
    plot.add("circle", { class: "run", cx: x, cy: y, r: 3.5, style: styleOf(series) }, describe);
  }
}

/**
 * A failed run does not stretch the axis, and so may lie at its end.
 * @param {Scene} scene
 * @returns {SVGElement}
 */
export function byCell(scene) {
  const { cells, measure } = scene;
  const values = cells.flatMap((cell) => [...spreadOf(cell, measure),
    ...cell.runs.filter((run) => !run.failed).map((run) => measure.of(run))]);
  const plot = cellRows(scene, amountAxis(values, measure.isTime), `${measure.name} by cell`);
  cells.forEach((cell, row) => {
    const [y, [low, mean, high]] = [plot.y(row), spreadOf(cell, measure).map((at) => plot.x(at))];
    if (mean !== undefined) {
      plot.add("rect", { class: "spread", x: low, y: y - 11, width: high - low, height: 22,
        style: styleOf(row) }, () => [describeMean(cell, measure)]);
      plot.add("path", { class: "mean", d: `M${mean} ${y - 12}v24` });
    }
    cell.runs.forEach((run, at) => {
      if (measure.of(run) === null && !run.failed) return;
      const down = 14 * ((at + 0.5) / cell.runs.length - 0.5);
      const x = plot.x(measure.of(run) ?? 0);
      addRun(plot, { x, y: y + down, series: row }, cell, run, measure);
    });
  });
  return plot.node;
}

/**
 * @param {string[]} texts numbers, not all the same
 * @returns {import("dwell/sweep/plot.js").Axis & {isLogarithmic: boolean}}
 */
function parameterAxis(texts) {
  const sorted = texts.toSorted((a, b) => Number(a) - Number(b));
  const [least, most] = [Number(sorted[0]), Number(sorted.at(-1))];
  const isLogarithmic = least > 0 && most / least >= WIDE_RANGE &&
    Number(sorted[sorted.length >> 1]) < most / 3;
  const scale = isLogarithmic ? Math.log : Number;
  return {
    isLogarithmic, ticks: sorted.map((text) => [Number(text), text]),
    part: (value) => 0.02 + (0.96 * (scale(value) - scale(least))) / (scale(most) - scale(least)),
  };
}

/**
 * A line has a gap at a cell with no finished run.
 * @param {Scene} scene
 * @param {{name: string, values: string[]}} parameter
 * @returns {(Node | string)[]}
 */
export function against({ cells, measure, width }, { name, values }) {
  const across = parameterAxis(values);
  const plot = new Plot({ width, height: HEIGHT, label: `${measure.name} against ${name}` }, across,
    amountAxis(cells.flatMap((cell) => spreadOf(cell, measure)), measure.isTime));
  const settings = [...new Set(cells.map((cell) => settingsOf(cell, name)))];
  const valueOf = (/** @type {Cell} */ cell) => Number(cell.parameters[name]);
  settings.forEach((setting, series) => {
    const style = styleOf(series);
    let [line, move] = ["", "M"];
    for (const cell of cells.filter((each) => settingsOf(each, name) === setting)
      .sort((a, b) => valueOf(a) - valueOf(b))) {
      const [low, mean, high] = spreadOf(cell, measure).map((at) => plot.y(at));
      const x = plot.x(valueOf(cell));
      if (mean !== undefined) {
        line += `${move}${x} ${mean}`;
        plot.add("path", { class: "whisker", d: `M${x - 4} ${low}h8m-4 0V${high}m-4 0h8`, style });
        plot.add("circle", { class: "point", cx: x, cy: mean, r: 4, style }, () => [
          element("strong", {}, settingsOf(cell)),
          element("div", {}, describeMean(cell, measure))]);
      }
      move = mean === undefined ? "M" : "L";
    }
    plot.add("path", { class: "line", d: line, style });
  });
  return [plot.node, element("p", { class: "faint axis" }, name,
    across.isLogarithmic ? " (logarithmic)" : ""), seriesKey(settings)];
}

/**
 * @param {Scene} scene
 * @returns {(Node | string)[]}
 */
export function byState(scene) {
  const means = scene.cells.map(({ summary }) =>
    STATES.map((state) => summary?.[`${state}_s`]?.mean ?? 0));
  const totals = means.map((parts) => parts.reduce((sum, seconds) => sum + seconds));
  const plot = cellRows(scene, amountAxis(totals, true), "Time by state");
  means.forEach((parts, row) => {
    let from = 0;
    parts.forEach((seconds, at) => {
      const [x, right] = [plot.x(from), plot.x(from += seconds)];
      plot.add("rect", { class: STATES[at], x, y: plot.y(row) - 9, width: right - x, height: 18,
        style: `fill: var(--${STATES[at]})` }, () => [`${STATES[at]} ${amount(seconds, true)}`]);
    });
  });
  return [plot.node, element("p", { class: "key" },
    ...STATES.map((state) => element("span", {}, swatch(state), state)))];
}

/**
 * @param {Scene} scene
 * @returns {(Node | string)[]}
 */
export function inOrder({ cells, measure, width }) {
  const points = cells.flatMap((cell, series) => cell.runs.map((run) => ({ cell, series, run,
    off: (measure.of(run) ?? NaN) / (measure.of(cell.summary)?.mean ?? NaN) - 1 })));
  const shown = points.filter(({ run, off }) => !run.failed && Number.isFinite(off));
  const reach = shown.reduce((most, { off }) => Math.max(most, Math.abs(off)), 0.02);
  const plot = new Plot({ width, height: HEIGHT, label: "The runs in their order" },
    roundAxis(points.map(({ run }) => run.order), String, 1),
    roundAxis([-Math.min(reach, 1), reach],
      (off) => `${off > 0 ? "+" : ""}${Number((100 * off).toFixed(1))}%`));
  const failed = points.filter(({ run }) => run.failed);
  for (const { cell, series, run, off } of [...shown, ...failed]) {
    addRun(plot, { x: plot.x(run.order), y: plot.y(run.failed ? -Infinity : off), series },
      cell, run, measure);
  }
  return [plot.node, seriesKey(cells.map((cell) => settingsOf(cell)))];
}
