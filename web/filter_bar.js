// The filters that every view honours, and the search box.
import { element } from "dwell/dom.js";
import { time } from "dwell/figures.js";
import { bindKeys } from "dwell/keys.js";
import { legend } from "dwell/legend.js";
import { Strip } from "dwell/strip.js";
import { ThreadPicker } from "dwell/thread_picker.js";

const NO_FILTERS = { threads: null, activities: null, from: null, to: null };

/**
 * @param {{from: number, to: number}} range
 * @returns {string} with enough digits to tell its ends apart
 */
export function describeRange({ from, to }) {
  const digits = Math.min(Math.max(Math.ceil(11 - Math.log10(to - from)), 0), 9);
  return `${(from / 1e9).toFixed(digits)} to ${(to / 1e9).toFixed(digits)} s`;
}

/**
 * @param {import("dwell/state.js").State} state
 * @returns {HTMLInputElement}
 */
function searchBox(state) {
  const box = element("input", {
    id: "search", type: "search", placeholder: "Search functions  /", spellcheck: "false",
    "aria-label": "Search functions",
    oninput: () => state.set({ search: box.value }, { isStep: false }),
  });
  box.addEventListener("keydown", ({ key }) => {
    if (key === "Escape" && !box.value) box.blur();
  });
  return box;
}

/**
 * @param {import("dwell/view.js").Page} page
 * @returns {{nodes: HTMLElement[], search: HTMLElement, update: () => void}}
 */
export function filterBar(page) {
  const { state, selection } = page;
  const [picker, activities, strip] = [new ThreadPicker(page), legend(page), new Strip(page)];
  const search = searchBox(state);
  const range = element("button", {
    id: "range", class: "is-set", title: "Clear the range",
    onclick: () => state.set({ from: null, to: null }),
  });
  const clear = element("button", { id: "clear", onclick: () => state.set(NO_FILTERS) }, "Clear");
  bindKeys({
    "/": () => {
      const own = document.querySelector("main > :not([hidden]) [type=search]");
      const box = own instanceof HTMLInputElement ? own : search;
      box.focus();
      box.select();
    },
    "t": () => {
      picker.button.focus(); // so that the focus returns there
      picker.button.click();
    },
    "g": () => strip.node.focus(),
    "x": () => clear.click(),
  });

  function update() {
    const { from, to, hasRange } = selection();
    for (const part of [picker, activities, strip]) part.update();
    range.hidden = !hasRange;
    range.textContent = `${describeRange({ from, to })} (${time(to - from)}) ×`;
    clear.disabled = !Object.keys(NO_FILTERS).some((key) => state.get(key));
    if (search.value !== state.get("search")) search.value = state.get("search");
  }
  const bar = element("div", { id: "filters", class: "toolbar" },
    picker.button, picker.popover, activities.node, range, clear);
  return { nodes: [strip.node, bar], search, update };
}
