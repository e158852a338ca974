// The part of the model that the filters select.
import { activityOf, EXACT, STATES } from "dwell/model.js";

/** @typedef {import("dwell/model.js").Model} Model */

/**
 * @typedef {object} Selection It is a new object whenever the filters change, and only then.
 * @property {number} from
 * @property {number} to
 * @property {boolean} hasRange
 * @property {Uint8Array} threads whether each is selected
 * @property {Uint8Array} shares whether each passes the filters other than the range
 * @property {Float64Array} ns the selected time of each share
 * @property {Float64Array} estimatedNs
 * @property {number} totalNs
 */

/**
 * @param {Model} model
 * @param {{from: number, to: number}} range
 * @param {number} piece
 * @returns {number} how much of the piece lies in the range, from 0 to 1
 */
export function partInRange({ pieces }, { from, to }, piece) {
  const start = pieces.start[piece];
  const length = pieces.length[piece];
  if (!length) return Number(start >= from && start <= to);
  return Math.max(Math.min(start + length, to) - Math.max(start, from), 0) / length;
}

/**
 * @param {Model} model
 * @param {Selection} selection
 */
function addPieces(model, selection) {
  const { share, length, extra, flags } = model.pieces;
  for (let piece = 0; piece < share.length; piece++) {
    if (!selection.shares[share[piece]]) continue;
    const ns = partInRange(model, selection, piece) * (length[piece] + extra[piece]);
    selection.ns[share[piece]] += ns;
    if ((flags[piece] & 3) !== EXACT) selection.estimatedNs[share[piece]] += ns;
  }
}

/**
 * @param {Model} model
 * @param {import("dwell/state.js").State} state
 * @returns {Set<number>} empty for all of them
 */
export function chosenThreads(model, state) {
  return new Set(state.list("threads").map(Number).filter((thread) => model.threads[thread]));
}

/**
 * What makes no sense in a filter is ignored.
 * @param {Model} model
 * @param {import("dwell/state.js").State} state
 * @returns {Selection}
 */
function select(model, state) {
  const chosen = chosenThreads(model, state);
  const known = [...STATES, ...model.kinds];
  const activities = new Set(state.list("activities").filter((name) => known.includes(name)));
  const threads = Uint8Array.from(model.threads, (_, at) => Number(!chosen.size || chosen.has(at)));
  const shares = Uint8Array.from(model.shares.thread, (thread, share) => Number(
    threads[thread] && (!activities.size || activities.has(activityOf(model, share)) ||
      activities.has(STATES[model.shares.state[share]]))));

  let from = Math.max(state.number("from", 0), 0);
  let to = Math.min(state.number("to", model.durationNs), model.durationNs);
  if (from >= to) [from, to] = [0, model.durationNs];
  const hasRange = from > 0 || to < model.durationNs;
  /** @param {Float64Array} column */
  const whole = (column) => column.map((ns, share) => (hasRange ? 0 : ns * shares[share]));
  const selection = {
    from, to, hasRange, threads, shares,
    ns: whole(model.shares.ns), estimatedNs: whole(model.shares.estimatedNs), totalNs: 0,
  };
  if (hasRange) addPieces(model, selection);
  selection.totalNs = selection.ns.reduce((sum, ns) => sum + ns, 0);
  return selection;
}

/**
 * @param {Model} model
 * @param {import("dwell/state.js").State} state
 * @returns {() => Selection} gives the present selection, which it works out once
 */
export function selector(model, state) {
  let known = "";
  /** @type {Selection} */
  let selection;
  return () => {
    const filters = ["threads", "activities", "from", "to"].map((key) => state.get(key)).join(";");
    if (filters !== known) selection = select(model, state);
    known = filters;
    return selection;
  };
}
