// The call tree of the selection, which opens on its hot path.
import { element } from "dwell/dom.js";
import { time } from "dwell/figures.js";
import { Grid } from "dwell/stacks/grid.js";
import {
  link, matcher, mixBar, mixParts, NOTHING_SELECTED, remembering, SHAPES, shapeSwitches,
} from "dwell/stacks/parts.js";

/** @typedef {import("dwell/stacks/frames.js").Frame} Frame */
/** @typedef {import("dwell/view.js").Page} Page */

/**
 * @typedef {object} Row
 * @property {Frame} frame
 * @property {string} id a hash of its path: short enough for a URL to hold many
 * @property {Row} [parent]
 * @property {boolean} isHot
 * @property {boolean} isOpen
 */

const DEEPEST_HOT = 200;
const MOST_INDENTS = 32;

/**
 * @param {Frame} frame on the hot path
 * @returns {boolean} whether the path goes on: it ends at the kernel, or where the time scatters
 */
function leadsOn({ children: [heaviest], depth, ns, isKernel }) {
  if (!heaviest || depth >= DEEPEST_HOT) return false;
  return (isKernel || !heaviest.isKernel) && heaviest.ns >= 0.1 * ns;
}

/**
 * @param {Frame} root
 * @param {string} opened ids, with commas
 * @param {string} closed
 * @returns {Row[]}
 */
function listRows(root, opened, closed) {
  const [open, shut] = [opened, closed].map((ids) => new Set(ids.split(",")));
  /** @type {Row[]} */
  const rows = [];
  /** @type {Row[]} */
  const waiting = [];
  /** @type {(frame: Frame, parent?: Row) => void} */
  const addChildren = ({ children }, parent) => {
    const above = Number.parseInt(parent?.id ?? "1", 36);
    for (let at = children.length; at-- > 0;) {
      const frame = children[at];
      const id = ((Math.imul(above ^ (above >>> 15), 0x9e3779b1) + frame.key) >>> 0).toString(36);
      const isHot = at === 0 && (!parent || (parent.isHot && leadsOn(parent.frame)));
      const isOpen = open.has(id) || (isHot && !shut.has(id) && leadsOn(frame));
      waiting.push({ frame, id, parent, isHot, isOpen });
    }
  };
  addChildren(root);
  for (let row; (row = waiting.pop());) {
    rows.push(row);
    if (row.isOpen) addChildren(row.frame, row);
  }
  return rows;
}

/**
 * @param {Page["state"]} state
 * @param {Row} row
 */
function toggle(state, { id, isOpen, isHot }) {
  /** @type {(key: string, isIn: boolean) => string} */
  const ids = (key, isIn) =>
    [...state.list(key).filter((each) => each !== id), ...(isIn ? [id] : [])].join(",");
  state.set({ "tree.at": id, "tree.open": ids("tree.open", !isOpen),
    "tree.closed": ids("tree.closed", isOpen && isHot) }, { isStep: false });
}

/**
 * @param {Page["state"]} state
 * @param {Row} row
 * @returns {Record<string, string>} the state of a flame graph that is zoomed to it
 */
function inFlame(state, { frame }) {
  return { tab: "flame", "flame.zoom": frame.path,
    ...Object.fromEntries(SHAPES.map(([key]) => [`flame.${key}`, state.get(`tree.${key}`)])) };
}

/**
 * @param {Page} page
 * @returns {import("dwell/stacks/grid.js").Column<Row>[]}
 */
function treeColumns({ model, state, selection }) {
  /** @type {(row: Row, inSight: Row[]) => Node} */
  const nameCell = (row, inSight) => {
    const { name, depth, children, isKernel } = row.frame;
    const shallowest = Math.min(...inSight.map(({ frame }) => frame.depth));
    const indents = depth - 1 - MOST_INDENTS * Math.floor((shallowest - 1) / MOST_INDENTS);
    const search = state.get("search");
    return element("span", { class: "branch", style: `padding-left: min(${12 * indents}px, 70%)` },
      element("span", { class: "twist", onclick: () => children.length && toggle(state, row) }),
      element(search && matcher(search)(name) ? "mark" : "span",
        { class: isKernel ? "name kernel" : "name", title: name }, name));
  };
  return [
    { key: "share", title: "Share", width: "150px",
      cell: ({ frame }) => mixBar(mixParts(model, frame.mix), selection().totalNs) },
    { key: "total", title: "Total", width: "90px",
      cell: ({ frame }) => time(frame.ns, frame.estimatedNs) },
    { key: "self", title: "Self", width: "90px",
      help: "A wait counts for the program's innermost function, not for the kernel's",
      cell: ({ frame }) => time(frame.selfNs, frame.selfEstimatedNs) },
    { key: "name", title: "Function", isText: true, cell: nameCell },
    { key: "link", title: "", width: "110px",
      cell: (row) => link(state, inFlame(state, row), "Flame graph") },
  ];
}

/** @type {import("dwell/view.js").View} */
export function treeView(panel, page) {
  const { state } = page;
  const switches = shapeSwitches(page, "tree", ["tree.at", "tree.open", "tree.closed"]);
  const list = remembering(listRows);
  /** @param {Row} row */
  const choose = (row) => state.set({ "tree.at": row.id }, { isStep: false });
  /** @type {(row: Row, key: string) => boolean} */
  const press = (row, key) => {
    const canOpen = row.frame.children.length > 0 && !row.isOpen;
    if (key === "Enter") state.set(inFlame(state, row));
    else if (key === (row.isOpen ? "ArrowLeft" : canOpen && "ArrowRight")) toggle(state, row);
    else if (key === "ArrowLeft") choose(row.parent ?? row);
    else if (key === "ArrowRight") choose(rows().find((each) => each.parent === row) ?? row);
    else return false;
    update(); // the next key may come before the next frame
    return true;
  };
  const grid = new Grid({ id: "calls", label: "Call tree", role: "treegrid" }, treeColumns(page), {
    choose, press,
    attributes: ({ frame, isOpen }) => ({ "aria-level": frame.depth,
      "aria-expanded": frame.children.length > 0 && String(isOpen) }),
  });
  const empty = element("p", { class: "empty" }, NOTHING_SELECTED);
  panel.classList.add("stacks");
  panel.append(element("div", { class: "toolbar" }, ...switches.labels), empty, grid.node);

  const rows = () => list(switches.frames().root, state.get("tree.open"), state.get("tree.closed"));
  function update() {
    const all = rows();
    empty.hidden = all.length > 0;
    grid.node.hidden = !all.length;
    const at = all.findIndex((row) => row.id === state.get("tree.at"));
    grid.show(all, at >= 0 ? at : all.findLastIndex((row) => row.isHot));
  }
  return update;
}
