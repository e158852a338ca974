// A sortable table with a chosen row. It builds only the rows that are in sight.
import { element } from "dwell/dom.js";

const ROW = 26;
const SPARE_ROWS = 4;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} [help]
 * @property {string} [width] in CSS; those without one share the rest
 * @property {boolean} [isText] it is aligned left, and sorts from A
 * @property {(row: Row, inSight: Row[]) => Node | string} cell
 * @property {(row: Row) => number | string} [order]
 */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {string} sort a column's key, after a "-" for the reverse of its usual order
 * @returns {Row[]} ties keep their order
 */
export function sorted(rows, columns, sort) {
  const { order, isText } = columns.find(({ key }) => key === sort.replace(/^-/, "")) ?? {};
  if (!order) return rows;
  const sign = sort.startsWith("-") === Boolean(isText) ? -1 : 1;
  return rows.map((row) => ({ row, value: order(row) }))
    .sort((a, b) => sign * (Number(a.value > b.value) - Number(a.value < b.value)))
    .map(({ row }) => row);
}

/**
 * @template Row
 * @typedef {object} Handlers
 * @property {(row: Row) => void} choose
 * @property {(sort: string) => void} [sort] see sorted()
 * @property {(row: Row, key: string) => boolean} [press] whether it has used the key
 * @property {(row: Row) => Record<string, string | number | boolean>} [attributes]
 */

/** @template Row */
export class Grid {
  #body = element("tbody");
  /** @type {Row[]} */
  #rows = [];
  #chosen = -1;
  #sort = "";
  #columns;
  #handlers;
  #heads;
  #table;

  /**
   * @param {{id: string, label: string, role?: string}} naming
   * @param {Column<Row>[]} columns
   * @param {Handlers<Row>} handlers
   */
  constructor({ id, label, role = "grid" }, columns, handlers) {
    this.#columns = columns;
    this.#handlers = handlers;
    this.#heads = columns.map(({ key, title, help, width, isText, order }) => element("th", {
      class: isText ? "text" : "number", title: help ?? false, "data-key": key,
      style: width ? `width: ${width}` : false,
    }, order ? element("button", {
      onclick: () => handlers.sort?.(this.#sort === key ? `-${key}` : key),
    }, title) : title));
    this.#table = element("table", { role: "presentation" },
      element("thead", {}, element("tr", { role: "row" }, ...this.#heads)), this.#body);
    for (const head of this.#heads) head.role = "columnheader";
    this.node = element("div", { id, class: "rows", tabindex: 0, role, "aria-label": label },
      element("div", {}, this.#table));
    this.node.addEventListener("scroll", () => this.#draw());
    this.node.addEventListener("keydown", (event) => this.#press(event));
  }

  /**
   * @param {Row[]} rows
   * @param {number} chosen an index, or -1
   * @param {string} [sort]
   */
  show(rows, chosen, sort = "") {
    const isResorted = this.#sort !== "" && sort !== this.#sort;
    const hasMoved = rows[chosen] !== this.#rows[this.#chosen];
    [this.#rows, this.#chosen, this.#sort] = [rows, chosen, sort];
    this.#columns.forEach(({ key, isText }, at) => {
      const rises = sort.startsWith("-") !== Boolean(isText);
      const isSorted = key === sort.replace(/^-/, "");
      this.#heads[at].ariaSort = isSorted ? (rises ? "ascending" : "descending") : null;
    });
    const { node } = this;
    node.ariaRowCount = String(rows.length + 1);
    node.firstElementChild?.setAttribute("style", `height: ${(rows.length + 1) * ROW}px`);
    if (isResorted) node.scrollTop = 0;
    else if (hasMoved && chosen >= 0) {
      const least = (chosen + 3) * ROW - node.clientHeight;
      node.scrollTop = Math.min(Math.max(node.scrollTop, least), chosen * ROW);
    }
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight, id } = this.node;
    const first = Math.max(Math.floor(scrollTop / ROW) - SPARE_ROWS, 0);
    const rows = this.#rows.slice(first, Math.ceil((scrollTop + clientHeight) / ROW) + SPARE_ROWS);
    this.#table.style.top = `${first * ROW}px`;
    this.node.setAttribute("aria-activedescendant", `${id}-${this.#chosen}`);
    this.#body.replaceChildren(...rows.map((row, at) => element("tr", {
      id: `${id}-${first + at}`, role: "row", "aria-rowindex": first + at + 2,
      "aria-selected": String(first + at === this.#chosen),
      onclick: () => this.#handlers.choose(row), ...this.#handlers.attributes?.(row),
    }, ...this.#columns.map(({ cell, isText }) =>
      element("td", { role: "gridcell", class: isText ? "text" : "number" }, cell(row, rows))))));
    // Rows come and go, so the focus stays on the whole, and Enter follows the chosen row's link.
    for (const link of this.#body.querySelectorAll("a")) link.tabIndex = -1;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.target !== this.node || event.altKey || event.ctrlKey || event.metaKey) return;
    const page = Math.floor(this.node.clientHeight / ROW) - 2;
    /** @type {Record<string, number>} */
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity,
      End: Infinity };
    const row = this.#rows[this.#chosen];
    if (event.key in steps && this.#rows.length) {
      const next = Math.min(Math.max(this.#chosen + steps[event.key], 0), this.#rows.length - 1);
      this.show(this.#rows, next, this.#sort);
      this.#handlers.choose(this.#rows[next]);
    } else if (row === undefined || !this.#handlers.press?.(row, event.key)) return;
    event.preventDefault();
    event.stopPropagation();
  }
}
