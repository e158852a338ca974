// A run of each side, one above the other on one scale.
import { element } from "dwell/dom.js";
import { selector } from "dwell/selection.js";
import { amount } from "dwell/sheet.js";
import { State } from "dwell/state.js";
import { timelineView } from "dwell/timeline/timeline.js";

const SHARED_KEYS = ["timeline.from", "timeline.to", "timeline.path", "activities"];

/** The page's state, in which a side has all keys but the shared ones under its own prefix. */
class SideState extends State {
  #whole;
  #prefix;

  /**
   * @param {State} whole
   * @param {string} prefix
   */
  constructor(whole, prefix) {
    super();
    this.#whole = whole;
    this.#prefix = prefix;
  }

  /** @param {string} key */
  #own(key) {
    return SHARED_KEYS.includes(key) ? key : this.#prefix + key;
  }

  /** @type {State["get"]} */
  get(key) {
    return this.#whole.get(this.#own(key));
  }

  /** @type {State["set"]} */
  set(changes, options) {
    this.#whole.set(Object.fromEntries(
      Object.entries(changes).map(([key, value]) => [this.#own(key), value])), options);
  }
}

/**
 * @param {HTMLElement} panel
 * @param {import("dwell/diff/changes.js").Diff} diff
 * @param {import("dwell/model.js").Model[]} models of its shown runs
 * @param {State} whole
 * @returns {() => void}
 */
export function timelinesView(panel, diff, models, whole) {
  if (!models.length) {
    panel.append(element("p", { class: "empty" }, "This cell's timelines are left out, to keep ",
      "the page small. To see them, compare only its two folders."));
  }
  const spanNs = Math.max(...models.map(({ durationNs }) => durationNs));
  const updates = models.map((model, side) => {
    const { runs } = side ? diff.after : diff.before;
    const { path, elapsed_s: elapsed } = runs[diff.shownRuns[side]];
    const state = new SideState(whole, `${"ab"[side]}.`);
    const half = element("div", { class: "side" }, element("h2", {}, `${"AB"[side]}: `,
      element("bdi", {}, path), element("span", { class: "faint" }, ` · ${amount(elapsed, true)}`,
        runs.length > 1 ? ` · the run of median length, of ${runs.length}` : "")));
    panel.append(half);
    if (model.threads.length) {
      return timelineView(half, { model, state, selection: selector(model, state) }, spanNs);
    }
    half.append(element("p", { class: "empty" }, "Nothing in this run matches the filter."));
    return () => {};
  });
  return () => updates.forEach((update) => update());
}
