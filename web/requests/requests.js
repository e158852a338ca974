// The Requests tab: the heat map, above what the selected requests spent their time on, and a list.
//
// Its keys of the state, all under `requests.`: `service` is an index of the model's; `from`, `to`,
// `over` and `under` are the brush; and `id` names the chosen request.
import { element } from "dwell/dom.js";
import { count, time } from "dwell/figures.js";
import {
  CALLS_INFERRED, ESTIMATED, overview, split, sumRequests, UNANSWERED,
} from "dwell/requests/data.js";
import {
  causeTable, describeBrush, figureList, nameOf, NOUNS, noun, splitColumns,
} from "dwell/requests/describe.js";
import { HeatMap } from "dwell/requests/heat_map.js";
import { Grid } from "dwell/stacks/grid.js";
import { flameSearch, link, matcher, remembering } from "dwell/stacks/parts.js";
import { moment } from "dwell/timeline/marks.js";

/** @typedef {import("dwell/requests/data.js").Model} Model */
/** @typedef {import("dwell/requests/data.js").Brush} Brush */
/** @typedef {import("dwell/state.js").State} State */

const MOST_CAUSES = 8;
/** @type {Brush} */
const OPEN = { from: -Infinity, to: Infinity, over: -Infinity, under: Infinity };
const EDGES = /** @type {(keyof Brush)[]} */ (Object.keys(OPEN));
const MARGIN = 0.15;
const NOTHING = "There are no requests, calls or busy stretches in this recording. Requests and " +
  "calls are seen on sockets when dwell runs as root; a busy stretch lies between two idle waits.";

/**
 * @param {...number} edges in the order of EDGES
 * @returns {Brush | undefined} nothing if it is open all round, or makes no sense
 */
function checkedBrush(...edges) {
  const [from, to, over, under] = edges;
  const isSet = edges.some(Number.isFinite);
  return isSet && from < to && over < under ? { from, to, over, under } : undefined;
}

/** @param {Brush} [brush] */
const brushKeys = (brush) => ({
  "requests.id": null,
  ...Object.fromEntries(EDGES.map((edge) =>
    [`requests.${edge}`, brush && Number.isFinite(brush[edge]) ? brush[edge] : null])),
});

/**
 * @param {Model} model
 * @param {number} request
 * @returns {Record<string, string | number | null>} the state of the timeline that shows its path
 */
function timelineKeys({ requests: { id, start, ns } }, request) {
  return {
    "tab": "timeline", "timeline.request": id[request], "timeline.order": "path",
    "timeline.from": Math.round(start[request] - MARGIN * ns[request]),
    "timeline.to": Math.round(start[request] + (1 + MARGIN) * ns[request]),
    "timeline.thread": null, "timeline.row": null, "timeline.at": null, "timeline.find": null,
  };
}

/**
 * @param {Model} model
 * @param {State} state
 * @returns {Grid<number>}
 */
function requestList(model, state) {
  const { id, start, ns, flags } = model.requests;
  const partsOf = (/** @type {number} */ request) => sumRequests(model, [request], false).parts
    .map((part) => ({ ...model.causes[part.cause], ns: part.ns }));
  /** @type {(request: number, inSight: number[]) => HTMLElement} */
  const bar = (request, [longest]) => element("span", { class: "path" },
    ...partsOf(request).map((part) => element("i", {
      title: `${part.activity} ${part.words}${part.site}: ${time(part.ns)}`,
      style: `width: ${100 * part.ns / ns[longest]}%; background: var(--${part.activity})` })));
  /** @param {number} request */
  const mostly = (request) => {
    const [part] = partsOf(request);
    return part ? element("span", {}, part.activity === "queued" && !part.site ? "queued " : "",
      part.words, element("bdi", { class: "name" }, part.site)) : "";
  };
  return new Grid({ id: "request-rows", label: "The selected requests, the longest first" }, [
    { key: "took", title: "Took", width: "84px",
      cell: (at) =>
        (flags[at] & UNANSWERED ? "≥" : flags[at] & ESTIMATED ? "~" : "") + time(ns[at]) },
    { key: "path", title: "", isText: true, width: "18%", cell: bar },
    { key: "mostly", title: "Mostly", isText: true, cell: mostly },
    { key: "start", title: "Began", width: "84px", cell: (at) =>
      moment({ model }, start[at], 1e6) },
    { key: "link", title: "", width: "76px", cell: (at) =>
      link(state, { ...timelineKeys(model, at), "requests.id": id[at] }, "timeline") },
  ], {
    choose: (at) => state.set({ "requests.id": id[at] }, { isStep: false }),
    press: (at, key) => {
      if (key === "Enter") state.set(timelineKeys(model, at));
      if (key === "Escape") state.set({ "requests.id": null });
      return key === "Enter" || key === "Escape";
    },
  });
}

