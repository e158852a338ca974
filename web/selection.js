// The part of the model that the filters select.
import { activityOf, STATES } from "dwell/model.js";
import { sumRange } from "dwell/range.js";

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
 * @property {boolean} hasExactTotals whether each thread's time is measured, and not from samples
 */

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
  const part = hasRange ? sumRange(model, { from, to }) : undefined;
  const [ns, estimatedNs] = /** @type {const} */ (["ns", "estimatedNs"]).map((column) =>
    (part ?? model.shares)[column].map((each, share) => each * shares[share]));
  return {
    from, to, hasRange, threads, shares, ns, estimatedNs,
    totalNs: ns.reduce((sum, each) => sum + each, 0),
    hasExactTotals: model.hasExactTotals && !hasRange &&
      (activities.has("blocked") || !model.kinds.some((kind) => activities.has(kind))),
  };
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
