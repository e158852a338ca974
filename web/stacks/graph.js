// Draws any tree as a flame graph, with its root on top, and follows the pointer and the keys.
import { colour, element, freshContext } from "dwell/dom.js";
import { blend, inkFor } from "dwell/stacks/ink.js";
import { hideTooltip, showTooltip } from "dwell/tooltip.js";

const ROW = 22;
const STRIP = 4;
const THINNEST = 1.5;

/**
 * @template Self
 * @typedef {object} Tree
 * @property {string} name
 * @property {number} ns its width
 * @property {number} depth 0 for the root
 * @property {Self | undefined} parent
 * @property {Self[]} children the widest first
 */

/**
 * @typedef {object} Paint Colours are "#rrggbb".
 * @property {string} fill
 * @property {[string, number][]} [strip] colours and their parts of 1, for the lower edge
 * @property {boolean} [isItalic]
 * @property {string} [label] in place of the name
 */

/**
 * @template T
 * @typedef {object} Scene
 * @property {T} zoom the frame that fills the width
 * @property {number} levels the depth that no frame reaches
 * @property {(frame: T) => Paint} paint
 */

/**
 * One without a frame stands for siblings that are too thin to draw.
 * @template T
 * @typedef {{frame?: T, left: number, width: number}} Box
 */

/** @template {Tree<T>} T */
export class Graph {
  #canvas = element("canvas");
  #extent = element("div", {}, this.#canvas);
  /** @type {Scene<T> | undefined} */
  #scene;
  #width = 0;
  /** @type {Box<T>[][]} by depth, as far down as anybody has looked. The last may be empty */
  #rows = [];
  /** @type {T | undefined} */
  #cursor;
  #handlers;

  /**
   * @param {object} handlers
   * @param {(frame: T) => void} handlers.zoom asks for a scene with this zoom
   * @param {(frame: T) => void} handlers.point the keys or a zoom have moved the cursor there
   * @param {(frame: T) => (Node | string)[]} handlers.describe
   */
  constructor(handlers) {
    this.#handlers = handlers;
    this.node = element("div", {
      class: "graph", tabindex: 0, role: "application",
      "aria-label": "Flame graph. Arrows move, Enter zooms in, Escape zooms out.",
    }, this.#extent);
    for (const event of ["scroll", "focus", "blur"]) {
      this.node.addEventListener(event, () => this.#draw());
    }
    this.node.addEventListener("scroll", hideTooltip);
    this.node.addEventListener("keydown", (event) => this.#press(event));
    this.#canvas.addEventListener("mouseleave", hideTooltip);
    this.#canvas.addEventListener("mousemove", (event) => this.#hover(event));
    this.#canvas.addEventListener("click", (event) => {
      const frame = this.#frameAt(event);
      hideTooltip();
      if (frame) handlers.zoom(frame);
    });
  }

  /** @param {Scene<T>} scene */
  show(scene) {
    const hasMoved = scene.zoom !== this.#scene?.zoom;
    this.#scene = scene;
    if (hasMoved || this.#width !== this.node.clientWidth) {
      const width = (this.#width = this.node.clientWidth);
      this.#rows = [];
      for (let frame = /** @type {T | undefined} */ (scene.zoom); frame; frame = frame.parent) {
        this.#rows.push([{ frame, left: 0, width }]);
      }
      this.#rows.reverse();
    }
    if (hasMoved) this.#point(scene.zoom, 8);
    else this.#draw();
  }

  /**
   * @param {number} depth
   * @returns {Box<T>[]}
   */
  #row(depth) {
    const scale = this.#width / (this.#scene?.zoom.ns ?? 1);
    for (let above; this.#rows.length <= depth && (above = this.#rows.at(-1))?.length;) {
      /** @type {Box<T>[]} */
      const row = [];
      for (const box of above) {
        let { left } = box;
        let thin = 0;
        for (const frame of box.frame?.children ?? []) {
          const width = frame.ns * scale;
          if (width < THINNEST) thin += width;
          else row.push({ frame, left, width });
          left += width;
        }
        if (thin >= THINNEST) row.push({ left: left - thin, width: thin });
      }
      this.#rows.push(row);
    }
    return this.#rows[depth] ?? [];
  }

  /** @param {number} depth the extent reaches the deepest frame, if that is not below this */
  #measure(depth) {
    const levels = this.#row(depth).length ? (this.#scene?.levels ?? 0) : this.#rows.length - 1;
    this.#extent.style.height = `${levels * ROW}px`;
  }