/**
 * @param {Model} model
 * @param {State} state
 * @param {number} request
 * @returns {HTMLElement} what the table of causes does not say of it
 */
function chosenLine(model, state, request) {
  const { requests: { flags }, requestCalls: calls, texts } = model;
  const about = flags[request] & CALLS_INFERRED ? "about " : "";
  const made = [...calls.request.keys()].filter((at) => calls.request[at] === request).map((at) =>
    ` made ${about}${count(calls.count[at])} call${calls.count[at] === 1 ? "" : "s"} to ` +
    `${texts[calls.peer[at]]}, for ${time(calls.ns[at])}`);
  return element("p", { class: "chosen" }, element("span", {},
    element("b", {}, nameOf(model, request)),
    flags[request] & UNANSWERED ? " got no answer" : "", made.join(", and")),
  link(state, timelineKeys(model, request), "Show its path on the timeline"));
}

/**
 * @param {Model} model
 * @param {State} state
 * @returns {HTMLSelectElement}
 */
function servicePicker({ services, servicesLeftOut }, state) {
  const groups = NOUNS.map(([, label], type) => element("optgroup", { label },
    ...services.flatMap((each, value) =>
      (each.type === type ? element("option", { value }, each.name) : []))))
    .filter((group) => group.children.length);
  const picker = element("select", {
    "name": "service", "aria-label": "Address or threads",
    "onchange": () => state.set({ ...brushKeys(), "requests.service": picker.value }),
  }, ...groups, servicesLeftOut ? element("option", { disabled: true },
    `${count(servicesLeftOut)} more: see dwell requests`) : "");
  return picker;
}

/** @type {import("dwell/view.js").View} */
export function requestsView(panel, { state, selection, ...page }) {
  const model = /** @type {Model} */ (page.model);
  const empty = element("p", { class: "empty" }, NOTHING);
  if (!model.services.length) {
    panel.append(empty);
    return () => {};
  }
  const picker = servicePicker(model, state);
  const figures = element("span", { class: "spacer" });
  const clear = element("button", { name: "brush", title: "Clear the selection",
    onclick: () => state.set(brushKeys()) });
  const hint = element("span", { class: "faint hint" }, "Drag over the map to select");
  const map = new HeatMap(model, {
    brush: (brush) => state.set(brushKeys(brush)),
    choose: (at) => state.set({ "requests.id": model.requests.id[at] }),
  });
  const list = requestList(model, state);
  const causes = element("div", { "class": "comparison", "aria-live": "polite" });
  const below = element("div", { class: "below" }, causes, list.node);
  panel.classList.add("stacks");
  panel.append(element("div", { class: "toolbar" }, picker, figures, hint, clear), empty, map.node,
    below);

  const look = remembering(overview);
  const brushOnce = remembering(checkedBrush);
  const divide = remembering(split);
  /** @type {(halves: ReturnType<split>, isBrushed: boolean, chosen: number) => void} */
  const compare = remembering((halves, isBrushed, chosen) => {
    const columns = splitColumns(halves, isBrushed);
    if (chosen >= 0) {
      columns.unshift({ name: "one", title: "This one",
        group: sumRequests(model, [chosen], false) });
    }
    causes.replaceChildren(chosen < 0 ? "" : chosenLine(model, state, chosen),
      causeTable(model, columns, MOST_CAUSES, (site) => link(state, flameSearch(site), site)));
  });
  return () => {
    const wanted = state.number("requests.service", 0);
    const index = model.services[wanted] ? wanted : 0;
    const shown = look(model, selection(), index);
    const brush = brushOnce(...EDGES.map((edge) => state.number(`requests.${edge}`, OPEN[edge])));
    picker.value = String(index);
    figures.replaceChildren(figureList(shown));
    [clear.hidden, hint.hidden] = [!brush, Boolean(brush) || !shown.requests.length];
    clear.textContent = brush ? `${describeBrush(model, brush)} ×` : "";
    empty.textContent = shown.isWhole
      ? "None of these is listed by itself, so there is no more to show."
      : `The filters leave no ${noun(shown.service, 0)}. Widen the range, or choose more threads.`;
    empty.hidden = shown.requests.length > 0;
    map.node.hidden = below.hidden = !empty.hidden;
    if (!empty.hidden) return;

    const halves = divide(model, shown, brush);
    const id = state.number("requests.id", NaN);
    const chosen = shown.requests.find((at) => model.requests.id[at] === id) ?? -1;
    const listed = brush ? halves.requests : shown.requests;
    map.show({ shown, range: selection(), brush, chosen });
    compare(halves, Boolean(brush), chosen);
    list.show(listed, listed.indexOf(chosen));
    const matches = matcher(state.get("search"));
    for (const site of causes.querySelectorAll(".what a")) {
      site.closest("tr")?.classList.toggle("found",
        Boolean(state.get("search")) && matches(site.textContent ?? ""));
    }
  };
}
