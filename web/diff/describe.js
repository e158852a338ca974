// What the differential flame graph says of a frame, a search and the widths.
import { element } from "dwell/dom.js";
import { swatch } from "dwell/legend.js";
import { amount } from "dwell/sheet.js";
import { figuresOf, interval, relative, signed, VERDICTS } from "dwell/diff/changes.js";
import { matcher } from "dwell/stacks/parts.js";

/** @typedef {import("dwell/diff/changes.js").Diff} Diff */
/** @typedef {import("dwell/diff/pairs.js").Pair} Pair */
/** @typedef {import("dwell/diff/pairs.js").Stacks} Stacks */
/** @typedef {import("dwell/selection.js").Selection} Selection */

/**
 * @param {Diff} diff
 * @param {Stacks} stacks
 * @param {Pair} pair
 * @returns {{ns: number, ownNs: number}} how much of its change is part of findings, and how much
 *   is part of those that are blamed on its own function, in their direction
 */
export function foundIn({ changes }, { findingsOf }, pair) {
  const found = { ns: 0, ownNs: 0 };
  for (const [index, ns] of pair.findings) {
    const isOwn = findingsOf.get(pair.key)?.has(index);
    found.ns += ns;
    if (isOwn && ns * figuresOf(changes[index]).difference > 0) found.ownNs += ns;
  }
  return found;
}

/**
 * @param {number} beforeNs
 * @param {number} afterNs
 * @returns {string}
 */
export function describeTimes(beforeNs, afterNs) {
  const [before, after] = [beforeNs / 1e9, afterNs / 1e9];
  return `A ${amount(before, true)} · B ${amount(after, true)} · ` +
    `${signed(after - before, true)} ${relative({ before, after })}`;
}

/**
 * @param {Diff} diff
 * @param {Stacks} stacks
 * @param {Pair} pair
 * @returns {HTMLElement}
 */
export function details(diff, stacks, pair) {
  const { ns } = foundIn(diff, stacks, pair);
  const what = diff.noise_known ? "significant changes" : "large changes, which may be noise";
  const own = diff.changes.filter((change, index) =>
    change.function === pair.name || stacks.findingsOf.get(pair.key)?.has(index));
  const rows = own.map((change) =>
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
 * @param {...boolean} shape whether it is inverted, and whether the kernel is hidden
 * @returns {string} each side's time in the stacks that have a matching function
 */
export function describeMatches({ calls, shares, texts }, selection, search, ...shape) {
  const [inverted, hideKernel] = shape;
  const stacks = inverted ? shares.selfCall : shares.call;
  const isWanted = texts.map(matcher(search));
  const holds = new Uint8Array(calls.caller.length);
  for (let call = 1; call < holds.length; call++) {
    const isHidden = hideKernel && calls.isKernel[call] && calls.caller[call];
    holds[call] = holds[calls.caller[call]] || Number(!isHidden && isWanted[calls.name[call]]);
  }
  const sums = [0, 0];
  selection.ns.forEach((ns, share) => (sums[shares.side[share]] += ns * holds[stacks[share]]));
  return sums.some(Boolean) ? `Matches: ${describeTimes(sums[0], sums[1])}`
    : "No function here matches";
}

/**
 * @param {Stacks} stacks
 * @param {Selection} selection
 * @param {number[]} weights see Pair
 * @returns {string} how much time has no width, for lying in stacks of the other side alone
 */
export function describeUnseen({ calls, shares }, selection, weights) {
  const hasWidth = new Uint8Array(calls.caller.length);
  selection.ns.forEach((ns, share) => {
    if (!(ns * weights[shares.side[share]])) return;
    for (let at = shares.call[share]; !hasWidth[at]; at = calls.caller[at]) hasWidth[at] = 1;
  });
  const ns = selection.ns.reduce((sum, part, at) =>
    sum + (hasWidth[shares.call[at]] ? 0 : part), 0);
  return ns ? `${amount(ns / 1e9, true)} is in stacks that only ${weights[0] ? "B" : "A"} has` : "";
}
