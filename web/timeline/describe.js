// Words for what is under the pointer, or selected.
import { element } from "dwell/dom.js";
import { count, percent, time } from "dwell/figures.js";
import {
  activityOf, BLOCKED, callName, callPath, DRAWN, RUNNING, STATES, WAKER_TYPES, threadLabel,
} from "dwell/model.js";
import { firstAfter, PREEMPTION, TRACED, UNKNOWN } from "dwell/timeline/data.js";
import { moment } from "dwell/timeline/marks.js";
import { counterSeries } from "dwell/timeline/tracks.js";

/** @typedef {import("dwell/timeline/timeline.js").Scene} Scene */
/** @typedef {import("dwell/timeline/rows.js").Row} Row */

const MARKS = ["scaled", "incomplete", "shared out by time", "withheld"];
const MOST_SAMPLED = 5;
const NEAR_PIXELS = 4;
/** @type {Record<string, string>} */
const WAKERS = {
  timer: "a timer", disk: "a disk", network: "the network", interrupt: "an interrupt",
  idle: "nothing (it was idle)", throttle: "nothing that may run (the cgroup was throttled)",
};

/** @param {...(Node | string)} content */
const line = (...content) => element("div", {}, ...content);
/** @param {string} text */
const aside = (text) => element("div", { class: "timeline-aside" }, text);
/** @param {string} activity */
export const swatch = (activity) => element(
  "span", { class: "timeline-swatch", style: `background-color: var(--${activity})` });

/**
 * @param {number} value
 * @param {number} marks enum amount_mark
 */
function amount(value, marks) {
  const notes = MARKS.filter((_, bit) => marks & (1 << bit));
  if (!value && marks & 2) return "not counted";
  return notes.length ? `~${count(value)} (${notes.join(", ")})` : count(value);
}

/**
 * @param {Scene} scene
 * @param {number} call
 * @param {number} most frames
 * @returns {HTMLElement} innermost first
 */
function stack({ model }, call, most) {
  const names = callPath(model, call).reverse().map((each) => callName(model, each));
  if (names.length > most) names.splice(most, Infinity, `… ${names.length - most} more`);
  return element("div", { class: "timeline-stack" }, ...names.map((name) => line(name)));
}

/**
 * @param {Scene} scene
 * @param {Map<number, number>} weights by share
 * @param {number} most frames
 * @returns {HTMLElement[]} the heaviest places, and the stack of the first
 */
function sampled(scene, weights, most) {
  const { shares, texts } = scene.model;
  const heaviest = [...weights].sort((a, b) => b[1] - a[1]);
  const total = heaviest.reduce((sum, [, weight]) => sum + weight, 0);
  /** @type {Map<string, {activity: string, weight: number}>} */
  const places = new Map();
  for (const [share, weight] of heaviest) {
    const activity = activityOf(scene.model, share);
    const name = `${activity} in ${texts[shares.site[share]]} ${texts[shares.object[share]]}`;
    places.set(name, { activity, weight: weight + (places.get(name)?.weight ?? 0) });
  }
  const lines = [...places].sort((a, b) => b[1].weight - a[1].weight).slice(0, MOST_SAMPLED).map(
    ([name, { activity, weight }]) => line(swatch(activity), `${percent(weight, total)} ${name}`));
  return total ? [...lines, stack(scene, shares.selfCall[heaviest[0][0]], most)] : [];
}

/**
 * @param {Scene} scene
 * @param {number} slice
 * @param {number} most frames
 */
function describeRunning(scene, slice, most) {
  const { lanes, model: { samples, shares, turnCounts, counters } } = scene;
  const { from, to } = lanes.rangeOf(slice);
  const { first, end } = lanes.samples[lanes.threadOf(slice)];
  const lines = [];
  for (let at = firstAfter(turnCounts.slice, slice - 1); turnCounts.slice[at] === slice; at++) {
    const { name } = counters[turnCounts.counter[at]];
    lines.push(line(`${name}: ${amount(turnCounts.value[at], turnCounts.marks[at])}`));
  }
  const weights = new Map();
  let ticks = 0;
  for (let at = firstAfter(samples.start, from - 1, first, end); at < end; at++) {
    if (samples.start[at] >= to) break;
    const share = samples.share[at];
    if (shares.state[share] !== RUNNING || (samples.flags[at] & 3) !== DRAWN) continue;
    weights.set(share, (weights.get(share) ?? 0) + 1);
    ticks++;
  }
  const heading = `${ticks ? count(ticks) : "No"} on-CPU sample${ticks === 1 ? "" : "s"}`;
  return [...lines, aside(heading), ...sampled(scene, weights, most)];
}

/**
 * @param {Scene} scene
 * @param {number} thread
 * @param {number} ns
 * @param {number} most frames
 */
