// The summary's findings, from src/render/page/view_findings.c, added up over the selection.
import { partInRange } from "dwell/range.js";
import { activityOf } from "dwell/model.js";

/**
 * Each share belongs to one finding. All columns but `group` are indexes of `texts`. The prose has
 * a line for each paragraph.
 * @typedef {import("dwell/model.js").Model & {
 *   groups: {name: string, threads: number[], isTelling: boolean, listsProcesses: boolean}[],
 *   findings: Record<"group" | "site" | "location" | "aside" | "ending", Float64Array>,
 *   shares: {finding: Float64Array}, caveats: string, remarks: string, eventSites: string,
 * }} Model
 */

/** @typedef {{ns: number, estimatedNs: number}} Amount */

/**
 * @typedef {object} FindingParts
 * @property {number} index in `findings`
 * @property {string} activity
 * @property {number} isIdle 1 for waits for new work
 * @property {Map<number, number>} objectNs by index of `texts`
 * @property {boolean} lacksObjects whether the selection leaves out any of its objects
 * @property {number} longest its sample with the most time in the selection, or -1
 * @property {number} longestNs
 * @typedef {Amount & FindingParts} Finding
 */

/**
 * @typedef {object} GroupParts
 * @property {number} size in threads, selected or not
 * @property {number[]} stateNs
 * @property {Map<number, number>} processNs
 * @property {Finding[]} findings longest first, and idle waits last
 * @typedef {Model["groups"][0] & Amount & GroupParts} Group `threads` are the selected ones
 */

/**
 * @param {Map<number, number>} sums
 * @param {number} key
 * @param {number} ns
 */
function add(sums, key, ns) {
  sums.set(key, (sums.get(key) ?? 0) + ns);
}

/**
 * @param {Model} model
 * @param {import("dwell/selection.js").Selection} selection
 * @param {Finding[]} findings
 */
function findLongest(model, selection, findings) {
  const { share, start, length } = model.samples;
  for (let sample = 0; sample < share.length; sample++) {
    const finding =
      selection.shares[share[sample]] && findings[model.shares.finding[share[sample]]];
    const wholeNs = length[sample] || 1; // a sample of running time has no length
    if (!finding || wholeNs <= finding.longestNs) continue;
    const ns = wholeNs * partInRange(selection, start[sample], length[sample]);
    if (ns > finding.longestNs) [finding.longest, finding.longestNs] = [sample, ns];
  }
}

/**
 * @param {Model} model
 * @param {import("dwell/selection.js").Selection} selection
 * @returns {Group[]} those with time in the selection
 */
export function sumFindings(model, selection) {
  const { shares } = model;
  /** @type {Group[]} */
  const groups = model.groups.map((group) => ({
    ...group, threads: group.threads.filter((thread) => selection.threads[thread]),
    size: group.threads.length,
    ns: 0, estimatedNs: 0, stateNs: [0, 0, 0], processNs: new Map(), findings: [],
  }));
  /** @type {Finding[]} */
  const findings = new Array(model.findings.group.length);
  selection.ns.forEach((ns, share) => {
    const index = shares.finding[share];
    if (ns <= 0 || index < 0) return;
    const group = groups[model.findings.group[index]];
    if (!findings[index]) {
      group.findings.push(findings[index] = {
        index, activity: activityOf(model, share), isIdle: shares.isIdle[share], ns: 0,
        estimatedNs: 0, objectNs: new Map(), lacksObjects: false, longest: -1, longestNs: 0,
      });
    }
    for (const amount of [group, findings[index]]) {
      amount.ns += ns;
      amount.estimatedNs += selection.estimatedNs[share];
    }
    group.stateNs[shares.state[share]] += ns;
    add(group.processNs, model.threads[shares.thread[share]].process, ns);
    if (shares.object[share]) add(findings[index].objectNs, shares.object[share], ns);
  });
  shares.object.forEach((object, share) => {
    const finding = findings[shares.finding[share]];
    if (object && finding && !finding.objectNs.has(object)) finding.lacksObjects = true;
  });
  findLongest(model, selection, findings);
  for (const group of groups) group.findings.sort((a, b) => a.isIdle - b.isIdle || b.ns - a.ns);
  return groups.filter((group) => group.ns > 0);
}

/**
 * @param {Model} model
 * @param {Finding} finding
 * @returns {string} the selection's objects, or "" if it has none
 */
export function selectedObjects({ texts }, { objectNs }) {
  const [[object] = [0], ...others] = [...objectNs].sort((a, b) => b[1] - a[1]);
  return texts[object] + (others.length ? ` and ${others.length} more` : "");
}
