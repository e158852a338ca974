// One row of the waits, close up: their lengths, who waited, who woke them, and the longest.
import { element } from "dwell/dom.js";
import { count, percent, time } from "dwell/figures.js";
import { callName, callPath, PARTIAL, threadLabel, WAKER_TYPES } from "dwell/model.js";
import { activityLabel, flameSearch, link } from "dwell/stacks/parts.js";
import { histogram } from "dwell/waits/histogram.js";
import { lengthsOf, sumWaiters, sumWakers } from "dwell/waits/objects.js";

/** @typedef {import("dwell/model.js").Model} Model */
/** @typedef {import("dwell/view.js").Page} Page */
/** @typedef {import("dwell/waits/objects.js").Row} Row */
/** @typedef {import("dwell/waits/objects.js").Group} Group */

const MOST_STACKS = 20;
const MOST_FRAMES = 64;
const MOST_LONGEST = 10;
/** @type {Record<string, string>} */
const WAKERS = { timer: "a timer", disk: "a disk interrupt", network: "a network interrupt",
  interrupt: "an interrupt", idle: "an idle CPU", throttle: "cgroup throttling" };

/** @param {string} text */
const note = (text) => element("p", { class: "remark" }, text);

/**
 * @param {Row} row
 * @returns {string}
 */
export function objectName({ object, kind }) {
  return object || (kind === "sleep" ? "no object" : "object unknown");
}

/**
 * @param {Model} model
 * @param {Set<number>} threads at least one
 * @returns {string}
 */
function nameThreads(model, threads) {
  const all = [...threads].map((thread) => model.threads[thread]);
  const { name } = all[0];
  if (all.length === 1) return threadLabel(model, [...threads][0]);
  return all.every((thread) => thread.name === name) ? `${name} ×${count(all.length)}`
    : `${count(all.length)} threads`;
}

/**
 * @param {Model} model
 * @param {Group} group
 * @returns {string}
 */
function nameWaker(model, { first, threads }) {
  const type = WAKER_TYPES[model.wakers.type[first]];
  const name = threads.size ? nameThreads(model, threads)
    : (WAKERS[type] ?? (model.texts[model.wakers.name[first]] || "a thread"));
  return name + (type === "outsider" ? " (not recorded)" : type === "holder" ? " (holder)" : "");
}

/**
 * @param {Model} model
 * @param {number} call
 * @returns {string[]} the innermost frame first, without the kernel's if there are others
 */
function stackNames(model, call) {
  const path = callPath(model, call).reverse();
  const users = path.filter((each) => !model.calls.isKernel[each]);
  return (users.length ? users : path).map((each) => callName(model, each));
}

/**
 * @param {Page} page
 * @param {string[]} names
 * @returns {HTMLElement}
 */
function stackList({ state }, names) {
  return element("ol", {},
    ...names.slice(0, MOST_FRAMES).map((name) =>
      element("li", { class: "name", title: name }, link(state, flameSearch(name), name))),
    names.length > MOST_FRAMES
      ? element("li", {}, `${count(names.length - MOST_FRAMES)} more callers`) : "");
}

/**
 * @param {Page} page
 * @param {Row} row
 * @param {Group[]} groups
 * @param {(group: Group) => {who: string, call: number, where?: string}} describe
 * @returns {HTMLElement[]}
 */
function stackGroups(page, row, groups, describe) {
  const described = groups.slice(0, MOST_STACKS).map(describe);
  const stacks = described.map(({ call }) => stackNames(page.model, call));
  const shown = described.map(({ who, call, where }, at) => {
    const group = groups[at];
    // Stacks that would have the same title are told apart by a frame.
    const twin = described.findIndex((each, other) =>
      other !== at && each.who === who && each.where === where);
    const via = stacks[at].find((name) => twin >= 0 && !stacks[twin].includes(name));
    const idle = row.busyNs && !group.busyNs && where !== undefined ? " (idle)" : "";
    const title = `${who}${idle}${where ? ` in ${where}` : ""}${via ? ` via ${via}` : ""}`;
    const head = [element("b", {}, percent(group.ns, row.ns)),
      element("span", { class: "ns" }, time(group.ns, group.estimatedNs)),
      element("span", { class: "who", title }, title)];
    return call ? element("details", { open: at === 0 }, element("summary", {}, ...head),
      stackList(page, stacks[at])) : element("div", { class: "stackless" }, ...head);
  });
  const restNs = groups.slice(MOST_STACKS).reduce((sum, { ns }) => sum + ns, 0);
  const rest = `${count(groups.length - MOST_STACKS)} more stacks: ${percent(restNs, row.ns)}`;
  return restNs ? [...shown, note(rest)] : shown;
}

