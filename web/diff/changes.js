// The JSON of `dwell diff`, which docs/diff.md describes, and the words for a change.
import { amount } from "dwell/sheet.js";

/**
 * The figures of a time end in `_s`: see figuresOf().
 * @typedef {{verdict: string, name?: string, function?: string, object?: string, state?: string,
 *   kind?: string, callee?: string, location?: string} & Record<string, any>} Change
 */

/** @typedef {{name: string, runs: {path: string, elapsed_s: number}[]}} Side */

/**
 * @typedef {object} Diff
 * @property {string | null} cell
 * @property {Side} before
 * @property {Side} after
 * @property {boolean} noise_known
 * @property {number} level
 * @property {number} tests
 * @property {Change[]} totals
 * @property {Change[]} counters
 * @property {Change[]} changes
 * @property {Change[]} switches
 * @property {Change[]} objects
 * @property {{key: string, before: string | null, after: string | null}[]} environment
 * @property {boolean} command_hidden
 * @property {{explanation: string, confirm: string | null}[]} causes
 * @property {number[]} shownRuns each side's run that has a timeline; empty if there was no room
 * @property {boolean[]} hasConditions by side
 */

/** @type {Record<string, string>} */
export const MARKS = { significant: "*", untested: "?" };

/** @type {Record<string, string>} */
export const VERDICTS = {
  significant: "significant",
  untested: "large, but the noise is unknown",
  noise: "within the noise",
  small: "too small to matter",
  renamed: "perhaps only renamed by another release of dwell",
  consequence: "a consequence: idle threads last as long as the run",
  doubtful: "doubtful: time with no stack moved the other way",
  unavailable: "unavailable",
};

/** @param {Change} change */
export function standsOut(change) {
  return change.verdict in MARKS;
}

/**
 * @param {Change} change
 * @returns {{isTime: boolean} & Record<"before" | "after" | "low" | "high" | "difference", number>}
 *   NaN for what is unknown
 */
export function figuresOf(change) {
  const isTime = "before_s" in change;
  const [before, after, low, high] = ["before", "after", "low", "high"]
    .map((key) => change[isTime ? `${key}_s` : key] ?? NaN);
  return { isTime, before, after, low, high, difference: after - before };
}

/**
 * @param {number} value
 * @param {boolean} isTime
 * @returns {string}
 */
export function signed(value, isTime) {
  if (Number.isNaN(value)) return "";
  return `${value > 0 ? "+" : value < 0 ? "−" : ""}${amount(Math.abs(value), isTime)}`;
}

/**
 * @param {{before: number, after: number}} figures
 * @returns {string}
 */
export function relative({ before, after }) {
  const ratio = after / before;
  if (Number.isNaN(ratio)) return "";
  if (!before || !after) return before ? "gone" : "new";
  if (ratio >= 3) return `×${amount(ratio, false)}`;
  return `${ratio < 1 ? "−" : "+"}${Math.abs(100 * (ratio - 1)).toFixed(0)}%`;
}

/**
 * @param {Change} change
 * @returns {string}
 */
export function interval(change) {
  const { low, high, isTime } = figuresOf(change);
  return Number.isNaN(low) ? "" : `${signed(low, isTime)} to ${signed(high, isTime)}`;
}

/**
 * @param {Diff} diff
 * @returns {string}
 */
export function verdictOf(diff) {
  const [elapsed] = diff.totals;
  const figures = figuresOf(elapsed);
  const { difference } = figures;
  const way = `${amount(Math.abs(difference), true)} ${difference > 0 ? "longer" : "less"}`;
  if (!diff.noise_known) return `B took ${way} (${relative(figures)}), which may be noise`;
  if (standsOut(elapsed)) return `B takes ${way} (${relative(figures)})`;
  const tables = [diff.totals, diff.counters, diff.changes, diff.switches, diff.objects];
  return tables.flat().some(standsOut) ? "Some things changed, but not clearly the elapsed time"
    : "Nothing changed clearly, not even the elapsed time";
}
