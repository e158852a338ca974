// The first screen: where the time went, with links into the other views.
import { element } from "dwell/dom.js";
import { count, percent, time } from "dwell/figures.js";
import { selectedObjects, sumFindings } from "dwell/findings.js";
import { swatch } from "dwell/legend.js";
import { processIdentity } from "dwell/model.js";
import { overview, split } from "dwell/requests/data.js";
import { causeTable, figureList, splitColumns } from "dwell/requests/describe.js";

/** @typedef {import("dwell/findings.js").Group} Group */
/** @typedef {import("dwell/findings.js").Finding} Finding */
/**
 * @typedef {object} Context
 * @property {import("dwell/findings.js").Model} model
 * @property {import("dwell/state.js").State} state
 * @property {import("dwell/selection.js").Selection} selection
 * @property {boolean} isPart whether the filters leave anything out
 */

const [FEWEST_ROWS, MOST_ROWS, SMALLEST_ROW] = [3, 10, 0.01];
const MOST_PROCESSES = 5;
const [MOST_SERVICES, MOST_CAUSES] = [3, 4];
const MOST_OTHERS = 30;
const KEPT_KEYS = ["threads", "activities", "from", "to", "theme"];

/**
 * It keeps the filters, but no view's own keys: an earlier zoom could hide what it leads to.
 * @param {Context} context
 * @param {Record<string, string | number>} keys
 * @param {string} title
 * @param {string} text
 */
function link({ state }, keys, title, text) {
  const pairs = { ...Object.fromEntries(KEPT_KEYS.map((key) => [key, state.get(key)])), ...keys };
  const query = new URLSearchParams(Object.entries(pairs)
    .map(([key, value]) => [key, String(value)]).filter(([, value]) => value));
  return element("a", { href: `#${query}`.replaceAll("%2C", ","), title }, text);
}

/**
 * @param {Context} context
 * @param {Group} group
 * @param {Finding} finding
 * @returns {HTMLElement[]} to its stacks, its waits and its longest stretch
 */
function findingLinks(context, group, { index, activity, objectNs, longest }) {
  const { model, selection } = context;
  const site = model.texts[model.findings.site[index]];
  const threads = group.threads.length < model.threads.length ? group.threads.join() : "";
  const keys = { threads, activities: activity };
  const links = [link(context, { ...keys, tab: "flame", search: site }, site, site)];
  const [object] = [...objectNs].reduce((a, b) => (b[1] > a[1] ? b : a), [0, 0]);
  if (object) {
    links.push(link(context, { ...keys, "tab": "waits", "waits.object": model.texts[object] },
      `The waits for ${model.texts[object]}`, "waits"));
  }
  if (longest >= 0 && !model.hasSums) {
    const { start, length, share } = model.samples;
    const middle = (Math.max(start[longest], selection.from) +
      Math.min(start[longest] + length[longest], selection.to)) / 2;
    links.push(link(context, {
      "tab": "timeline", "timeline.at": Math.round(middle),
      "timeline.thread": model.shares.thread[share[longest]],
    }, "Its longest stretch", "timeline"));
  }
  return links;
}

/**
 * @param {import("dwell/findings.js").Amount} amount
 * @param {number} wholeNs
 * @param {string} activity
 */
function amountCells({ ns, estimatedNs }, wholeNs, activity) {
  const style = `width: ${100 * ns / wholeNs}%; background: var(--${activity})`;
  return [
    element("td", { class: "number share" }, percent(ns, wholeNs)),
    element("td", { class: "bar" }, element("div", {}, element("div", { style }))),
    element("td", { class: "number time" }, time(ns, estimatedNs)),
  ];
}

/**
 * @param {Context} context
 * @param {Group} group
 * @param {Finding} finding
 */
function findingRow(context, group, finding) {
  const { findings, texts } = context.model;
  const [location, aside, ending] = [findings.location, findings.aside, findings.ending]
    .map((column) => texts[column[finding.index]]);
  /** @param {string} note */
  const marked = (note) => note && note + (context.isPart ? " †" : "");
  const notes = [finding.lacksObjects ? selectedObjects(context.model, finding) : marked(aside),
    marked(ending)];
  const [site, ...links] = findingLinks(context, group, finding);
  site.classList.add("name");
  return element("tr", { class: "finding" },
    ...amountCells(finding, group.ns, finding.activity),
    element("td", { class: "activity" }, swatch(finding.activity),
      finding.isIdle ? "idle" : finding.activity),
    element("td", { class: "what" }, site, " ", element("bdi", { class: "faint" }, location), " ",
      ...notes.map((note, at) => note && element(at ? "div" : "bdi", { class: "note" }, note))),
    element("td", { class: "links" }, ...links));
}

/**
 * @param {Context} context
 * @param {Group} group
 */
function findingTable(context, group) {
  const busy = group.findings.filter(({ isIdle }) => !isIdle);
  const busyNs = busy.reduce((sum, { ns }) => sum + ns, 0);
  const shown = busy.slice(0, MOST_ROWS)
    .filter(({ ns }, at) => at < FEWEST_ROWS || ns >= SMALLEST_ROW * busyNs)
    .concat(group.findings.slice(busy.length, busy.length + FEWEST_ROWS));
  const rest = group.findings.filter((finding) => !shown.includes(finding));
  const body = element("tbody", {}, ...shown.map((each) => findingRow(context, group, each)));
  const amount = {
    ns: rest.reduce((sum, { ns }) => sum + ns, 0),
    estimatedNs: rest.reduce((sum, { estimatedNs }) => sum + estimatedNs, 0),
  };
  if (rest.length) {
    body.append(element("tr", { class: "faint" }, ...amountCells(amount, group.ns, "faint"),
      element("td"), element("td", { colspan: 2 }, link(context,
        { tab: "functions", threads: group.threads.join() }, "All of the functions",
        `${count(rest.length)} more`))));
  }
  return element("table", {}, body);
}

