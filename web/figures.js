// Numbers as the text report writes them.

/** @type {[number, number, string][]} from how many nanoseconds on; the unit's size and name */
const UNITS = [[99999.5e9, 3600e9, "h"], [999.5e6, 1e9, "s"], [999.5e3, 1e6, "ms"],
  [999.5, 1e3, "µs"], [0, 1, "ns"]];

/**
 * @param {number} value
 * @param {number} digits
 * @returns {string} as printf gives it, which rounds an exact half to the even side
 */
function fixed(value, digits) {
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return (isHalf ? 2 * Math.round(value * 10 ** digits / 2) / 10 ** digits : value).toFixed(digits);
}

/**
 * @param {number} ns
 * @param {number} [estimatedNs] more than 1% of it earns a "~"
 * @returns {string}
 */
export function time(ns, estimatedNs = 0) {
  if (!ns) return "–";
  const [, size, unit] = UNITS.find(([least]) => Math.abs(ns) >= least) ?? UNITS[4];
  const value = Math.abs(ns / size);
  const digits = fixed(ns / size, size > 1 ? Number(value < 9.995) + Number(value < 99.95) : 0);
  return `${estimatedNs > 0.01 * ns ? "~" : ""}${digits} ${unit}`;
}

/**
 * @param {number} part
 * @param {number} whole
 * @returns {string}
 */
export function percent(part, whole) {
  const value = whole ? (100 * part) / whole : 0;
  if (value > 0 && value <= 0.5) return "<1%";
  return value >= 99.5 && value < 99.9999 ? ">99%" : `${fixed(value, 0)}%`;
}

/**
 * @param {number} value
 * @returns {string}
 */
export function count(value) {
  return Number(fixed(value, 0)).toLocaleString("en");
}
