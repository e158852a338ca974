// The differential flame graph. Only what diff found has a colour, so noise stays grey.
import { colour, element } from "dwell/dom.js";
import { swatch } from "dwell/legend.js";
import { selector } from "dwell/selection.js";
import { chooser } from "dwell/sheet.js";
import { MARKS, signed } from "dwell/diff/changes.js";
import {
  describeMatches, describeTimes, describeUnseen, details, foundIn,
} from "dwell/diff/describe.js";
import { findPair, sumPairs } from "dwell/diff/pairs.js";
import { Graph } from "dwell/stacks/graph.js";
import { blend } from "dwell/stacks/ink.js";
import { matcher, remembering, SHAPES } from "dwell/stacks/parts.js";

/** @typedef {import("dwell/diff/changes.js").Diff} Diff */
/** @typedef {import("dwell/diff/pairs.js").Pair} Pair */
/** @typedef {import("dwell/diff/pairs.js").Stacks} Stacks */
/** @typedef {import("dwell/selection.js").Selection} Selection */

/** @type {[string, number[]][]} */
const WIDTHS = [["B", [0, 1]], ["A", [1, 0]], ["A and B together", [1, 1]]];

/**
 * @param {Diff} diff
 * @param {Stacks} stacks
 * @param {string} search
 * @returns {(pair: Pair) => import("dwell/stacks/graph.js").Paint}
 */
function painter(diff, stacks, search) {
  const [background, more, less, text] = ["background", "more", "less", "text"].map(colour);
  const grey = blend(colour("faint"), background, 0.78);
  const mark = MARKS[diff.noise_known ? "significant" : "untested"];
  const matches = matcher(search);
  return (pair) => {
    const { ns, ownNs } = foundIn(diff, stacks, pair);
    const part = Math.min(Math.abs(ns) / Math.max(pair.beforeNs, pair.afterNs), 1);
    const fill = blend(grey, (ownNs || ns) > 0 ? more : less, ownNs ? 1 : 0.4 * Math.sqrt(part));
    const paint = { fill, isItalic: pair.frame.isKernel,
      label: ownNs ? `${mark} ${pair.name}  ${signed(ownNs / 1e9, true)}` : pair.name };
    if (!search) return paint;
    return pair.parent && matches(pair.name) ? { ...paint, strip: [[text, 1]] }
      : { ...paint, fill: blend(fill, background, 0.7) };
  };
}

/**
 * @param {Diff} diff
 * @param {HTMLElement} matched
 * @returns {HTMLElement}
 */
function key({ noise_known: isTested }, matched) {
  const found = isTested ? "* significant" : "? large, but may be noise";
  return element("div", { class: "toolbar key" },
    element("span", {}, `${found}, in the function's own time:`),
    element("span", {}, swatch("more"), "more in B"),
    element("span", {}, swatch("less"), "less in B"),
    element("span", { class: "faint" }, "Pale: its callers and callees · Grey: no clear change"),
    matched);
}

/** @param {import("dwell/state.js").State} state */
function makeSwitches(state) {
  return SHAPES.filter(([name]) => name !== "byThread").map(([name, label, title]) => {
    const box = element("input", { type: "checkbox", name, onchange: () =>
      state.set({ [`flame.${name}`]: box.checked ? 1 : null, "flame.zoom": null }) });
    return { box, node: element("label", { title }, box, label) };
  });
}

/**
 * @param {HTMLElement} panel
 * @param {Diff} diff
 * @param {Stacks} stacks
 * @param {import("dwell/state.js").State} state
 * @returns {() => void}
 */
export function flameView(panel, diff, stacks, state) {
  const selection = selector(stacks, state);
  const widths = chooser(state, "flame.widths", "Widths of", WIDTHS.map(([label]) => label));
  const switches = makeSwitches(state);
  const reset = element("button", {
    name: "reset", onclick: () => state.set({ "flame.zoom": null }) }, "Reset zoom");
  const search = element("input", {
    "id": "search", "type": "search", "placeholder": "Search functions",
    "aria-label": "Search functions",
    "oninput": () => state.set({ search: search.value }, { isStep: false }) });
  const matched = element("output", { class: "matched" });
  const unseen = element("button", { name: "unseen", title: "Take the widths of both sides",
    onclick: () => state.set({ "flame.widths": WIDTHS.length - 1 }) });
  const pointed = element("output", { class: "pointed" });
  const empty = element("p", { class: "empty" },
    "No time is selected. Choose the other side's widths, or other states.");
  /** @type {Graph<Pair>} */
  const graph = new Graph({
    zoom: (pair) => state.set({ "flame.zoom": pair.frame.path }),
    point: (pair) => pointed.replaceChildren(element("strong", {}, pair.name),
      element("span", {}, describeTimes(pair.beforeNs, pair.afterNs))),
    describe: (pair) => [details(diff, stacks, pair)],
  });
  panel.classList.add("stacks");
  panel.append(element("div", { class: "toolbar" }, widths.node, unseen,
    ...switches.map(({ node }) => node), reset, element("span", { class: "spacer" }), search),
  key(diff, matched), empty, graph.node, pointed);
  /** @type {(of: Selection, at: number, ...shape: boolean[]) => ReturnType<sumPairs>} */
  const sum = remembering((selected, at, inverted, hideKernel) =>
    sumPairs(stacks, selected, { inverted, hideKernel, byThread: false }, WIDTHS[at][1]));
  const [matches, unseenWords] = [remembering(describeMatches), remembering(describeUnseen)];

  return () => {
    const shape = switches.map(({ box }) =>
      (box.checked = Boolean(state.get(`flame.${box.name}`))));
    const { root, levels } = sum(selection(), widths.chosen(), ...shape);
    const zoom = findPair(root, state.get("flame.zoom"));
    const sought = state.get("search");
    if (search.value !== sought) search.value = sought;
    reset.disabled = zoom === root;
    matched.value = sought && matches(stacks, selection(), sought, ...shape);
    unseen.textContent = unseenWords(stacks, selection(), WIDTHS[widths.chosen()][1]);
    unseen.hidden = !unseen.textContent;
    empty.hidden = root.ns > 0;
    graph.node.hidden = pointed.hidden = !empty.hidden;
    if (root.ns > 0) graph.show({ zoom, levels, paint: painter(diff, stacks, sought) });
  };
}
