// The requests, calls and busy stretches from src/render/page/view_requests.c, and their sums.
// "Request" stands for all three here.

/** enum request_flag, and a flag for a length that rests on samples. */
export const [UNANSWERED, CALLS_INFERRED, ESTIMATED] = [2, 128, 1 << 16];

/**
 * @typedef {object} Cause What some of a request's time went to: a row of a path.
 * @property {string} activity also "queued" or "parked"
 * @property {string} words come before the site
 * @property {string} site a function, or ""
 * @property {string} location
 */
/** @typedef {Record<"cause" | "note" | "ns" | "estimatedNs", number>} Part `note` is of `texts`. */
/** @typedef {{count: number, ns: number, isEstimated: boolean, parts: Part[]}} Group */
/**
 * @typedef {object} Figures All but `unanswered` are of the answered requests.
 * @property {number} count
 * @property {number} unanswered
 * @property {boolean} isEstimated
 * @property {number} medianNs
 * @property {number} p99Ns
 * @property {number} longestNs
 */
/**
 * @typedef {object} Service As `dwell requests` has it.
 * @property {number} type enum service_type
 * @property {string} name
 * @property {boolean} leads whether the summary opens with it
 * @property {Figures} figures
 * @property {number} outOfTurn
 * @property {number} overNs what the slow ones exceed
 * @property {boolean} isEven whether none stands out, so that those are merely the slowest tenth
 * @property {Group} slow
 * @property {Group} typical
 */
/**
 * @typedef {object} RequestParts
 * @property {Service[]} services
 * @property {number} servicesLeftOut
 * @property {Cause[]} causes
 * @property {Record<"service" | "id" | "start" | "ns" | "weight" | "flags" | "reader" | "sender" |
 *   "firstPart" | "firstStep", Float64Array>} requests Each stands for `weight` like it. Its parts
 *   and steps end where those of the next begin.
 * @property {Record<"cause" | "note" | "ns" | "isEstimated", Float64Array>} requestParts
 * @property {Record<"thread" | "ns", Float64Array>} requestSteps in order of time; `thread` is -1
 *   where none was at work on it
 * @property {Record<"request" | "peer" | "count" | "ns", Float64Array>} requestCalls
 */
/** @typedef {import("dwell/model.js").Model & RequestParts} Model */
/** @typedef {{from: number, to: number, hasRange: boolean, threads: Uint8Array}} Filter */
/** @typedef {Record<"from" | "to" | "over" | "under", number>} Brush Of ends and of lengths. */

/**
 * @typedef {object} Overview One service under the page's filters.
 * @property {Service} service
 * @property {number[]} requests indexes, the longest first
 * @property {Figures} figures
 * @property {boolean} isWhole whether the filters take all of it
 */
/**
 * @typedef {object} Split
 * @property {number[]} requests the brushed ones, or else the slow ones
 * @property {Group} picked the sums of those
 * @property {Group} rest
 */

/**
 * @param {Model} model
 * @param {number} at
 */
export const endOf = ({ requests }, at) => requests.start[at] + requests.ns[at];

/**
 * @param {Model} model
 * @param {number[]} longestFirst
 * @returns {Figures}
 */
function figuresOf({ requests: { ns, weight, flags } }, longestFirst) {
  const sum = (/** @type {number[]} */ some) => some.reduce((all, at) => all + weight[at], 0);
  const answered = longestFirst.filter((at) => !(flags[at] & UNANSWERED)).reverse();
  const count = sum(answered);
  const [medianNs, p99Ns, longestNs] = [0.5, 0.99, 1].map((part) => {
    let left = Math.ceil(part * count - 1e-6);
    return ns[answered.find((at) => (left -= weight[at]) <= 0) ?? -1] ?? 0;
  });
  return { count, unanswered: sum(longestFirst) - count, medianNs, p99Ns, longestNs,
    isEstimated: longestFirst.some((at) => weight[at] > 1 || flags[at] & ESTIMATED) };
}

/**
 * As on the command line, a range takes the requests that end in it, and threads those that they
 * read or answered.
 * @param {Model} model
 * @param {Filter} filter
 * @param {number} index of the service
 * @returns {Overview}
 */
