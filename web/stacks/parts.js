// What the views of stacks and waits have in common.
import { element } from "dwell/dom.js";
import { percent, time } from "dwell/figures.js";
import { activityNames, sumFrames } from "dwell/stacks/frames.js";

/** @typedef {import("dwell/view.js").Page} Page */
/** @typedef {import("dwell/model.js").Model} Model */

export const NOTHING_SELECTED = "No time is selected. Widen the range, or clear a filter.";

/** @type {[keyof import("dwell/stacks/frames.js").Shape, string, string][]} */
export const SHAPES = [
  ["inverted", "Invert", "Start from the functions that the time was spent in"],
  ["byThread", "By thread", "Keep each thread's stacks apart"],
  ["hideKernel", "Hide kernel", "Count the kernel's frames as their caller in the program"],
];

/**
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...inputs: Arguments) => Result} work
 * @returns {(...inputs: Arguments) => Result} which works again only if an argument has changed
 */
export function remembering(work) {
  /** @type {{inputs: Arguments, result: Result} | undefined} */
  let last;
  return (...inputs) => {
    if (!last?.inputs.every((input, at) => input === inputs[at])) {
      last = { inputs, result: work(...inputs) };
    }
    return last.result;
  };
}

/**
 * The switches that shape a view's tree of frames.
 * @param {Page} page
 * @param {string} view
 * @param {string[]} places the view's keys that mean nothing in a tree of another shape
 */
export function shapeSwitches({ model, state, selection }, view, places) {
  const boxes = SHAPES.map(([key]) => element("input", {
    type: "checkbox", name: key,
    onchange: () => state.set({
      [`${view}.${key}`]: state.get(`${view}.${key}`) ? null : 1,
      ...Object.fromEntries(key === "hideKernel" ? [] : places.map((place) => [place, null])),
    }),
  }));
  /** @type {(of: ReturnType<typeof selection>, ...shape: boolean[]) => ReturnType<sumFrames>} */
  const sum = remembering((selected, inverted, byThread, hideKernel) =>
    sumFrames(model, selected, { inverted, byThread, hideKernel }));
  return {
    labels: SHAPES.map(([, label, title], at) => element("label", { title }, boxes[at], label)),
    /** Sets the switches from the state, and gives the tree that they ask for. */
    frames() {
      const [inverted, byThread, hideKernel] = SHAPES.map(([key], at) =>
        (boxes[at].checked = Boolean(state.get(`${view}.${key}`))));
      return sum(selection(), inverted, byThread, hideKernel);
    },
  };
}

/**
 * @param {string} search
 * @returns {(name: string) => boolean} whether it holds that text, in any letter case
 */
export function matcher(search) {
  const wanted = search.toLowerCase();
  return (name) => name.toLowerCase().includes(wanted);
}

/**
 * @param {string} search
 * @returns {Record<string, string | null>} the state of a whole flame graph that highlights it
 */
export function flameSearch(search) {
  return { tab: "flame", search, "flame.zoom": null, "flame.inverted": null,
    ...(search.endsWith("_[k]") && { "flame.hideKernel": null }) };
}

/**
 * @param {import("dwell/state.js").State} state
 * @param {Record<string, string | number | null>} changes
 * @param {...(Node | string)} content
 * @returns {HTMLElement}
 */
export function link(state, changes, ...content) {
  const target = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === "") target.delete(key);
    else target.set(key, String(value));
  }
  const made = element("a", { href: `#${target}` }, ...content);
  made.addEventListener("click", (event) => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    state.set(changes);
  });
  return made;
}

/**
 * @param {string} activity
 * @returns {HTMLElement} its colour and its name
 */
export function activityLabel(activity) {
  return element("span", { class: "activity" },
    element("i", { class: "swatch", style: `background: var(--${activity})` }), activity);
}

/**
 * @param {Model} model
 * @param {number[]} mix see Frame
 * @returns {[string, number][]} the activities that took any time, each with that time
 */
export function mixParts(model, mix) {
  const names = activityNames(model);
  return mix.flatMap((ns, at) => (ns > 0 ? [[names[at], ns]] : []));
}

/**
 * @param {[string, number][]} parts activities and their time
 * @param {number} wholeNs the time that fills the bar
 * @returns {HTMLElement}
 */
export function mixBar(parts, wholeNs) {
  const title = parts.filter(([, ns]) => ns).map(([name, ns]) => `${name} ${time(ns)}`).join(", ");
  const ns = parts.reduce((sum, [, part]) => sum + part, 0);
  return element("span", { class: "mix", title }, element("span", {}, percent(ns, wholeNs)),
    element("b", {}, ...parts.map(([name, part]) =>
      element("i", { style: `width: ${(100 * part) / wholeNs}%; background: var(--${name})` }))));
}
