// The JSON of `dwell sweep`, which docs/sweep.md describes, and what can be plotted of it.
import { element } from "dwell/dom.js";
import { amount } from "dwell/sheet.js";

/** @typedef {Record<"mean" | "stddev" | "median" | "min" | "max", number | null>} Summary */
/** @typedef {"elapsed_s" | "running_s" | "runnable_s" | "blocked_s" | "switches"} Key */
/**
 * @template T
 * @typedef {Record<Key, T | null> & {counters: Record<string, T | null> | null}} Figures
 */
/**
 * @typedef {Figures<number> &
 *   {number: number, order: number, path: string, failed: string | null, warnings: string[]}} Run
 */
/**
 * @typedef {{name: string, parameters: Record<string, string>, runs: Run[],
 *   summary: Figures<Summary> | null}} Cell
 */
/**
 * @typedef {{command: string[], seed: number, interrupted: boolean,
 *   parameters: {name: string, values: string[]}[], cells: Cell[]}} Sweep
 */
/**
 * @typedef {object} Measure
 * @property {string} name
 * @property {boolean} isTime
 * @property {<T>(figures: Figures<T> | null) => T | null} of a run or a summary
 */

/** @type {Key[]} */
const KEYS = ["elapsed_s", "running_s", "runnable_s", "blocked_s", "switches"];

/**
 * @param {Sweep} sweep
 * @returns {Measure[]}
 */
export function measuresOf({ cells }) {
  const counters = new Set(
    cells.flatMap(({ runs }) => runs.flatMap((run) => Object.keys(run.counters ?? {}))));
  return [
    ...KEYS.map((key) => /** @type {Measure} */ ({ name: key.replace(/_s$/, ""),
      isTime: key.endsWith("_s"), of: (figures) => figures?.[key] ?? null })),
    ...[...counters].map((name) => /** @type {Measure} */ ({
      name, isTime: false, of: (figures) => figures?.counters?.[name] ?? null }))];
}

/**
 * @param {Cell} cell
 * @param {string} [without] a parameter
 * @returns {string}
 */
export function settingsOf({ parameters }, without) {
  return Object.entries(parameters).filter(([name]) => name !== without)
    .map(([name, value]) => `${name}=${value}`).join(", ");
}

/**
 * @param {Cell} cell
 * @param {Measure} measure
 * @returns {string} its mean and standard deviation
 */
export function describeMean({ summary }, { of, isTime }) {
  const { mean = null, stddev = null } = of(summary) ?? {};
  return amount(mean, isTime) + (stddev === null ? "" : ` ± ${amount(stddev, isTime)}`);
}

/**
 * @param {Cell} cell
 * @param {Run} run
 * @param {Measure} measure
 * @returns {HTMLElement[]}
 */
export function describeRun(cell, run, measure) {
  return [
    element("strong", {}, [settingsOf(cell), `run ${run.number}`].filter(Boolean).join(", ")),
    element("div", {}, `${measure.name} ${amount(measure.of(run), measure.isTime)}`),
    element("div", { class: "faint" }, run.path ?? ""),
    ...remarksOn(run).map((remark) => element("div", { class: "warning" }, remark))];
}

/**
 * @param {Run} run
 * @returns {string[]}
 */
export function remarksOn({ failed, warnings }) {
  return [...(failed ? [`Failed: ${failed}`] : []), ...warnings];
}
