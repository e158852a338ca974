// Numbers as the text report writes them.

/** @type {[number, string][]} */
const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

/**
 * @param {number} ns
 * @param {number} [estimatedNs] more than 1% of it earns a "~"
 * @returns {string}
 */
export function time(ns, estimatedNs = 0) {
  if (!ns) return "–";
  const [size, unit] = UNITS.find(([each]) => Math.abs(ns) >= 0.9995 * each) ?? UNITS[3];
  const value = ns / size;
  const digits = Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3);
  return `${estimatedNs > 0.01 * ns ? "~" : ""}${digits} ${unit}`;
}

/**
 * @param {number} part
 * @param {number} whole
 * @returns {string}
 */
export function percent(part, whole) {
  const value = whole ? (100 * part) / whole : 0;
  return value > 0 && value < 0.1 ? "<0.1%" : `${value.toFixed(1)}%`;
}

/**
 * @param {number} value
 * @returns {string}
 */
export function count(value) {
  return Math.round(value).toLocaleString("en");
}
