// Loads a module of web/, whose imports go through the page's import map, without a browser.
import { readFileSync } from "node:fs";

/**
 * @param {string} name such as "range.js"
 * @returns {string} a URL of it, in which each import is such a URL too
 */
function urlOf(name) {
  const text = readFileSync(new URL(`../../web/${name}`, import.meta.url), "utf8")
    .replace(/from "dwell\/(.+?)"/g, (_, imported) => `from "${urlOf(imported)}"`);
  return `data:text/javascript;base64,${Buffer.from(text).toString("base64")}`;
}

/** @param {string} name */
export const load = (name) => import(urlOf(name));
