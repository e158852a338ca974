// What the user has chosen. All of it is in the URL's fragment, so a link or Back restores it.
//
// Every view honours these keys: `threads` (indexes of the model's), `activities` (states and kinds
// of wait), both with commas; `from` and `to` (nanoseconds). `tab` names the view that shows, and
// `search` highlights functions. A view keeps its own keys under its name, as in `flame.zoom`.

export class State {
  #values = new URLSearchParams(location.hash.slice(1));
  /** @type {(() => void)[]} */
  #listeners = [];
  #writing = 0;

  constructor() {
    addEventListener("popstate", () => {
      this.#cancelWriting();
      this.#values = new URLSearchParams(location.hash.slice(1));
      for (const listener of this.#listeners) listener();
    });
  }

  /**
   * @param {string} key
   * @returns {string} "" if it is not set
   */
  get(key) {
    return this.#values.get(key) ?? "";
  }

  /**
   * @param {string} key
   * @param {number} otherwise for one that is not set, or no number
   * @returns {number}
   */
  number(key, otherwise) {
    const value = Number.parseFloat(this.get(key));
    return Number.isFinite(value) ? value : otherwise;
  }

  /**
   * @param {string} key
   * @returns {string[]}
   */
  list(key) {
    return this.get(key).split(",").filter(Boolean);
  }

  /**
   * @param {Record<string, string | number | null>} changes null or "" removes a key
   * @param {{isStep?: boolean}} [options] whether Back undoes it: not so for typing or panning
   */
  set(changes, { isStep = true } = {}) {
    if (isStep) this.#write(false);
    for (const [key, value] of Object.entries(changes)) {
      if (value === null || value === "") this.#values.delete(key);
      else this.#values.set(key, String(value));
    }
    // Browsers limit how often a page may change its URL.
    if (isStep) this.#write(true);
    else this.#writing ||= setTimeout(() => this.#write(false), 200);
    document.body.toggleAttribute("data-unsaved", !isStep);
    for (const listener of this.#listeners) listener();
  }

  /** @param {() => void} listener is called after each change */
  listen(listener) {
    this.#listeners.push(listener);
  }

  #cancelWriting() {
    clearTimeout(this.#writing);
    this.#writing = 0;
    delete document.body.dataset.unsaved;
  }

  /** @param {boolean} isStep */
  #write(isStep) {
    this.#cancelWriting();
    const hash = `#${this.#values}`.replaceAll("%2C", ",");
    if (hash === (location.hash || "#")) return;
    history[isStep ? "pushState" : "replaceState"](null, "", hash);
  }
}