  #draw() {
    const scene = this.#scene;
    if (!scene) return;
    const height = this.node.clientHeight;
    this.#measure(Math.ceil((this.node.scrollTop + 2 * height) / ROW));
    const { scrollTop } = this.node;
    const context = freshContext(this.#canvas, this.#width, height);
    const [background, border, text] = ["background", "border", "text"].map(colour);
    const hasCursor = this.node.matches(":focus-visible");
    context.textBaseline = "middle";
    for (let depth = Math.floor(scrollTop / ROW); depth * ROW < scrollTop + height; depth++) {
      const top = Math.round(depth * ROW - scrollTop);
      for (const { frame, left, width } of this.#row(depth)) {
        const start = Math.round(left);
        const size = Math.max(Math.round(left + width) - start - 1, 1);
        /** @type {Paint} */
        const paint = frame ? scene.paint(frame) : { fill: border };
        const fill = depth < scene.zoom.depth ? blend(paint.fill, background, 0.6) : paint.fill;
        drawBox(context, { ...paint, fill }, paint.label ?? frame?.name ?? "…", start, top, size);
        if (!hasCursor || frame !== this.#cursor) continue;
        Object.assign(context, { strokeStyle: text, lineWidth: 2 });
        context.strokeRect(start + 1, top + 1, size - 2, ROW - 3);
      }
    }
  }

  /**
   * @param {MouseEvent} event
   * @returns {T | undefined}
   */
  #frameAt({ offsetX, offsetY }) {
    return this.#row(Math.floor((offsetY + this.node.scrollTop) / ROW))
      .find(({ left, width }) => offsetX >= left && offsetX < left + width)?.frame;
  }

  /** @param {MouseEvent} event */
  #hover(event) {
    const frame = this.#frameAt(event);
    this.#canvas.style.cursor = frame ? "pointer" : "";
    if (frame) showTooltip(event, ...this.#handlers.describe(frame));
    else hideTooltip();
  }

  /**
   * @param {T} frame
   * @param {number} below how many rows under it should be in sight too
   */
  #point(frame, below) {
    this.#cursor = frame;
    this.#measure(frame.depth + below);
    const least = (frame.depth + 1 + below) * ROW - this.node.clientHeight;
    this.node.scrollTop = Math.min(Math.max(this.node.scrollTop, least), frame.depth * ROW);
    this.#handlers.point(frame);
    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const cursor = this.#cursor;
    if (!cursor || event.altKey || event.ctrlKey || event.metaKey) return;
    /** @param {number} depth */
    const frames = (depth) => this.#row(depth).flatMap((box) => box.frame ?? []);
    const beside = frames(cursor.depth);
    /** @type {Record<string, T | undefined>} */
    const moves = {
      ArrowUp: cursor.parent,
      ArrowDown: frames(cursor.depth + 1).find((frame) => frame.parent === cursor),
      ArrowLeft: beside[beside.indexOf(cursor) - 1],
      ArrowRight: beside[beside.indexOf(cursor) + 1],
    };
    if (event.key in moves) this.#point(moves[event.key] ?? cursor, 1);
    else if (event.key === "Enter") this.#handlers.zoom(cursor);
    else if (event.key === "Escape" && this.#scene?.zoom.parent) this.#handlers.zoom(frames(0)[0]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Paint} paint
 * @param {string} name
 * @param {number} left
 * @param {number} top
 * @param {number} width
 */
function drawBox(context, { fill, strip = [], isItalic }, name, left, top, width) {
  context.fillStyle = fill;
  context.fillRect(left, top, width, ROW - 1);
  let start = left;
  for (const [shade, part] of strip) {
    context.fillStyle = shade;
    context.fillRect(start, top + ROW - 1 - STRIP, part * width, STRIP);
    start += part * width;
  }
  if (width < 28) return;
  context.font = `${isItalic ? "italic " : ""}12px system-ui, sans-serif`;
  context.fillStyle = inkFor(fill);
  const room = width - 8;
  let label = name;
  for (let length = name.length, taken; (taken = context.measureText(label).width) > room;) {
    length = Math.min(Math.floor((length * room) / taken), length - 1);
    if (length < 1) return;
    label = `${name.slice(0, length)}…`;
  }
  context.fillText(label, left + 4, top + (ROW - STRIP) / 2 + 1);
}
