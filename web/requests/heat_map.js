// Latency over time, beside its histogram. Dragging over it, or its keys, make the brush.
import { colour, element, freshContext } from "dwell/dom.js";
import { count, time } from "dwell/figures.js";
import { boxOf, brushOf, columnAt, countCells, pressed, rowAt } from "dwell/requests/cells.js";
import { endOf } from "dwell/requests/data.js";
import { describeBrush, noun } from "dwell/requests/describe.js";
import { remembering } from "dwell/stacks/parts.js";
import { moment } from "dwell/timeline/marks.js";
import { hideTooltip, showTooltip } from "dwell/tooltip.js";

/** @typedef {import("dwell/requests/cells.js").Box} Box */
/** @typedef {import("dwell/requests/cells.js").Cells} Cells */
/** @typedef {import("dwell/requests/data.js").Brush} Brush */
/** @typedef {CanvasRenderingContext2D} Context */
/**
 * @typedef {object} Picture
 * @property {import("dwell/requests/data.js").Overview} shown with at least one request
 * @property {{from: number, to: number}} range
 * @property {Brush} [brush]
 * @property {number} chosen a request, or -1
 */

const [CELL_WIDTH, CELL_HEIGHT] = [7, 6];
const [LEFT, RIGHT, TOP, BOTTOM] = [60, 76, 8, 22];
const TICK_PIXELS = 110;
const FAINTEST = 0.3;
const FONT = "11px system-ui, sans-serif";

