// The differential flame graph. Only what diff found has a colour, so noise stays grey.
import { colour, element } from "dwell/dom.js";
import { swatch } from "dwell/legend.js";
import { selector } from "dwell/selection.js";
import { amount, chooser } from "dwell/sheet.js";
import { figuresOf, interval, MARKS, relative, signed, VERDICTS } from "dwell/diff/changes.js";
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
 * @param {Pair} pair
 * @returns {{ns: number, ownNs: number}} how much of its change is part of findings, and how much
 *   is part of those that are blamed on its own function, in their direction
 */
function foundIn({ changes }, pair) {
  const found = { ns: 0, ownNs: 0 };
  for (const [index, ns] of pair.findings) {
    const isOwn = changes[index].function === pair.name;
    found.ns += ns;
    if (isOwn && ns * figuresOf(changes[index]).difference > 0) found.ownNs += ns;
  }
  return found;
}

/**
 * @param {Diff} diff
 * @param {string} search
 * @returns {(pair: Pair) => import("dwell/stacks/graph.js").Paint}
 */
function painter(diff, search) {
  const [background, more, less, text] = ["background", "more", "less", "text"].map(colour);
  const grey = blend(colour("faint"), background, 0.78);
  const mark = MARKS[diff.noise_known ? "significant" : "untested"];
  const matches = matcher(search);
  return (pair) => {
    const { ns, ownNs } = foundIn(diff, pair);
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
 * @param {number} beforeNs
 * @param {number} afterNs
 * @returns {string}
 */
function describeTimes(beforeNs, afterNs) {
  const [before, after] = [beforeNs / 1e9, afterNs / 1e9];
  return `A ${amount(before, true)} · B ${amount(after, true)} · ` +
    `${signed(after - before, true)} ${relative({ before, after })}`;
}

/**
 * @param {Diff} diff
 * @param {Pair} pair
 * @returns {HTMLElement}
 */
function details(diff, pair) {
  const { ns } = foundIn(diff, pair);
  const what = diff.noise_known ? "significant changes" : "large changes, which may be noise";
  const rows = diff.changes.filter((change) => change.function === pair.name).map((change) =>
    element("p", {}, swatch(change.state ?? ""), [
      `${change.state} ${signed(figuresOf(change).difference, true)}`, interval(change),
      VERDICTS[change.verdict]].filter(Boolean).join(" · ")));
  return element("div", { class: "frame-details" },
    element("strong", {}, pair.name),
    element("p", {}, describeTimes(pair.beforeNs, pair.afterNs)),
    element("p", {}, ns ? `${signed(ns / 1e9, true)} here is part of ${what}.`
      : "Nothing here changed clearly."),
    rows.length ? element("p", { class: "faint" }, "Its own time, over all its stacks:") : "",
    ...rows);
}

/**
 * @param {Stacks} stacks
 * @param {Selection} selection
 * @param {string} search
 * @returns {string} each side's time in the stacks that have a matching function
 */
function describeMatches({ calls, shares, texts }, selection, search) {
  const isWanted = texts.map(matcher(search));
  const holds = new Uint8Array(calls.caller.length);
  for (let call = 1; call < holds.length; call++) {
    holds[call] = holds[calls.caller[call]] || Number(isWanted[calls.name[call]]);
  }
  const sums = [0, 0];
  selection.ns.forEach((ns, share) => (sums[shares.side[share]] += ns * holds[shares.call[share]]));
  return sums.some(Boolean) ? `Matches: ${describeTimes(sums[0], sums[1])}`
    : "No function here matches";
}

/**
 * @param {Stacks} stacks
 * @param {Selection} selection
 * @param {number} widths an index of WIDTHS
 * @returns {string} how much time has no width, for lying in stacks of the other side alone
 */
function describeUnseen({ calls, shares }, selection, widths) {
  const weights = WIDTHS[widths][1];
  const hasWidth = new Uint8Array(calls.caller.length);
  selection.ns.forEach((ns, share) => {
    if (!(ns * weights[shares.side[share]])) return;
    for (let at = shares.call[share]; !hasWidth[at]; at = calls.caller[at]) hasWidth[at] = 1;
  });
  const ns = selection.ns.reduce((sum, part, at) =>
    sum + (hasWidth[shares.call[at]] ? 0 : part), 0);
  return ns ? `${amount(ns / 1e9, true)} is in stacks that only ${weights[0] ? "B" : "A"} has` : "";
}

/**
 * @param {Diff} diff
 * @returns {HTMLElement}
 */
function key({ noise_known: isTested }) {
  const found = isTested ? "* significant" : "? large, but may be noise";
  return element("div", { class: "toolbar key" },
    element("span", {}, `${found}, in the function's own time:`),
    element("span", {}, swatch("more"), "more in B"),
    element("span", {}, swatch("less"), "less in B"),
    element("span", { class: "faint" },
      "Pale: callers and callees of those · Grey: no clear change · Means of all runs"));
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
    describe: (pair) => [details(diff, pair)],
  });
  panel.classList.add("stacks");
  panel.append(element("div", { class: "toolbar" }, widths.node, unseen,
    ...switches.map(({ node }) => node), reset, matched, search),
  key(diff), empty, graph.node, pointed);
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
    matched.value = sought && matches(stacks, selection(), sought);
    unseen.textContent = unseenWords(stacks, selection(), widths.chosen());
    unseen.hidden = !unseen.textContent;
    empty.hidden = root.ns > 0;
    graph.node.hidden = pointed.hidden = !empty.hidden;
    if (root.ns > 0) graph.show({ zoom, levels, paint: painter(diff, sought) });
  };
}
