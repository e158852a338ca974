// What changed, how surely, and why.
import { element } from "dwell/dom.js";
import { swatch } from "dwell/legend.js";
import { amount, part, several, table } from "dwell/sheet.js";
import {
  figuresOf, interval, MARKS, relative, signed, standsOut, verdictOf, VERDICTS,
} from "dwell/diff/changes.js";
import { link } from "dwell/stacks/parts.js";

/** @typedef {import("dwell/diff/changes.js").Change} Change */
/** @typedef {import("dwell/diff/changes.js").Diff} Diff */
/** @typedef {import("dwell/state.js").State} State */

/** @type {[string, string][]} */
const COLUMNS = [["", "mark"], ["", "what prose"], ["A", "number"], ["B", "number"],
  ["Change", "number change"], ["", "number ratio change"], ["Interval", "number interval"],
  ["", "drawn"]];

/**
 * @param {Change} change
 * @param {number} reach the change that is at the edge
 * @returns {HTMLElement} the change as a point and its interval as a line, about zero
 */
function drawChange(change, reach) {
  const { low, high, difference } = figuresOf(change);
  const place = (/** @type {number} */ value) => 50 + (50 * value) / (reach || 1);
  const line = element("i", { style: `left: ${place(low)}%; right: ${100 - place(high)}%` });
  return element("div", {}, Number.isNaN(low) ? "" : line,
    Number.isNaN(difference) ? "" : element("b", { style: `left: ${place(difference)}%` }));
}

/**
 * @param {Change} change
 * @param {State} state
 * @returns {HTMLElement}
 */
function describe(change, state) {
  const name = element("bdi", {}, change.function ?? change.object ?? change.name ?? "");
  const activity = change.state ?? change.kind;
  const isPlain = standsOut(change) || ["noise", "small", "unavailable"].includes(change.verdict);
  const notes = [activity, change.location, change.callee && `in ${change.callee}`,
    !isPlain && VERDICTS[change.verdict]].filter(Boolean);
  // No frame is called "app+? under CALLER".
  const sought = change.function?.replace(/^.*\+\? under |(?<=\+)\?$/, "") ?? "";
  const search = { "tab": "flame", "search": sought, "flame.zoom": null,
    "flame.widths": figuresOf(change).difference < 0 ? 1 : null };
  return element("span", { title: VERDICTS[change.verdict] }, activity ? swatch(activity) : "",
    change.function ? link(state, search, name) : name,
    element("bdi", { class: "faint note" }, notes.join(" · ")));
}

/**
 * @param {Change[]} changes
 * @param {State} state
 * @returns {HTMLElement} in which the times share a scale, and a count among them has its own
 */
function changeTable(changes, state) {
  const reachOf = (/** @type {Change[]} */ some) => some.map(figuresOf).reduce(
    (most, { low, high, difference }) =>
      Math.max(most, -low || 0, high || 0, Math.abs(difference) || 0), 0);
  const common = reachOf(changes.filter((change) => !change.name || figuresOf(change).isTime));
  return table(COLUMNS, changes.map((change) => {
    const figures = figuresOf(change);
    const { before, after, difference, isTime } = figures;
    return {
      style: !standsOut(change) ? "faint" : difference > 0 ? "more" : "less",
      cells: [MARKS[change.verdict] ?? "", describe(change, state),
        ...[before, after].map((value) => amount(Number.isNaN(value) ? null : value, isTime)),
        signed(difference, isTime), relative(figures), interval(change),
        drawChange(change, change.name && !isTime ? reachOf([change]) : common)],
    };
  }));
}

/**
 * @param {"changes" | "switches" | "objects"} key
 * @param {string} heading
 * @param {Diff} diff
 * @param {State} state
 * @returns {HTMLElement | string} with what does not stand out folded away
 */
function changePart(key, heading, diff, state) {
  if (!diff[key].length) return "";
  const [found, rest] = [true, false].map((wanted) =>
    diff[key].filter((change) => standsOut(change) === wanted));
  const folded = element("details", {}, element("summary", { class: "faint" },
    `${several(rest.length, "row")} with no clear change`), changeTable(rest, state));
  return part(key, heading, found.length ? changeTable(found, state) : "",
    rest.length ? folded : "");
}

/**
 * @param {Diff} diff
 * @returns {HTMLElement}
 */
function conditions({ environment, hasConditions, command_hidden: isCommandHidden }) {
  const words = hasConditions.includes(false)
    ? "They cannot be compared: a side has none recorded." : "No recorded condition differs.";
  const rows = environment.map(({ key, before, after }) => ({
    cells: [key, ...[before, after].map((value) => (value ?? "(not set)") || "(empty)")] }));
  return part("environment", "Conditions that differ", rows.length
    ? table([["", "prose"], ["A", "prose name"], ["B", "prose name"]], rows)
    : element("p", { class: "faint" }, words),
  isCommandHidden ? element("p", { class: "faint" }, "The commands may differ, in arguments " +
    "that were not stored. To compare them, record with --args.") : "");
}

/**
 * @param {Diff} diff
 * @returns {HTMLElement[]}
 */
function opening(diff) {
  const confidence = `${Number((100 * (1 - diff.level)).toFixed(4))}%`;
  const basis = diff.noise_known
    ? `The change in elapsed time lies from ${interval(diff.totals[0])}. * is significant: ` +
      `${confidence} overall for ${several(diff.tests, "comparison")}. Figures are means.`
    : "With one run on a side, diff cannot know the run-to-run noise. It marks large changes " +
      "with ?, and none as significant. 'dwell sweep --runs 8' repeats a run.";
  return [
    element("p", { class: "verdict" }, verdictOf(diff)),
    element("p", { class: diff.noise_known ? "faint" : "warning" }, basis),
    ...diff.causes.map(({ explanation, confirm }) => element("div", { class: "cause" },
      element("p", {}, element("strong", {}, "Likely cause: "), explanation),
      confirm ? element("p", {}, "To confirm it: ", element("code", {}, confirm)) : ""))];
}

/**
 * @param {HTMLElement} panel
 * @param {Diff} diff
 * @param {State} state
 * @returns {() => void}
 */
export function answerView(panel, diff, state) {
  panel.append(element("div", { class: "sheet" }, ...opening(diff),
    part("totals", "Totals", changeTable([...diff.totals, ...diff.counters], state)),
    changePart("changes", "Where the time changed", diff, state),
    changePart("switches", "Where the switches changed", diff, state),
    changePart("objects", "What was waited for", diff, state),
    conditions(diff)));
  return () => {};
}
