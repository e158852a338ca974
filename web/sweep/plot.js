// Axes and marks, in SVG.
import { element } from "dwell/dom.js";
import { hideTooltip, showTooltip } from "dwell/tooltip.js";

const COLOURS = 7;

/**
 * @typedef {object} Axis
 * @property {(value: number) => number} part how far along a value lies, from 0 to 1
 * @property {[value: number, label: string][]} ticks
 */

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 * @returns {SVGElement}
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @param {number[]} values
 * @param {(value: number) => string} label
 * @param {number} [leastStep]
 * @returns {Axis} over the values and zero, with round ends
 */
export function roundAxis(values, label, leastStep = 0) {
  const least = values.reduce((a, b) => Math.min(a, b), 0);
  const most = values.reduce((a, b) => Math.max(a, b), 0);
  const rough = Math.max((most - least) / 7, leastStep) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((each) => each * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  const steps = Math.max(Math.ceil(most / step) - first, 1);
  return {
    part: (value) => (value / step - first) / steps,
    ticks: Array.from({ length: steps + 1 }, (_, at) => (first + at) * step)
      .map((value) => [value, label(value)]),
  };
}

/**
 * @param {number} series
 * @returns {string} the CSS that gives its marks their colour and its line its dashes
 */
export function styleOf(series) {
  const dashes = ["none", "7 4", "2 3"][Math.floor(series / COLOURS) % 3];
  return `color: var(--series-${series % COLOURS}); --dashes: ${dashes}`;
}

/**
 * @param {string[]} labels by series
 * @returns {HTMLElement | string}
 */
export function seriesKey(labels) {
  if (labels.length < 2) return "";
  return element("p", { class: "key" }, ...labels.map((label, series) => element("span", {},
    shape("svg", { width: 26, height: 10, style: styleOf(series) },
      shape("path", { class: "line", d: "M0 5h22" })), element("bdi", {}, label))));
}

export class Plot {
  #box;
  #axes;

  /**
   * @param {{width: number, height: number, left?: number, label: string}} size
   * @param {Axis} across
   * @param {Axis} up
   */
  constructor({ width, height, left = 90, label }, across, up) {
    this.#axes = { across, up };
    this.#box = { left, top: 10, width: width - left - 40, height: height - 36 };
    this.node = shape("svg",
      { "class": "plot", width, height, "role": "img", "aria-label": label });
    let free = 0;
    for (const [value, text] of across.ticks) {
      const x = this.x(value);
      if (x - 4 * text.length < free) continue;
      free = x + 4 * text.length;
      this.add("path", { class: "grid", d: `M${x} 10v${this.#box.height}` });
      this.node.append(shape("text", { "x": x, "y": height - 8, "text-anchor": "middle" }, text));
    }
    const letters = Math.floor((left - 10) / 7);
    for (const [value, text] of up.ticks) {
      const y = this.y(value);
      this.add("path", { class: "grid", d: `M${left} ${y}h${this.#box.width}` });
      this.node.append(shape("text", { "x": left - 10, "y": y + 4, "text-anchor": "end" },
        text.length > letters ? `…${text.slice(1 - letters)}` : text, shape("title", {}, text)));
    }
  }

  /** @param {number} value is kept within the axis */
  x(value) {
    const { left, width } = this.#box;
    return left + width * Math.min(Math.max(this.#axes.across.part(value), 0), 1);
  }

  /** @param {number} value */
  y(value) {
    const { top, height } = this.#box;
    return top + height * (1 - Math.min(Math.max(this.#axes.up.part(value), 0), 1));
  }

  /**
   * @param {string} tag
   * @param {Record<string, string | number>} attributes
   * @param {() => (Node | string)[]} [describe] for the tooltip
   */
  add(tag, attributes, describe) {
    const mark = this.node.appendChild(shape(tag, attributes));
    if (!describe) return;
    mark.addEventListener("mousemove", (event) => showTooltip(event, ...describe()));
    mark.addEventListener("mouseleave", hideTooltip);
  }
}
