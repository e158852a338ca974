// A page's own keys, and the help that lists them.
import { element } from "dwell/dom.js";

/** @typedef {[keys: string, effect: string]} KeyHelp The keys have spaces between them. */

/**
 * A key is left alone while the user types, and if a view has taken it with preventDefault().
 * @param {Record<string, () => void>} actions by KeyboardEvent.key
 */
export function bindKeys(actions) {
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element &&
      event.target.matches("input:not([type=checkbox]), select, textarea, dialog, dialog *");
    if (isTyping || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey ||
      !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/**
 * @param {Record<string, KeyHelp[]>} sections by heading
 * @returns {HTMLButtonElement} opens the help, as `?` does
 */
export function helpButton(sections) {
  const row = (/** @type {KeyHelp} */ [keys, effect]) => [
    element("dt", {}, ...keys.split(" ").flatMap((key) => [element("kbd", {}, key), " "])),
    element("dd", {}, effect)];
  const dialog = element("dialog", { id: "help", "aria-label": "Keys" },
    element("div", {}, ...Object.entries(sections).map(([heading, rows]) => element("section", {},
      element("h2", {}, heading), element("dl", {}, ...rows.flatMap(row))))),
    element("button", { onclick: () => dialog.close() }, "Close"));
  document.body.append(dialog);
  const show = () => dialog.showModal();
  bindKeys({ "?": show });
  return element("button", { title: "Keys", "aria-label": "Keys", onclick: show }, "?");
}