export function overview(model, { from, to, hasRange, threads }, index) {
  const { service, ns, id, reader, sender } = model.requests;
  const hasAll = !threads.includes(0);
  const own = [...service.keys()].filter((at) => service[at] === index);
  const requests = own.filter((at) => (hasAll || threads[reader[at]] || threads[sender[at]]) &&
    (!hasRange || (endOf(model, at) >= from && endOf(model, at) <= to)))
    .sort((a, b) => ns[b] - ns[a] || id[a] - id[b]);
  const isWhole = !hasRange && requests.length === own.length;
  return { service: model.services[index], requests, isWhole,
    figures: isWhole ? model.services[index].figures : figuresOf(model, requests) };
}

/**
 * @param {Model} model
 * @param {number[]} requests
 * @param {boolean} [isWeighted] false for their own time, without that of those they stand for
 * @returns {Group} with its longest part first
 */
export function sumRequests({ requests: { ns, weight, firstPart }, requestParts }, requests,
  isWeighted = true) {
  const group = { count: 0, ns: 0, isEstimated: false };
  /** @type {Map<number, Part & {noteNs: Map<number, number>}>} */
  const parts = new Map();
  for (const request of requests) {
    const times = isWeighted ? weight[request] : 1;
    group.count += times;
    group.ns += times * ns[request];
    group.isEstimated ||= times > 1;
    const end = firstPart[request + 1] ?? requestParts.ns.length;
    for (let at = firstPart[request]; at < end; at++) {
      const cause = requestParts.cause[at];
      const [note, partNs] = [requestParts.note[at], times * requestParts.ns[at]];
      const part = parts.get(cause) ?? { cause, note, ns: 0, estimatedNs: 0, noteNs: new Map() };
      part.ns += partNs;
      if (times > 1 || requestParts.isEstimated[at]) part.estimatedNs += partNs;
      part.noteNs.set(note, (part.noteNs.get(note) ?? 0) + partNs);
      parts.set(cause, part);
    }
  }
  // A note is kept only if it holds for most of the time.
  const ranked = [...parts.values()].sort((a, b) => b.ns - a.ns);
  return { ...group, parts: ranked.map(({ noteNs, ...part }) =>
    ({ ...part, note: [...noteNs].find(([, own]) => own > part.ns / 2)?.[0] ?? 0 })) };
}

/**
 * @param {Model} model
 * @param {Overview} shown
 * @param {Brush} [brush]
 * @returns {Split}
 */
export function split(model, { service, requests: all, isWhole }, brush) {
  const { ns } = model.requests;
  const { from = -Infinity, to = Infinity, over = service.overNs, under = Infinity } = brush ?? {};
  const isPicked = (/** @type {number} */ at) =>
    ns[at] > over && ns[at] <= under && endOf(model, at) >= from && endOf(model, at) <= to;
  const requests = all.filter(isPicked);
  if (isWhole && !brush) return { requests, picked: service.slow, rest: service.typical };
  return { requests, picked: sumRequests(model, requests),
    rest: sumRequests(model, all.filter((at) => !isPicked(at))) };
}

/**
 * @param {Group[]} groups
 * @param {number} most rows
 * @returns {{cause: number, parts: Part[]}[]} with a part for each group. The first group's causes
 *   lead, the others' main ones follow, and the cause -1 has all that is left.
 */
export function sideBySide(groups, most) {
  const causes = [...new Set(groups.flatMap(({ parts, ns }, at) => parts.slice(0, most)
    .filter((part) => part.ns >= (at ? 0.1 : 0.01) * ns).map(({ cause }) => cause)))];
  const rows = [...causes, -1].map((cause) =>
    ({ cause, parts: groups.map(() => ({ cause, note: 0, ns: 0, estimatedNs: 0 })) }));
  groups.forEach(({ parts }, at) => parts.forEach(({ cause, note, ns, estimatedNs }) => {
    const sum = (rows[causes.indexOf(cause)] ?? rows[causes.length]).parts[at];
    sum.note = note;
    sum.ns += ns;
    sum.estimatedNs += estimatedNs;
  }));
  return rows.filter(({ parts }) => parts.some(({ ns }) => ns > 0));
}

/**
 * @param {Model} model
 * @param {number} request
 * @returns {Record<"start" | "thread", Float64Array>} as the critical path has it;
 *   empty if the page had no room for it
 */
export function pathOf({ requests: { firstStep, start }, requestSteps }, request) {
  const [thread, ns] = [requestSteps.thread, requestSteps.ns]
    .map((column) => column.subarray(firstStep[request], firstStep[request + 1]));
  let at = start[request];
  const ends = ns.map((length) => (at += length));
  return { thread, start: Float64Array.from(ends.length ? [start[request], ...ends] : []) };
}
