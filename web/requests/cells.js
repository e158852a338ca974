// The geometry of the heat map: time across, and the logarithm of the latency upwards.
import { endOf, UNANSWERED } from "dwell/requests/data.js";

/** @typedef {import("dwell/requests/data.js").Brush} Brush */
/**
 * @typedef {object} Cells
 * @property {number} from
 * @property {number} to
 * @property {number} lowNs the bottom edge
 * @property {number} highNs the top edge
 * @property {number} columns
 * @property {number} rows
 * @property {Float64Array} counts by row and then column, from the bottom left
 * @property {Int32Array} longest the longest request in each, or -1
 */

const FEWEST_DOUBLINGS = 4;

/**
 * @param {Cells} cells
 * @param {number} at a moment
 * @returns {number} from 0 to `columns`
 */
export const columnAt = ({ from, to, columns }, at) =>
  Math.min(Math.max((at - from) / (to - from), 0), 1) * columns;

/**
 * @param {Cells} cells
 * @param {number} ns a latency
 * @returns {number} from 0 to `rows`
 */
export const rowAt = ({ lowNs, highNs, rows }, ns) =>
  Math.min(Math.log(Math.max(ns / lowNs, 1)) / Math.log(highNs / lowNs), 1) * rows;

/** @type {(cells: Cells, column: number) => number} */
const momentOf = ({ from, to, columns }, column) =>
  Math.round(from + column * (to - from) / columns);
/** @type {(cells: Cells, row: number) => number} */
const latencyOf = ({ lowNs, highNs, rows }, row) =>
  Math.floor(lowNs * (highNs / lowNs) ** (row / rows));

/**
 * @param {import("dwell/requests/data.js").Model} model
 * @param {number[]} longestFirst at least one request
 * @param {Pick<Cells, "from" | "to" | "columns" | "rows">} frame
 * @returns {Cells}
 */
export function countCells(model, longestFirst, frame) {
  const { ns, weight, flags } = model.requests;
  // One that the recording's end cut short says nothing of how short they get.
  const shortest = longestFirst.findLast((at) => !(flags[at] & UNANSWERED));
  const [least, most] = [shortest ?? longestFirst[longestFirst.length - 1], longestFirst[0]]
    .map((at) => Math.max(ns[at], 1));
  const margin = 2 ** (Math.max(FEWEST_DOUBLINGS - Math.log2(most / least), 1) / 2);
  const size = frame.columns * frame.rows;
  const cells = { ...frame, lowNs: least / margin, highNs: most * margin,
    counts: new Float64Array(size), longest: new Int32Array(size).fill(-1) };
  for (const request of longestFirst) {
    const column = Math.min(Math.floor(columnAt(cells, endOf(model, request))), frame.columns - 1);
    const cell = Math.floor(rowAt(cells, ns[request])) * frame.columns + column;
    cells.counts[cell] += weight[request];
    if (cells.longest[cell] < 0) cells.longest[cell] = request;
  }
  return cells;
}

/** @typedef {Record<"left" | "right" | "bottom" | "top", number>} Box In columns and rows. */

/**
 * @param {Cells} cells
 * @param {Box} box
 * @returns {Brush} which is open where the box reaches an edge
 */
export function brushOf(cells, { left, right, bottom, top }) {
  return {
    from: left > 0 ? momentOf(cells, left) : -Infinity,
    to: right < cells.columns ? momentOf(cells, right) : Infinity,
    over: bottom > 0 ? latencyOf(cells, bottom) : 0,
    under: top < cells.rows ? latencyOf(cells, top) : Infinity,
  };
}

/**
 * @param {Cells} cells
 * @param {Brush} brush
 * @returns {Box}
 */
export function boxOf(cells, { from, to, over, under }) {
  return { left: columnAt(cells, from), right: columnAt(cells, to),
    bottom: rowAt(cells, over), top: rowAt(cells, under) };
}

/**
 * @param {Cells} cells
 * @param {Box} box
 * @param {string} key with "Shift" before it if that was held
 * @returns {Box | undefined} as the key leaves it; nothing if the key has no meaning here
 */
export function pressed({ columns, rows }, box, key) {
  const [left, right, bottom, top] = [box.left, box.right, box.bottom, box.top].map(Math.round);
  const width = right - left;
  /** @type {(start: number, wanted: number) => Partial<Box>} */
  const across = (start, wanted) => {
    const length = Math.min(Math.max(Math.round(wanted), 1), columns);
    const first = Math.min(Math.max(Math.round(start), 0), columns - length);
    return { left: first, right: first + length };
  };
  const step = Math.ceil(width / 4);
  const change = {
    "ArrowUp": { bottom: Math.min(bottom + 1, top - 1) },
    "ArrowDown": { bottom: Math.max(bottom - 1, 0) },
    "ShiftArrowUp": { top: Math.min(top + 1, rows) },
    "ShiftArrowDown": { top: Math.max(top - 1, bottom + 1) },
    "ArrowLeft": across(left - step, width),
    "ArrowRight": across(left + step, width),
    "+": across(left + width / 4, width / 2),
    "=": across(left + width / 4, width / 2),
    "-": across(left - width / 2, 2 * width),
  }[key];
  return change && { ...box, ...change };
}
