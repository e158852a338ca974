// Requests in words and tables, for their own tab and for the summary.
import { element } from "dwell/dom.js";
import { count, percent, time } from "dwell/figures.js";
import { describeRange } from "dwell/filter_bar.js";
import { swatch } from "dwell/legend.js";
import { sideBySide } from "dwell/requests/data.js";

/** @typedef {import("dwell/requests/data.js").Model} Model */
/** @typedef {import("dwell/requests/data.js").Group} Group */

/** By type of service. */
export const NOUNS =
  [["request", "requests"], ["busy stretch", "busy stretches"], ["call", "calls"]];

/**
 * @param {{type: number}} service
 * @param {number} amount
 */
export const noun = ({ type }, amount) => NOUNS[type][Number(Math.round(amount) !== 1)];

/**
 * @param {Model} model
 * @param {number} request
 * @returns {string} "Request 17"
 */
export function nameOf({ services, requests: { service, id } }, request) {
  const word = noun(services[service[request]], 1);
  return `${word[0].toUpperCase()}${word.slice(1)} ${id[request]}`;
}

/** @param {{count: number, isEstimated: boolean}} some */
export const howMany = (some) => (some.isEstimated ? "~" : "") + count(some.count);

/**
 * @param {Model} model
 * @param {import("dwell/requests/data.js").Brush} brush
 * @returns {string}
 */
export function describeBrush({ offsetNs, durationNs }, { from, to, over, under }) {
  const least = over > 0 ? time(over) : "";
  const open = least ? `over ${least}` : "any length";
  const lengths = under < Infinity ? `${least || "up"} to ${time(under)}` : open;
  const range = { from: offsetNs + Math.max(from, 0), to: offsetNs + Math.min(to, durationNs) };
  const isLimited = (from > 0 || to < durationNs) && range.from < range.to;
  return lengths + (isLimited ? `, ending at ${describeRange(range)}` : "");
}

/**
 * @param {import("dwell/requests/data.js").Overview} shown
 * @returns {HTMLElement} how many there were, and how long they took
 */
export function figureList({ service, figures }) {
  const about = figures.isEstimated ? "~" : "";
  /** @type {[string, string, string, boolean][]} */
  const entries = [
    ["count", howMany(figures), noun(service, figures.count), true],
    ["median", about + time(figures.medianNs), "median", figures.count > 0],
    ["p99", about + time(figures.p99Ns), "p99", figures.count > 0],
    ["longest", time(figures.longestNs), "longest", figures.count > 0],
    ["unanswered warning", count(figures.unanswered), "unanswered", figures.unanswered > 0],
    ["out-of-turn warning", count(service.outOfTurn), "out of turn, with no latency",
      service.outOfTurn > 0],
  ];
  return element("span", { class: "figures" }, ...entries.filter(([, , , shows]) => shows)
    .map(([name, figure, words]) =>
      element("span", { class: name }, element("b", {}, figure), ` ${words}`)));
}

/**
 * @param {import("dwell/requests/data.js").Cause} cause
 * @param {string} note
 * @param {(site: string) => HTMLElement} linkTo
 * @returns {HTMLElement[]}
 */
function causeCells({ activity, words, site, location }, note, linkTo) {
  return [element("td", { class: "activity" }, swatch(activity), activity),
    element("td", { class: "what" },
      element("span", { class: "cause" }, words, site && linkTo(site)), " ",
      element("bdi", { class: "faint" }, location), element("div", { class: "faint" }, note))];
}

/**
 * The bars have one scale, the time of one request, so that what makes the difference stands out.
 * @param {Model} model
 * @param {{name: string, title: string, group: Group}[]} columns the first ranks the rows
 * @param {number} most rows for each
 * @param {(site: string) => HTMLElement} linkTo
 * @returns {HTMLElement}
 */
export function causeTable(model, columns, most, linkTo) {
  const shown = columns.filter(({ group }) => group.count > 0);
  const groups = shown.map(({ group }) => group);
  const rows = sideBySide(groups, most);
  const fullNs = Math.max(...rows.flatMap(({ parts }) =>
    parts.map(({ ns }, at) => ns / groups[at].count)));
  /** @type {(part: import("dwell/requests/data.js").Part, at: number) => HTMLElement} */
  const amountCell = ({ cause, ns, estimatedNs }, at) => {
    const { count: many, ns: wholeNs } = groups[at];
    const fill = cause < 0 ? "faint" : model.causes[cause].activity;
    const style = `width: ${100 * ns / many / fullNs}%; background: var(--${fill})`;
    return element("td",
      { class: `amount ${shown[at].name}`, title: ns > 0 && `${time(ns)} in all` },
      element("div", {}, element("b", {}, ns ? percent(ns, wholeNs) : ""),
        element("span", { class: "faint" }, time(ns / many, estimatedNs / many))),
      element("div", { class: "track" }, ns ? element("i", { style }) : ""));
  };
  return element("table", { class: "causes" },
    element("thead", {}, element("tr", {},
      element("th", { class: "activity" }, "Time went to"), element("th"),
      ...shown.map(({ name, title, group }) => element("th", { class: `amount ${name}` },
        element("b", {}, title),
        element("div", {}, time(group.ns / group.count, group.isEstimated ? group.ns : 0),
          group.count > 1 ? " each" : ""))))),
    element("tbody", {}, ...rows.map(({ cause, parts }) => element("tr", {},
      ...(cause < 0 ? [element("td"), element("td", { class: "what faint" }, "All else")]
        : causeCells(model.causes[cause], model.texts[parts.find(({ ns }) => ns)?.note ?? 0],
          linkTo)),
      ...parts.map(amountCell)))));
}

/**
 * @param {import("dwell/requests/data.js").Split} halves
 * @param {boolean} isBrushed
 * @returns {{name: string, title: string, group: Group}[]} for causeTable()
 */
export function splitColumns({ picked, rest }, isBrushed) {
  return [
    { name: "picked", title: `${howMany(picked)} ${isBrushed ? "selected" : "slow"}`,
      group: picked },
    { name: "rest", title: `${howMany(rest)} ${isBrushed ? "others" : "typical"}`, group: rest }];
}
