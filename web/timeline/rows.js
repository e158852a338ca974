// Which rows there are, and in what order.
import { onHost, RUNNABLE, RUNNING, threadLabel } from "dwell/model.js";

/**
 * @typedef {object} Row
 * @property {"path" | "group" | "cpu" | "counter" | "thread"} type
 * @property {string} id
 * @property {string} label
 * @property {number} index of its thread, CPU or counter
 * @property {number} depth
 * @property {number} top
 * @property {number} height
 * @property {boolean} [isOpen] of a group
 * @property {number[]} [threads] of a group: those whose use of the CPUs it shows
 */

const HEIGHTS = { path: 24, group: 22, cpu: 20, counter: 40, thread: 20 };
const FEW = 8;
const MANY = 30;

/**
 * @param {import("dwell/timeline/data.js").Model} model
 * @returns {string} "busy" for many lasting threads, else "start", which shows a build's course
 */
export function usualOrder({ threads, durationNs }) {
  const lasting = threads.filter(({ start, end }) => end - start > durationNs / 2).length;
  return lasting > MANY && lasting > threads.length / 2 ? "busy" : "start";
}

class Layout {
  /** @type {Row[]} */
  rows = [];
  height = 0;

  /**
   * @param {import("dwell/timeline/timeline.js").Scene} scene
   * @param {number[]} pinned threads that show whatever hides their like
   */
  constructor(scene, pinned) {
    this.scene = scene;
    this.pinned = pinned;
    this.toggled = new Set(scene.state.list("timeline.toggled"));
  }

  /**
   * @param {Row["type"]} type
   * @param {number} index
   * @param {string} label
   * @param {Partial<Row>} [rest]
   */
  add(type, index, label, rest) {
    const height = HEIGHTS[type];
    this.rows.push({
      type, id: type + index, index, label, depth: 0, top: this.height, height, ...rest });
    this.height += height;
  }

  /**
   * @param {string} id
   * @param {string} label
   * @param {boolean} startsOpen
   * @param {Partial<Row>} [rest]
   * @returns {boolean} whether it is open
   */
  addGroup(id, label, startsOpen, rest) {
    const isOpen = startsOpen !== this.toggled.has(id);
    this.add("group", 0, label, { id, isOpen, ...rest });
    return isOpen;
  }

  /**
   * @param {number[]} threads
   * @param {boolean} isOpen
   * @param {number} depth
   */
  addThreads(threads, isOpen, depth) {
    for (const thread of threads) {
      if (!isOpen && !this.pinned.includes(thread)) continue;
      this.add("thread", thread, threadLabel(this.scene.model, thread), { depth });
    }
  }

  /** @param {number[]} threads of one process */
  addProcess(threads) {
    const { model, lanes, state } = this.scene;
    const { process } = model.threads[threads[0]];
    const command = model.processes[process].label;
    if (threads.length === 1) {
      const { name } = model.threads[threads[0]];
      const more = command.startsWith(name) ? command.slice(name.length) : ` ${command}`;
      return this.add("thread", threads[0],
        threadLabel(model, threads[0]) + (more && ` · ${more.replace(/^:? /, "")}`));
    }
    const label = `${command}${onHost(model, process)} (${threads.length} threads)`;
    if (!this.addGroup(`p${process}`, label, true, { threads })) {
      return this.addThreads(threads, false, 1);
    }
    const isIdle = (/** @type {number} */ at) => model.threads[at].isIdle && !lanes.pathNs[at];
    const idle = threads.filter(isIdle);
    const isSought = state.get("threads") || state.get("timeline.find");
    if (idle.length < FEW || isSought) return this.addThreads(threads, true, 1);
    this.addThreads(threads.filter((thread) => !isIdle(thread)), true, 1);
    const isOpen = this.addGroup(`i${process}`, `${idle.length} idle threads`, false,
      { depth: 1, threads: idle });
    this.addThreads(idle, isOpen, 2);
  }

  /** @returns {number[][]} the threads to show, by process */
  processes() {
    const { model, lanes, state, selection } = this.scene;
    const sought = state.get("timeline.find").toLowerCase();
    /** @type {number[][]} */
    const processes = model.processes.map(() => []);
    model.threads.forEach(({ process }, thread) => {
      const words = `${threadLabel(model, thread)} ${model.processes[process].label}`;
      const isWanted = selection.threads[thread] && words.toLowerCase().includes(sought);
      if (isWanted || this.pinned.includes(thread)) processes[process].push(thread);
    });
    const order = state.get("timeline.order") || usualOrder(model);
    const weights = order === "path" ? lanes.pathNs : model.threads.map(
      ({ stateNs }) => (order === "busy" ? stateNs[RUNNING] + stateNs[RUNNABLE] : 0));
    return processes.filter((threads) => threads.length)
      .map((threads) => ({
        threads: threads.sort((a, b) => weights[b] - weights[a]),
        weight: threads.reduce((sum, thread) => sum + weights[thread], 0),
      }))
      .sort((a, b) => b.weight - a.weight).map(({ threads }) => threads);
  }
}

/**
 * @param {import("dwell/timeline/timeline.js").Scene} scene
 * @param {number[]} pinned
 * @returns {Row[]}
 */
export function layOut(scene, pinned) {
  const { model, lanes, selection } = scene;
  const layout = new Layout(scene, pinned);
  if (scene.showsPath) layout.add("path", 0, scene.request?.name ?? "Critical path");
  const cpus = Object.keys(lanes.onCpu).map(Number);
  const threads = [...model.threads.keys()].filter((thread) => selection.threads[thread]);
  if (!cpus.length) {
    layout.add("group", 0, "CPU use", { threads });
  } else if (cpus.length <= FEW || layout.addGroup("cpus", "CPUs", false, { threads })) {
    for (const cpu of cpus) layout.add("cpu", cpu, `CPU ${cpu}`);
  }
  if (model.counters.length <= 3 || layout.addGroup("counters", "Counters", true)) {
    model.counters.forEach(({ name }, counter) => layout.add("counter", counter, name));
  }
  for (const process of layout.processes()) layout.addProcess(process);
  return layout.rows;
}