export class HeatMap {
  #model;
  #handlers;
  #canvas = element("canvas");
  /** @type {Picture | undefined} */
  #picture;
  /** @type {Cells} */
  #cells = /** @type {any} */ (undefined);
  /** @type {(requests: number[], ...frame: number[]) => Cells} */
  #count = remembering((requests, from, to, columns, rows) =>
    countCells(this.#model, requests, { from, to, columns, rows }));
  node = element("div", {
    "class": "heat-map", "tabindex": 0, "role": "application",
    "aria-label": "Latency over time. The arrow keys, + and - move the selection.",
  }, this.#canvas);

  /**
   * @param {import("dwell/requests/data.js").Model} model
   * @param {{brush: (brush?: Brush) => void, choose: (request: number) => void}} handlers
   */
  constructor(model, handlers) {
    this.#model = model;
    this.#handlers = handlers;
    this.node.addEventListener("pointerdown", (event) => event.button || this.#drag(event));
    this.node.addEventListener("pointermove", (event) => event.buttons || this.#hover(event));
    this.node.addEventListener("pointerleave", hideTooltip);
    this.node.addEventListener("keydown", (event) => this.#press(event));
  }

  /** @param {Picture} picture */
  show(picture) {
    const { clientWidth, clientHeight } = this.node;
    this.#picture = picture;
    this.#cells = this.#count(picture.shown.requests, picture.range.from, picture.range.to,
      Math.max(Math.floor((clientWidth - LEFT - RIGHT) / CELL_WIDTH), 1),
      Math.max(Math.floor((clientHeight - TOP - BOTTOM) / CELL_HEIGHT), 1));
    this.#draw(picture.brush && boxOf(this.#cells, picture.brush));
  }

  /** @param {number} column */
  #x = (column) => LEFT + column * CELL_WIDTH;
  /** @param {number} row */
  #y = (row) => TOP + (this.#cells.rows - row) * CELL_HEIGHT;

  /** @param {Box} [box] */
  #draw(box) {
    if (!this.#picture) return;
    const context = freshContext(this.#canvas, this.node.clientWidth, this.node.clientHeight);
    Object.assign(context, { font: FONT, textBaseline: "middle" });
    const { shown: { service }, chosen } = this.#picture;
    const cells = this.#cells;
    const slow = rowAt(cells, service.overNs);
    this.#drawAxes(context);
    this.#drawCells(context,
      box ?? { left: 0, right: cells.columns, bottom: slow, top: cells.rows });
    if (box) this.#drawBox(context, box);
    else if (service.slow.count) this.#drawThreshold(context, service);
    if (chosen >= 0) {
      const ring = new Path2D();
      ring.arc(this.#x(Math.floor(columnAt(cells, endOf(this.#model, chosen) - 1)) + 0.5),
        this.#y(Math.floor(rowAt(cells, this.#model.requests.ns[chosen])) + 0.5), 7, 0,
        2 * Math.PI);
      Object.assign(context, { strokeStyle: colour("text"), lineWidth: 1.5 }).stroke(ring);
    }
    // Where things are, for whatever drives the page from outside.
    Object.assign(this.#canvas.dataset, { left: LEFT, right: this.#x(cells.columns), top: TOP,
      bottom: this.#y(0), lowNs: cells.lowNs, highNs: cells.highNs });
  }

  /** @param {Context} context */
  #drawAxes(context) {
    const { from, to, lowNs, highNs, columns, rows } = this.#cells;
    const [width, height] = [columns * CELL_WIDTH, rows * CELL_HEIGHT];
    const [line, ink] = [colour("border"), colour("faint")];
    Object.assign(context, { fillStyle: colour("surface") }).fillRect(LEFT, TOP, width, height);
    const factors = highNs / lowNs < 500 ? [1, 2, 5] : [1];
    for (let power = 10 ** Math.floor(Math.log10(lowNs)); power < highNs; power *= 10) {
      for (const ns of factors.map((factor) => factor * power)) {
        if (ns < lowNs || ns > highNs) continue;
        const y = Math.round(this.#y(rowAt(this.#cells, ns)));
        Object.assign(context, { fillStyle: line }).fillRect(LEFT - 3, y, width + 3, 1);
        Object.assign(context, { fillStyle: ink, textAlign: "right" })
          .fillText(time(ns).replace(/\.0+/, ""), LEFT - 6, y);
      }
    }
    const least = (to - from) * TICK_PIXELS / width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const { offsetNs } = this.#model;
    Object.assign(context, { fillStyle: ink, textAlign: "center" });
    for (let tick = Math.ceil((from + offsetNs) / step); tick * step - offsetNs <= to; tick++) {
      const x = Math.round(this.#x(columnAt(this.#cells, tick * step - offsetNs)));
      context.fillRect(x, TOP + height, 1, 4);
      context.fillText(moment({ model: this.#model }, tick * step - offsetNs, step), x,
        TOP + height + 12);
    }
  }

  /**
   * Shades and bars follow the logarithm of the count, so that one request shows beside thousands.
   * @param {Context} context
   * @param {Box} picked
   */
  #drawCells(context, picked) {
    const { counts, longest, columns, rows } = this.#cells;
    const inks = [colour("accent"), colour("slow")];
    const most = counts.reduce((a, b) => Math.max(a, b), 8);
    const sums = Array.from({ length: rows }, () => [0, 0]);
    counts.forEach((each, cell) => {
      if (!each) return;
      const [row, column] = [Math.floor(cell / columns), cell % columns];
      const level = rowAt(this.#cells, this.#model.requests.ns[longest[cell]]);
      const isPicked = Number(column + 0.5 >= picked.left && column + 0.5 <= picked.right &&
        level > picked.bottom && level <= picked.top);
      const faintest = isPicked ? 2 * FAINTEST : FAINTEST;
      sums[row][isPicked] += each;
      context.globalAlpha = faintest + (1 - faintest) * Math.log(each) / Math.log(most);
      context.fillStyle = inks[isPicked];
      context.fillRect(this.#x(column), this.#y(row + 1), CELL_WIDTH - 1, CELL_HEIGHT - 1);
    });
    context.globalAlpha = 0.85;
    const scale = (RIGHT - 16) / Math.log1p(Math.max(...sums.map(([a, b]) => a + b)));
    sums.forEach(([others, own], row) => [others + own, own].forEach((each, ink) => {
      context.fillStyle = inks[ink];
      context.fillRect(this.#x(columns) + 6, this.#y(row + 1), scale * Math.log1p(each),
        CELL_HEIGHT - 1);
    }));
    context.globalAlpha = 1;
  }

  /**
   * @param {Context} context
   * @param {Box} box
   */
  #drawBox(context, { left, right, bottom, top }) {
    const shape = new Path2D();
    shape.rect(this.#x(left) - 0.5, this.#y(top) - 0.5, (right - left) * CELL_WIDTH,
      (top - bottom) * CELL_HEIGHT);
    Object.assign(context, { fillStyle: colour("slow"), globalAlpha: 0.08 }).fill(shape);
    Object.assign(context, { strokeStyle: colour("slow"), globalAlpha: 1, lineWidth: 1.5 })
      .stroke(shape);
  }

  /**
   * @param {Context} context
   * @param {import("dwell/requests/data.js").Service} service
   */
  #drawThreshold(context, { overNs: ns, isEven }) {
    const y = Math.round(this.#y(rowAt(this.#cells, ns)));
    context.fillStyle = colour("slow");
    for (let column = 0; column < this.#cells.columns; column++) {
      context.fillRect(this.#x(column), y, 4, 1);
    }
    const words = `${isEven ? "slowest tenth" : "slow"}: over ${time(ns)}`;
    Object.assign(context, { textAlign: "left", strokeStyle: colour("surface"), lineWidth: 3 })
      .strokeText(words, LEFT + 4, y - 7);
    context.fillText(words, LEFT + 4, y - 7);
  }

  /**
   * @param {PointerEvent} event
   * @returns {Box} the nearest cell; or its whole row, from beside the map
   */
  #cellAt({ clientX, clientY }) {
    const { columns, rows } = this.#cells;
    const corner = this.#canvas.getBoundingClientRect();
    const column = Math.floor((clientX - corner.left - LEFT) / CELL_WIDTH);
    const row = Math.min(Math.max(
      rows - 1 - Math.floor((clientY - corner.top - TOP) / CELL_HEIGHT), 0), rows - 1);
    return { left: column, right: column + 1, bottom: row, top: row + 1, ...(
      (column < 0 || column >= columns) && { left: 0, right: columns }) };
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    if (!this.#picture) return;
    const cell = this.#cellAt(event);
    const first = cell.bottom * this.#cells.columns;
    const sum = this.#cells.counts.subarray(first + cell.left, first + cell.right)
      .reduce((a, b) => a + b, 0);
    if (!sum) return hideTooltip();
    const { requests, service } = this.#picture.shown;
    const about = sum > 1 && requests.some((at) => this.#model.requests.weight[at] > 1) ? "~" : "";
    showTooltip(event, element("strong", {}, `${about}${count(sum)} ${noun(service, sum)}`),
      element("div", {}, describeBrush(this.#model, brushOf(this.#cells, cell))));
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    const first = this.#cellAt(down);
    /** @type {(event: PointerEvent) => Box} */
    const boxTo = (event) => {
      const last = this.#cellAt(event);
      const edge = event.clientX < down.clientX ? { right: first.right } : { left: first.left };
      const isRows = first.right - first.left > 1;
      return { left: Math.min(first.left, last.left), right: Math.max(first.right, last.right),
        bottom: Math.min(first.bottom, last.bottom), top: Math.max(first.top, last.top),
        ...(!isRows && edge) };
    };
    const ending = new AbortController();
    const options = { signal: ending.signal };
    hideTooltip();
    this.node.setPointerCapture(down.pointerId);
    this.node.addEventListener("pointermove", (event) => this.#draw(boxTo(event)), options);
    this.node.addEventListener("pointerup", (event) => this.#release(boxTo(event)), options);
    this.node.addEventListener("lostpointercapture", () => {
      ending.abort();
      if (this.#picture) this.show(this.#picture);
    }, options);
  }

  /** @param {Box} box */
  #release(box) {
    const isClick = box.right - box.left === 1 && box.top - box.bottom === 1;
    const request = this.#cells.longest[box.bottom * this.#cells.columns + box.left];
    if (isClick && request >= 0) this.#handlers.choose(request);
    else this.#handlers.brush(isClick ? undefined : brushOf(this.#cells, box));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (!this.#picture || event.ctrlKey || event.metaKey || event.altKey) return;
    const { brush, shown: { service } } = this.#picture;
    const present =
      brush ?? { from: -Infinity, to: Infinity, over: service.overNs, under: Infinity };
    const isShifted = event.shiftKey && event.key.startsWith("Arrow");
    const box = pressed(this.#cells, boxOf(this.#cells, present),
      (isShifted ? "Shift" : "") + event.key);
    if (!box && event.key !== "Escape") return;
    event.preventDefault();
    this.#picture.brush = box && brushOf(this.#cells, box);
    this.#handlers.brush(this.#picture.brush);
  }
}
