// Chooses threads, by name or by process. A group lists its threads only once it is opened.
import { element } from "dwell/dom.js";
import { count, time } from "dwell/figures.js";
import { processIdentity, RUNNING, threadLabel } from "dwell/model.js";
import { chosenThreads } from "dwell/selection.js";

const ROWS_AT_A_TIME = 200;

/**
 * @template Item
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} makeRow
 */
function appendInSteps(list, items, makeRow) {
  list.append(...items.slice(0, ROWS_AT_A_TIME).map(makeRow));
  const rest = items.slice(ROWS_AT_A_TIME);
  const more = element("button", { onclick() {
    appendInSteps(list, rest, makeRow);
    more.nextElementSibling?.querySelector("input")?.focus();
    more.remove();
  } }, `${count(rest.length)} more`);
  if (rest.length) list.append(more);
}

export class ThreadPicker {
  #page;
  /** @type {Map<HTMLInputElement, number[]>} */
  #boxes = new Map();
  /** @type {number[]} */
  #matches = [];
  /** @type {Set<number>} */
  #chosen = new Set();
  #query = element("input", {
    type: "search", placeholder: "Name, process or id", "aria-label": "Find threads",
    autofocus: true, oninput: () => this.#fill(),
  });
  #grouping = element("select", { "aria-label": "Grouping", onchange: () => this.#fill() },
    element("option", { value: "name" }, "By name"),
    element("option", { value: "process" }, "By process"));
  #list = element("div", { class: "list" });
  button = element("button", { id: "threads", popovertarget: "thread-picker" });
  popover = element("div", { id: "thread-picker", popover: true },
    element("div", { class: "toolbar" }, this.#query, this.#grouping,
      element("button", { onclick: () => this.#chooseMatches() }, "Only these"),
      element("button", { onclick: () => this.#choose([]) }, "All")),
    this.#list);

  /** @param {import("dwell/view.js").Page} page */
  constructor(page) {
    this.#page = page;
    this.popover.addEventListener("beforetoggle", (event) => {
      if (/** @type {ToggleEvent} */ (event).newState !== "open") return;
      this.popover.style.top = `${this.button.getBoundingClientRect().bottom + 4}px`;
      this.#fill();
    });
    this.#query.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") this.#chooseMatches();
    });
  }

  update() {
    const { model, state } = this.#page;
    this.#chosen = chosenThreads(model, state);
    const part = this.#chosen.size ? `${count(this.#chosen.size)} of` : "all";
    this.button.textContent = `Threads: ${part} ${count(model.threads.length)} ▾`;
    this.button.classList.toggle("is-set", this.#chosen.size > 0);
    for (const [box, threads] of this.#boxes) this.#tick(box, threads);
  }

  /**
   * @param {HTMLInputElement} box
   * @param {number[]} threads
   */
  #tick(box, threads) {
    const ticked = threads.filter((thread) => this.#chosen.has(thread)).length;
    box.checked = ticked === threads.length;
    box.indeterminate = ticked > 0 && !box.checked;
  }

  #chooseMatches() {
    if (this.#matches.length) this.#choose(this.#matches);
  }

  /** @param {number[]} threads */
  #choose(threads) {
    this.#page.state.set({ threads: threads.toSorted((a, b) => a - b).join() });
  }

  /** @param {number[]} threads */
  #runningNs(threads) {
    return threads.reduce((ns, at) => ns + this.#page.model.threads[at].stateNs[RUNNING], 0);
  }

  /** @param {number} thread */
  #processOf(thread) {
    const { model } = this.#page;
    const { process } = model.threads[thread];
    return model.processes[process].label + processIdentity(model, process);
  }

  /**
   * @param {string} name
   * @param {string} detail
   * @param {number[]} threads
   */
  #label(name, detail, threads) {
    const box = element("input", { type: "checkbox", onchange: () => {
      const chosen = chosenThreads(this.#page.model, this.#page.state);
      for (const thread of threads) chosen[box.checked ? "add" : "delete"](thread);
      this.#choose([...chosen]);
    } });
    this.#boxes.set(box, threads);
    this.#tick(box, threads);
    const ns = this.#runningNs(threads);
    return element("label", { title: `${name} ${detail}` }, box, element("bdi", {}, name),
      element("bdi", { class: "faint spacer" }, detail),
      element("span", { class: "faint" }, ns ? `${time(ns)} running` : "idle"));
  }

  /** @param {number} thread */
  #threadRow(thread) {
    const { name, tid } = this.#page.model.threads[thread];
    return this.#label(name, (tid ? `${tid} · ` : "") + this.#processOf(thread), [thread]);
  }

  /** @param {{name: string, threads: number[]}} group */
  #groupRow({ name, threads }) {
    if (threads.length === 1) return this.#threadRow(threads[0]);
    const members = element("div");
    const ontoggle = () => {
      if (!members.firstChild) appendInSteps(members, threads, (at) => this.#threadRow(at));
    };
    return element("details", { ontoggle },
      element("summary", {}, this.#label(name, `${count(threads.length)} threads`, threads)),
      members);
  }

  #fill() {
    const { threads } = this.#page.model;
    const query = this.#query.value.trim().toLowerCase();
    this.#matches = [...threads.keys()].filter((at) =>
      `${threadLabel(this.#page.model, at)} ${this.#processOf(at)}`
        .toLowerCase().includes(query));
    /** @type {Map<string, number[]>} */
    const members = new Map();
    for (const at of this.#matches) {
      const name = this.#grouping.value === "process"
        ? this.#processOf(at) : threads[at].name.replace(/\d+/g, "*");
      if (!members.get(name)?.push(at)) members.set(name, [at]);
    }
    const groups = [...members].map(([name, list]) =>
      ({ name, threads: list, ns: this.#runningNs(list) })).sort((a, b) => b.ns - a.ns);
    this.#boxes.clear();
    this.#list.replaceChildren(groups.length ? "" : "No thread matches.");
    appendInSteps(this.#list, groups, (group) => this.#groupRow(group));
  }
}
