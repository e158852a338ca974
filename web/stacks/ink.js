// Arithmetic on colours that are written "#rrggbb" or "#rgb".

/**
 * @param {string} colour
 * @returns {number[]} red, green and blue, from 0 to 255
 */
function channels(colour) {
  const digits = colour.length === 4 ? colour.replace(/\w/g, "$&$&") : colour;
  return [1, 3, 5].map((at) => Number.parseInt(digits.slice(at, at + 2), 16));
}

/**
 * @param {string} from
 * @param {string} to
 * @param {number} part how far to go, from 0 to 1
 * @returns {string}
 */
export function blend(from, to, part) {
  const ends = channels(to);
  const mixed = channels(from).map((start, at) => Math.round(start + part * (ends[at] - start)));
  return `#${mixed.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

/**
 * @param {string} fill
 * @returns {string} black or white: the better of the two has a contrast above 4.5 on any colour
 */
export function inkFor(fill) {
  const [red, green, blue] = channels(fill).map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 ? "#000" : "#fff";
}
