// The flame graph of the selection, coloured by state and kind of wait.
import { colour, element } from "dwell/dom.js";
import { count, percent, time } from "dwell/figures.js";
import { activityNames, findFrame } from "dwell/stacks/frames.js";
import { Graph } from "dwell/stacks/graph.js";
import { blend } from "dwell/stacks/ink.js";
import {
  activityLabel, matcher, mixParts, NOTHING_SELECTED, remembering, shapeSwitches,
} from "dwell/stacks/parts.js";

/** @typedef {import("dwell/model.js").Model} Model */
/** @typedef {import("dwell/selection.js").Selection} Selection */
/** @typedef {import("dwell/stacks/frames.js").Frame} Frame */

/**
 * A frame has the colour of what took over half of its time, or else grey, and its whole mix along
 * the lower edge.
 * @param {Model} model
 * @param {string} search
 * @returns {(frame: Frame) => import("dwell/stacks/graph.js").Paint}
 */
function painter(model, search) {
  const [background, text] = ["background", "text"].map(colour);
  const grey = blend(colour("faint"), background, 0.6);
  const colours = [...activityNames(model).map(colour), grey];
  const [full, user, kernel, faded] = [0, 0.2, 0.58, 0.86].map((part) =>
    colours.map((each) => blend(each, background, part)));
  const matches = matcher(search);
  return ({ name, ns, mix, isKernel, isFunction }) => {
    const most = mix.reduce((best, part, at) => (part > ns / 2 ? at : best), colours.length - 1);
    if (search && !(isFunction && matches(name))) return { fill: faded[most], isItalic: isKernel };
    /** @type {[string, number][]} */
    const strip = [];
    if (!(mix[most] > 0.995 * ns)) mix.forEach((part, at) => strip.push([full[at], part / ns]));
    if (search && !mix[most]) return { fill: text, strip, isItalic: isKernel };
    return { fill: (search ? full : isKernel ? kernel : user)[most], strip, isItalic: isKernel };
  };
}

/**
 * @param {Model} model
 * @param {Selection} selection
 * @param {Float64Array} stacks the call of each share
 * @param {(call: number) => boolean} isWanted
 * @returns {{text: string, functions: number}} the time of the stacks that have such a call
 */
function sumMatches({ calls }, selection, stacks, isWanted) {
  const nearest = new Int32Array(calls.caller.length);
  for (let call = 1; call < nearest.length; call++) {
    nearest[call] = isWanted(call) ? call : nearest[calls.caller[call]];
  }
  const seen = new Set();
  let [ns, estimatedNs] = [0, 0];
  stacks.forEach((call, share) => {
    if (!nearest[call] || !selection.ns[share]) return;
    ns += selection.ns[share];
    estimatedNs += selection.estimatedNs[share];
    for (let at = nearest[call]; at && !seen.has(at); at = nearest[calls.caller[at]]) seen.add(at);
  });
  return { text: `${time(ns, estimatedNs)}, ${percent(ns, selection.totalNs)}`,
    functions: new Set([...seen].map((call) => calls.name[call])).size };
}

/**
 * @param {Model} model
 * @param {Selection} selection
 * @param {string} search
 * @param {boolean} inverted
 * @param {boolean} hideKernel
 * @returns {string}
 */
function describeMatches(model, selection, search, inverted, hideKernel) {
  if (!search) return "";
  const { name, isKernel, caller } = model.calls;
  const stacks = inverted ? model.shares.selfCall : model.shares.call;
  const [all, exact] = [matcher(search), (/** @type {string} */ text) => text === search]
    .map((test) => model.texts.map(test))
    .map((wanted) => sumMatches(model, selection, stacks, (call) =>
      wanted[name[call]] && !(hideKernel && isKernel[call] && caller[call])));
  if (!all.functions) return "No function here matches";
  if (all.functions === 1) return `1 function matches: ${all.text}`;
  const several = `${count(all.functions)} functions match: ${all.text}`;
  return exact.functions ? `${several} · ${search} alone: ${exact.text}` : several;
}

/**
 * @param {Frame} frame
 * @param {number} totalNs
 * @returns {string}
 */
function describeTime({ ns, estimatedNs, selfNs, selfEstimatedNs }, totalNs) {
  const self = selfNs ? ` · self ${time(selfNs, selfEstimatedNs)}` : "";
  return `${time(ns, estimatedNs)}, ${percent(ns, totalNs)} of the selection${self}`;
}

/**
 * @param {Model} model
 * @param {Frame} frame
 * @param {number} totalNs
 * @returns {HTMLElement}
 */
function details(model, frame, totalNs) {
  const parts = mixParts(model, frame.mix).sort(([, a], [, b]) => b - a);
  return element("div", { class: "frame-details" },
    element("strong", {}, frame.name),
    element("p", {}, describeTime(frame, totalNs), frame.isKernel ? " · in the kernel" : ""),
    element("div", {}, ...parts.flatMap(([name, ns]) => [
      activityLabel(name), element("span", {}, time(ns, frame.estimatedNs)),
      element("span", {}, percent(ns, frame.ns))])));
}

/** @type {import("dwell/view.js").View} */
export function flameView(panel, page) {
  const { model, state, selection } = page;
  const switches = shapeSwitches(page, "flame", ["flame.zoom"]);
  const reset = element("button", { name: "reset" }, "Reset zoom");
  const matched = element("output", { class: "matched" });
  const pointed = element("output", { class: "pointed" });
  const empty = element("p", { class: "empty" }, NOTHING_SELECTED);
  /** @type {Graph<Frame>} */
  const graph = new Graph({
    zoom: (frame) => state.set({ "flame.zoom": frame.path }),
    point: (frame) => pointed.replaceChildren(element("strong", {}, frame.name),
      element("span", {}, describeTime(frame, selection().totalNs))),
    describe: (frame) => [details(model, frame, selection().totalNs)],
  });
  reset.addEventListener("click", () => state.set({ "flame.zoom": null }));
  panel.classList.add("stacks");
  panel.append(element("div", { class: "toolbar" }, ...switches.labels, reset, matched),
    empty, graph.node, pointed);
  const matches = remembering(describeMatches);

  return () => {
    const { root, levels } = switches.frames();
    const zoom = findFrame(root, state.get("flame.zoom"));
    const search = state.get("search");
    reset.disabled = zoom === root;
    matched.value = matches(model, selection(), search, Boolean(state.get("flame.inverted")),
      Boolean(state.get("flame.hideKernel")));
    empty.hidden = root.ns > 0;
    graph.node.hidden = pointed.hidden = !empty.hidden;
    if (root.ns > 0) graph.show({ zoom, levels, paint: painter(model, search) });
  };
}