/**
 * @param {Context} context
 * @param {Group} group
 */
function processLine(context, group) {
  const { processes, threads } = context.model;
  const parts = [...group.processNs].sort((a, b) => b[1] - a[1]);
  const rest = parts.length - MOST_PROCESSES;
  return element("p", { class: "processes faint" },
    ...parts.slice(0, MOST_PROCESSES).map(([process, ns]) => element("span", {},
      `${percent(ns, group.ns)} `,
      link(context, {
        threads: group.threads.filter((at) => threads[at].process === process).join(),
      }, "Only this process", processes[process].label), processIdentity(context.model, process))),
    rest > 0 ? `and ${count(rest)} more` : "");
}

/**
 * @param {Context} context
 * @param {Group} group
 * @param {boolean} isOpen
 */
function groupCard(context, group, isOpen) {
  const states = ["running", "waiting for a CPU", "blocked"]
    .map((words, state) => `${percent(group.stateNs[state], group.ns)} ${words}`).join(", ");
  const part = group.threads.length < group.size
    ? `${count(group.threads.length)} of ${count(group.size)} selected · ` : "";
  const total = time(group.ns, context.selection.hasExactTotals ? 0 : group.estimatedNs);
  return element("details", { class: "group", open: isOpen },
    element("summary", {}, element("h2", {}, group.name),
      element("span", { class: "states spacer" }, states),
      element("span", { class: "faint total" }, `${part}${total} of thread time`)),
    group.listsProcesses ? processLine(context, group) : "",
    findingTable(context, group));
}

/**
 * @param {Context} context
 * @returns {HTMLElement[]} for the busiest addresses that the program served
 */
function serviceCards(context) {
  const model = /** @type {import("dwell/requests/data.js").Model} */ (
    /** @type {unknown} */ (context.model));
  const served = [...model.services.keys()].filter((at) => model.services[at].leads);
  return served.slice(0, MOST_SERVICES).flatMap((index) => {
    const shown = overview(model, context.selection, index);
    if (!shown.isWhole && !shown.requests.length) return [];
    const columns = splitColumns(split(model, shown), false);
    columns[0].title += `, over ${time(shown.service.overNs)}`;
    return element("section", { class: "service" },
      element("header", {}, element("h2", {}, shown.service.name), figureList(shown),
        link(context, { "tab": "requests", "requests.service": index },
          "Latency over time, and single requests", "requests")),
      shown.requests.length ? causeTable(model, columns, MOST_CAUSES, (search) =>
        link(context, { tab: "flame", search }, search, search)) : "");
  });
}

/**
 * @param {string} text
 * @param {string} [mark] follows each
 */
function paragraphs(text, mark = "") {
  return text.split("\n").filter(Boolean).map((line) => element("p", {}, line, mark));
}

/**
 * @param {Context} context
 * @returns {(Node | string)[]}
 */
function summarize(context) {
  const { model, selection, isPart } = context;
  const groups = sumFindings(model, selection);
  const telling = groups.filter((group) => group.isTelling);
  const others = groups.filter((group) => !group.isTelling);
  const unlisted = others.length - MOST_OTHERS;
  const mark = isPart ? " †" : "";
  return [
    element("div", { class: "caveats" }, ...paragraphs(model.caveats)),
    isPart ? element("p", { class: "scope faint" },
      "Figures are for the selection. Warnings, and what is marked †, ignore it.") : "",
    groups.length ? "" : element("p", { class: "empty" }, "No thread's time is selected."),
    ...serviceCards(context),
    ...telling.map((group) => groupCard(context, group, true)),
    element("div", { class: "remarks" }, ...paragraphs(model.remarks, mark)),
    model.eventSites && element("pre", { class: "name" },
      model.eventSites.trim().replace("\n", `${mark}\n`)),
    others.length && telling.length ? element("h3", { class: "faint" }, "Other threads") : "",
    ...others.slice(0, MOST_OTHERS).map((group) => groupCard(context, group, !telling.length)),
    unlisted > 0 ? element("p", { class: "faint" },
      `${count(unlisted)} more groups. Choose their threads above to see them.`) : "",
  ];
}

/** @type {import("dwell/view.js").View} */
export function summaryView(panel, { model, state, selection }) {
  /** @type {unknown[]} */
  let drawn = [];
  return () => {
    const selected = selection();
    if (drawn[0] !== selected || drawn[1] !== state.get("theme")) {
      panel.replaceChildren(element("div", {}, ...summarize({
        model: /** @type {Context["model"]} */ (model), state, selection: selected,
        isPart: selected.hasRange || selected.shares.includes(0),
      })));
    }
    drawn = [selected, state.get("theme")];
    const query = state.get("search").toLowerCase();
    for (const name of panel.querySelectorAll(".what a")) {
      const isFound = query !== "" && name.textContent?.toLowerCase().includes(query);
      name.closest("tr")?.classList.toggle("found", Boolean(isFound));
    }
  };
}
