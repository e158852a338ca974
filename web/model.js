// What `analysis` computed, as src/render/page/view*.c hands it over. The page only adds it up.
// Times are nanoseconds from the start of the page's range. A table is an object of columns.

export const STATES = /** @type {const} */ (["running", "runnable", "blocked"]);
export const [RUNNING, RUNNABLE, BLOCKED] = [0, 1, 2];
/** The low two bits of a sample's flags: enum slice_type. */
export const [EXACT, DRAWN, SPREAD] = [0, 1, 2];
/** A sample's flag: its wait reached past an end of the recording. */
export const PARTIAL = 4;
/** enum waker_type */
export const WAKER_TYPES = /** @type {const} */ ([
  "unknown", "thread", "outsider", "timer", "disk", "network", "interrupt", "holder", "idle",
  "throttle",
]);

/**
 * @typedef {object} Thread Those of one process are next to each other.
 * @property {string} name
 * @property {number} tid 0 in sums from a server
 * @property {number} process an index of `processes`
 * @property {number} start
 * @property {number} end
 * @property {number[]} stateNs its exact time in each state
 * @property {number} switches
 * @property {boolean} isIdle
 */

/**
 * The call tree. Call 0 is the root, and a caller comes before its callees. `name` is an index of
 * `texts`, and identifies the function; a kernel function's ends in "_[k]".
 * @typedef {Record<"caller" | "name" | "isKernel", Float64Array>} Calls
 */

/**
 * The time of one thread in one state at one stack. `call` is the whole stack, and `selfCall` the
 * call whose self time it is: for a wait, its user stack. `site` is the function that names it and
 * `location` its file and line; these two, `object` and `operation` are indexes of `texts`.
 * @typedef {Record<"thread" | "state" | "kind" | "call" | "selfCall" | "object" | "operation" |
 *   "site" | "location" | "ns" | "estimatedNs" | "waits" | "isIdle", Float64Array>} Shares
 */

/**
 * The samples, where they were seen. A thread's are next to each other, by start. A sample's wait
 * lasted `length + cutOff`. `waker` is an index of `wakers`, or -1.
 * @typedef {Record<"share" | "start" | "length" | "cutOff" | "flags" | "waker",
 *   Float64Array>} Samples
 */

/**
 * `thread` is -1 for one that is not on the page, `name` an index of `texts`, and `call` its stack.
 * @typedef {Record<"type" | "thread" | "name" | "pid" | "call", Float64Array>} Wakers
 */

/**
 * @typedef {object} Model
 * @property {string} title
 * @property {string} host
 * @property {string} engine
 * @property {number} startMs since the Unix epoch
 * @property {number} offsetNs of the page's range from the start of the recording
 * @property {number} durationNs
 * @property {boolean} lengthsAreMeasured false if the engine polled
 * @property {string[]} kinds the names of the kinds of wait; the first is ""
 * @property {string[]} texts untrusted names; the first is ""
 * @property {boolean} hasSums whether any of it was pulled from a server
 * @property {{pid: number, label: string, host: string}[]} processes `host` is "" if there is one
 * @property {Thread[]} threads
 * @property {Calls} calls
 * @property {Shares} shares
 * @property {boolean} hasExactTotals whether the threads' `stateNs` are measured
 * @property {Record<"sample" | "skip" | "longer" | "extra", Float64Array>} packedSlices see
 *   slicesOf()
 * @property {Samples} samples
 * @property {Wakers} wakers
 */

/**
 * @param {Model} model
 * @param {number} call
 * @returns {number[]} the calls from the root down to it, without the root
 */
export function callPath(model, call) {
  const path = [];
  for (let at = call; at; at = model.calls.caller[at]) path.push(at);
  return path.reverse();
}

/**
 * @param {Model} model
 * @param {number} call
 * @returns {string}
 */
export function callName(model, call) {
  return model.texts[model.calls.name[call]];
}

/**
 * @param {Model} model
 * @param {number} process
 * @returns {string} " on web1", or "" if there is but one host
 */
export function onHost({ processes }, process) {
  const { host } = processes[process];
  return host && ` on ${host}`;
}

/**
 * @param {Model} model
 * @param {number} process
 * @returns {string} what follows its label to tell it from its like: " (pid 12) on web1"
 */
export function processIdentity(model, process) {
  const { pid } = model.processes[process];
  return (pid ? ` (pid ${pid})` : "") + onHost(model, process);
}

/**
 * @param {Model} model
 * @param {number} thread
 * @returns {string}
 */
export function threadLabel(model, thread) {
  const { name, tid, process } = model.threads[thread];
  return name + (tid ? ` ${tid}` : "") + onHost(model, process);
}

/**
 * @param {Model} model
 * @param {number} share
 * @returns {string} the kind of a blocked wait, or else the state
 */
export function activityOf(model, share) {
  return model.kinds[model.shares.kind[share]] || STATES[model.shares.state[share]];
}