function describeUnknown(scene, thread, ns, most) {
  const reach = (NEAR_PIXELS * (scene.view.to - scene.view.from)) / (scene.width - scene.gutter);
  const near = { from: ns - reach, to: ns + reach };
  const weights = new Map();
  scene.lanes.eachSample(thread, near, (share, from, to) => weights.set(
    share, (weights.get(share) ?? 0) + Math.min(to, near.to) - Math.max(from, near.from)));
  const { stateNs } = scene.model.threads[thread];
  const totals = STATES.flatMap((name, at) => (stateNs[at] ? `${name} ${time(stateNs[at])}` : []));
  return [aside(`The thread in all: ${totals.join(", ")}`),
    aside(weights.size ? "Samples near this moment:" : "No sample is near this moment."),
    ...sampled(scene, weights, most)];
}

/**
 * @param {Scene} scene
 * @param {number} slice
 * @param {number} ns
 * @param {number} most frames
 * @returns {HTMLElement[]}
 */
export function describeSlice(scene, slice, ns, most) {
  const { lanes, model } = scene;
  const { shares, texts, slices } = model;
  const thread = lanes.threadOf(slice);
  const state = lanes.stateOf(slice);
  const share = lanes.shareOf(thread, slice);
  const { from, to } = lanes.rangeOf(slice);
  const activity = share < 0 ? STATES[state] ?? "surface" : activityOf(model, share);
  /** @type {string[]} */
  const title = [STATES[state] ?? "only sampled"];
  if (state === BLOCKED && activity !== "blocked") title.push(`(${activity})`);
  if (slices.flags[slice] & PREEMPTION) title.push("(preempted)");
  title.push(to > from ? `for ${time(to - from, model.lengthsAreMeasured ? 0 : to)}` : "briefly");
  if (state === RUNNING && slices.flags[slice] & TRACED) title.push(`on CPU ${slices.cpu[slice]}`);
  const head = [line(swatch(activity), element("strong", {}, title.join(" "))),
    aside(`${threadLabel(model, thread)}, from ${moment(scene, from, 1000)}`)];

  if (state === UNKNOWN) return [...head, ...describeUnknown(scene, thread, ns, most)];
  if (state === RUNNING) return [...head, ...describeRunning(scene, slice, most)];
  if (share < 0) return [...head, aside("No stack: it was not sampled, or is filtered out.")];
  const words = [shares.operation, shares.object].map((column) => texts[column[share]]);
  const lines = [...head, line(words.filter(Boolean).join(": ")),
    aside(texts[shares.location[share]]), stack(scene, shares.selfCall[share], most)];
  if (Number.isFinite(most) || shares.call[share] === shares.selfCall[share]) return lines;
  return [...lines, element("details", {}, element("summary", {}, "With the kernel's frames"),
    stack(scene, shares.call[share], most))];
}

/**
 * @param {Scene} scene
 * @param {number} slice
 * @param {number} most frames
 * @returns {HTMLElement[]} nothing unless it is a wait
 */
export function describeWaker(scene, slice, most) {
  const { model, model: { wakers } } = scene;
  const waker = model.slices.waker[slice];
  const isBlocked = scene.lanes.stateOf(slice) === BLOCKED;
  if (waker < 0) return isBlocked ? [aside("No waker was seen.")] : [];
  const type = WAKER_TYPES[wakers.type[waker]];
  const name = model.texts[wakers.name[waker]] || "a thread";
  const who = wakers.thread[waker] >= 0 ? threadLabel(model, wakers.thread[waker])
    : WAKERS[type] ?? `${name}, which is not on this page`;
  const heading = line(isBlocked ? "Woken by " : "The CPU was held by ",
    element("strong", { class: "timeline-waker" }, who));
  if (!most || type in WAKERS) return [heading];
  const call = wakers.call[waker];
  return [heading, call ? stack(scene, call, most) : aside("Its stack was not taken.")];
}

/**
 * @param {Scene} scene
 * @param {Row} row
 * @param {number} ns
 * @returns {HTMLElement[]} for where there is no slice
 */
export function describeRow(scene, row, ns) {
  const { model } = scene;
  const head = line(element("strong", {}, row.label));
  if (row.type === "thread") {
    const { stateNs, process } = model.threads[row.index];
    return [head, aside(model.processes[process].label),
      ...STATES.map((name, state) => line(swatch(name), `${name} ${time(stateNs[state])}`))];
  }
  if (row.type === "cpu") return [head, aside("It shows only the recorded threads.")];
  if (row.threads) return [head, aside("The graph shows how many of these threads are running.")];
  if (row.type !== "counter") return [head];
  const { values, marks } = counterSeries(scene, row.index);
  const step = Math.min(Math.max(Math.floor(ns / model.countStepNs), 0), values.length - 1);
  const from = step * model.countStepNs;
  const length = time(Math.min(model.countStepNs, model.durationNs - from));
  return [head, line(model.counters[row.index].reason ||
    `${amount(values[step], marks[step])} in the ${length} from ${moment(scene, from, 1e6)}`)];
}
