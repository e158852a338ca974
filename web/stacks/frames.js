// The selection's stacks as a tree, from the callers down or from the innermost functions up.
import { callName, STATES, threadLabel } from "dwell/model.js";

/** @typedef {import("dwell/model.js").Model} Model */
/** @typedef {import("dwell/selection.js").Selection} Selection */
/** @typedef {{inverted: boolean, byThread: boolean, hideKernel: boolean}} Shape */

export class Frame {
  ns = 0;
  estimatedNs = 0;
  selfNs = 0;
  selfEstimatedNs = 0;
  /** @type {number[]} its time by activity: see activityNames() */
  mix = [];
  isKernel = false;
  isFunction = false;
  /** @type {Frame[]} */
  #children = [];
  #isSorted = false;
  /** @type {(() => void) | undefined} makes its children, which most frames are never asked for */
  expand;

  /**
   * @param {Frame | undefined} parent
   * @param {number} key tells it from its siblings, whatever the filters are
   * @param {string} name
   */
  constructor(parent, key, name) {
    this.parent = parent;
    this.key = key;
    this.name = name;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    if (parent) parent.#children.push(this);
  }

  /** @returns {Frame[]} the heaviest first */
  get children() {
    if (!this.#isSorted) {
      this.expand?.();
      this.expand = undefined;
      this.#children.sort((a, b) => b.ns - a.ns || a.key - b.key);
      this.#isSorted = true;
    }
    return this.#children;
  }

  /** @returns {string} for the URL: see findFrame() */
  get path() {
    const keys = [];
    for (let at = /** @type {Frame} */ (this); at.parent; at = at.parent) keys.push(at.key);
    return keys.reverse().map((key) => key.toString(36)).join(".");
  }
}

/**
 * @param {Frame} root
 * @param {string} path
 * @returns {Frame} the frame at that path, or the last on the way there that the tree has
 */
export function findFrame(root, path) {
  let frame = root;
  for (const key of path.split(".").map((text) => Number.parseInt(text, 36))) {
    const child = frame.children.find((each) => each.key === key);
    if (!child) break;
    frame = child;
  }
  return frame;
}

/**
 * @param {Model} model
 * @returns {string[]} the states, and then the kinds of wait
 */
export function activityNames(model) {
  return [...STATES, ...model.kinds.slice(1)];
}

/**
 * @param {Model} model
 * @param {number} share
 * @returns {number} its place in activityNames()
 */
export function activityIndex({ shares: { kind, state } }, share) {
  return kind[share] ? STATES.length - 1 + kind[share] : state[share];
}

class Summing {
  /**
   * @param {Model} model
   * @param {Selection} selection
   * @param {Shape} shape
   */
  constructor(model, selection, shape) {
    this.model = model;
    this.selection = selection;
    const { caller, isKernel } = model.calls;
    /** The call that stands for each. A stack that is all in the kernel keeps its first frame. */
    this.shown = new Int32Array(caller.length);
    this.depths = new Int32Array(caller.length);
    for (let call = 1; call < caller.length; call++) {
      const isHidden = shape.hideKernel && isKernel[call] && caller[call];
      this.shown[call] = isHidden ? this.shown[caller[call]] : call;
      this.depths[call] = this.depths[caller[call]] + (isHidden ? 0 : 1);
    }
  }

  /**
   * @param {Frame} frame
   * @param {number} share
   */
  add(frame, share) {
    const activity = activityIndex(this.model, share);
    frame.ns += this.selection.ns[share];
    frame.estimatedNs += this.selection.estimatedNs[share];
    frame.mix[activity] = (frame.mix[activity] ?? 0) + this.selection.ns[share];
  }

  /**
   * @param {Frame} frame
   * @param {number} share
   */
  addSelf(frame, share) {
    frame.selfNs += this.selection.ns[share];
    frame.selfEstimatedNs += this.selection.estimatedNs[share];
  }

  /**
   * @param {Frame} parent
   * @param {number} call
   * @returns {Frame}
   */
  newFrame(parent, call) {
    const frame = new Frame(parent, this.model.calls.name[call], callName(this.model, call));
    frame.isFunction = true;
    frame.isKernel = Boolean(this.model.calls.isKernel[call]);
    return frame;
  }

  /**
   * @param {Frame} top
   * @param {number[]} shares
   */
  addCallees(top, shares) {
    const { calls, shares: columns } = this.model;
    const frames = new Map([[0, top]]);
    /** @param {number} call */
    const frameOf = (call) => {
      const missing = [];
      let frame;
      for (let at = this.shown[call]; !(frame = frames.get(at)); at = calls.caller[at]) {
        missing.push(at);
      }
      for (const at of missing.reverse()) frames.set(at, (frame = this.newFrame(frame, at)));
      return frame;
    };
    for (const share of shares) {
      if (columns.call[share]) this.add(frameOf(columns.call[share]), share);
      this.addSelf(frameOf(columns.selfCall[share]), share);
    }
    for (const { parent, ns, estimatedNs, mix } of [...frames.values()].slice(1).reverse()) {
      if (!parent || parent === top) continue;
      parent.ns += ns;
      parent.estimatedNs += estimatedNs;
      mix.forEach((part, at) => (parent.mix[at] = (parent.mix[at] ?? 0) + part));
    }
  }

  /**
   * One level only: the whole inverted tree can be as large as the square of the calls.
   * @param {Frame} top
   * @param {number[]} shares
   * @param {number[]} calls how far up its stack each share has come
   */
  addCallers(top, shares, calls) {
    const { caller, name } = this.model.calls;
    /** @type {Map<number, {frame: Frame, shares: number[], calls: number[]}>} */
    const groups = new Map();
    calls.forEach((call, at) => {
      if (!call) return;
      let group = groups.get(name[call]);
      if (!group) {
        const made = (group = { frame: this.newFrame(top, call), shares: [], calls: [] });
        made.frame.expand = () => this.addCallers(made.frame, made.shares, made.calls);
        groups.set(name[call], made);
      }
      this.add(group.frame, shares[at]);
      if (!top.isFunction) this.addSelf(group.frame, shares[at]);
      group.shares.push(shares[at]);
      group.calls.push(caller[call]);
    });
  }
}

/**
 * @param {Model} model
 * @param {Selection} selection
 * @param {Shape} shape
 * @returns {{root: Frame, levels: number}} no frame is as deep as `levels`
 */
export function sumFrames(model, selection, shape) {
  const summing = new Summing(model, selection, shape);
  const { thread, call, selfCall } = model.shares;
  const root = new Frame(undefined, 0, "all");
  /** @type {Map<number, {top: Frame, shares: number[]}>} */
  const groups = new Map();
  let deepest = 0;
  selection.ns.forEach((ns, share) => {
    if (!(ns > 0)) return;
    const key = shape.byThread ? thread[share] : 0;
    let group = groups.get(key);
    if (!group) {
      const top = shape.byThread ? new Frame(root, key, threadLabel(model, key)) : root;
      group = { top, shares: [] };
      groups.set(key, group);
    }
    group.shares.push(share);
    summing.add(root, share);
    if (shape.byThread) summing.add(group.top, share);
    deepest = Math.max(deepest, summing.depths[call[share]]);
  });
  if (selection.hasExactTotals) root.estimatedNs = 0;
  for (const { top, shares } of groups.values()) {
    if (selection.hasExactTotals) top.estimatedNs = 0;
    top.expand = shape.inverted
      ? () => summing.addCallers(top, shares, shares.map((at) => summing.shown[selfCall[at]]))
      : () => summing.addCallees(top, shares);
  }
  return { root, levels: deepest + (shape.byThread ? 2 : 1) };
}