/**
 * @param {Page} page
 * @param {Row} row
 * @returns {HTMLElement[]}
 */
function waiters(page, row) {
  const { model } = page;
  const { selfCall, site, location } = model.shares;
  const groups = sumWaiters(model, page.selection(), row,
    (share) => `${selfCall[share]}.${location[share]}`);
  return stackGroups(page, row, groups, ({ first, threads }) => ({
    who: nameThreads(model, threads), call: selfCall[first],
    where: `${model.texts[site[first]]} ${model.texts[location[first]]}`.trim(),
  }));
}

/**
 * @param {Page} page
 * @param {Row} row
 * @returns {HTMLElement[]}
 */
function wakers(page, row) {
  const { model } = page;
  const groups = sumWakers(model, row);
  if (!groups.length) return [note("No waker was recorded for these waits.")];
  const unknownNs = groups.reduce((rest, { ns }) => rest - ns, row.ns);
  const shown = stackGroups(page, row, groups, (group) =>
    ({ who: nameWaker(model, group), call: model.wakers.call[group.first] }));
  if (unknownNs < row.ns / 1000) return shown;
  return [...shown, note(`No waker is known for ${percent(unknownNs, row.ns)} of the time.`)];
}

/**
 * @param {Page} page
 * @param {Row} row whose waits are in the order of their lengths
 * @returns {HTMLElement[]}
 */
function longest({ model, state, selection }, row) {
  const { share, start, length, flags } = model.samples;
  const { from, to } = selection();
  const items = row.waits.slice(-MOST_LONGEST).reverse().map(({ sample, lengthNs }) => {
    const thread = model.shares.thread[share[sample]];
    const middle =
      (Math.max(start[sample], from) + Math.min(start[sample] + length[sample], to)) / 2;
    const seconds = (model.offsetNs + start[sample]) / 1e9;
    return element("li", {},
      link(state, { tab: "timeline", "timeline.at": Math.round(middle), "timeline.thread": thread },
        `${flags[sample] & PARTIAL ? "≥" : ""}${time(lengthNs)}`),
      element("span", { class: "who" }, nameThreads(model, new Set([thread]))),
      element("span", { class: "ns" }, `at ${seconds.toFixed(3)} s`));
  });
  return [element("h3", {}, "Longest"), element("ol", { class: "longest" }, ...items)];
}

/**
 * @param {Page} page
 * @param {Row} row
 * @returns {HTMLElement[]}
 */
function lengths(page, row) {
  if (!page.model.lengthsAreMeasured) {
    return [note("Waits were polled: their counts are rough and their lengths are unavailable. " +
      "The bpf engine measures each wait.")];
  }
  if (!lengthsOf(page.model, row).longest) {
    return [note("These waits were recorded as a sum, without single lengths.")];
  }
  const unplaced = row.unplacedCount > row.count / 100
    ? [note(`${percent(row.unplacedCount, row.count)} of the waits were recorded as a sum, and ` +
      "are not shown here.")] : [];
  return [histogram(row), ...unplaced, ...longest(page, row)];
}

/**
 * @param {Page} page
 * @param {Row} row
 * @returns {HTMLElement[]}
 */
export function waitDetail(page, row) {
  /** @type {(name: string, title: string, content: HTMLElement[]) => HTMLElement} */
  const part = (name, title, content) =>
    element("div", { class: name }, element("h3", {}, title), ...content);
  return [
    element("h2", {}, element("span", {}, objectName(row)), activityLabel(row.kind),
      ` ${row.operation}`),
    part("lengths", "Lengths", lengths(page, row)),
    part("waiters", "Who waited", waiters(page, row)),
    part("wakers", "Who woke them", wakers(page, row)),
  ];
}
