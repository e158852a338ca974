// The parts of a page that reads from top to bottom.
import { element } from "dwell/dom.js";
import { count, time } from "dwell/figures.js";

/**
 * @param {number | null | undefined} value seconds, or a count
 * @param {boolean} isTime
 * @returns {string}
 */
export function amount(value, isTime) {
  if (typeof value !== "number") return "unavailable";
  if (!value) return "0";
  if (isTime) return time(1e9 * value);
  return Math.abs(value) < 10 ? String(Number(value.toPrecision(2))) : count(value);
}

/**
 * @param {number} number
 * @param {string} noun
 * @returns {string}
 */
export function several(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * @param {string} name its class
 * @param {string} heading
 * @param {...(Node | string)} content
 * @returns {HTMLElement}
 */
export function part(name, heading, ...content) {
  return element("section", { class: name }, element("h2", {}, heading), ...content);
}

/**
 * @param {[heading: string, style: string][]} columns each with the class of its cells
 * @param {{cells: (Node | string)[], style?: string}[]} rows
 * @returns {HTMLElement}
 */
export function table(columns, rows) {
  const head = columns.map(([heading, style]) => element("th", { class: style }, heading));
  const body = element("tbody");
  for (const { cells, style } of rows) {
    body.append(element("tr", { class: style ?? false },
      ...cells.map((cell, at) => element("td", { class: columns[at][1] }, cell))));
  }
  return element("div", { class: "wide" },
    element("table", {}, element("thead", {}, element("tr", {}, ...head)), body));
}

/**
 * A choice that is kept in the state, as the index of an option.
 * @param {import("dwell/state.js").State} state
 * @param {string} key
 * @param {string} label
 * @param {string[]} options
 * @returns {{node: HTMLElement, chosen: () => number}}
 */
export function chooser(state, key, label, options) {
  const select = element("select", {
    name: key, onchange: () => state.set({ [key]: select.selectedIndex || null }),
  }, ...options.map((option) => element("option", {}, option)));
  const chosen = () => (options[state.number(key, 0)] === undefined ? 0 : state.number(key, 0));
  const update = () => (select.selectedIndex = chosen());
  state.listen(update);
  update();
  return { node: element("label", { class: "chooser" }, label, select), chosen };
}
