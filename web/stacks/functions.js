// The table of the selection's functions.
import { element } from "dwell/dom.js";
import { count, time } from "dwell/figures.js";
import { BLOCKED, STATES } from "dwell/model.js";
import { activityIndex } from "dwell/stacks/frames.js";
import { Grid, sorted } from "dwell/stacks/grid.js";
import {
  flameSearch, link, matcher, mixBar, mixParts, NOTHING_SELECTED, remembering,
} from "dwell/stacks/parts.js";

/** @typedef {import("dwell/model.js").Model} Model */
/**
 * `mix` is the total time by activity, as in a Frame.
 * @typedef {{name: string, isKernel: boolean} & Record<"ns" | "estimatedNs" | "mix", number[]>} Row
 */

/** Where a row has these times. Those of the states come before them. */
const [TOTAL, SELF] = [STATES.length, STATES.length + 1];

/**
 * @param {Model["calls"]} calls
 * @returns {number[]} those with no call of the same function above them: recursion counts once
 */
function outermostCalls({ caller, name }) {
  const [firstCallee, next] = [0, 1].map(() => new Int32Array(caller.length));
  for (let call = caller.length; call-- > 1;) {
    next[call] = firstCallee[caller[call]];
    firstCallee[caller[call]] = call;
  }
  const onPath = new Int32Array(name.reduce((most, each) => Math.max(most, each), 0) + 1);
  const outermost = [];
  for (let call = firstCallee[0]; call;) {
    if (!onPath[name[call]]++) outermost.push(call);
    let following = firstCallee[call];
    for (; !following && call; call = caller[call]) {
      onPath[name[call]]--;
      following = next[call];
    }
    call = following;
  }
  return outermost;
}

/**
 * @param {Model} model
 * @param {number[]} outermost
 * @param {import("dwell/selection.js").Selection} selection
 * @returns {Row[]} by total time
 */
function sumFunctions(model, outermost, selection) {
  const { calls, shares, texts } = model;
  /** @type {Map<number, Row>} */
  const rows = new Map();
  /** @param {number} call */
  const rowOf = (call) => {
    const row = rows.get(calls.name[call]) ?? { name: texts[calls.name[call]], mix: [],
      isKernel: Boolean(calls.isKernel[call]), ns: [0, 0, 0, 0, 0], estimatedNs: [0, 0, 0, 0, 0] };
    rows.set(calls.name[call], row);
    return row;
  };
  for (const measure of /** @type {const} */ (["ns", "estimatedNs"])) {
    /** @type {Float64Array[]} by activity, and then by call */
    const sums = [];
    selection[measure].forEach((ns, share) => {
      if (!ns) return;
      const sum = (sums[activityIndex(model, share)] ??= new Float64Array(calls.caller.length));
      sum[shares.call[share]] += ns;
      if (shares.selfCall[share]) rowOf(shares.selfCall[share])[measure][SELF] += ns;
    });
    sums.forEach((sum, activity) => {
      for (let call = sum.length; call-- > 1;) sum[calls.caller[call]] += sum[call];
      for (const call of outermost) {
        if (!sum[call]) continue;
        const { mix, [measure]: times } = rowOf(call);
        if (measure === "ns") mix[activity] = (mix[activity] ?? 0) + sum[call];
        times[Math.min(activity, BLOCKED)] += sum[call];
        times[TOTAL] += sum[call];
      }
    });
  }
  return [...rows.values()].sort((a, b) => b.ns[TOTAL] - a.ns[TOTAL]);
}

/**
 * @param {import("dwell/view.js").Page} page
 * @returns {import("dwell/stacks/grid.js").Column<Row>[]}
 */
function functionColumns({ model, state, selection }) {
  /** @type {[string, number, string?][]} */
  const times = [
    ["Total", TOTAL, "With what it calls. Recursion counts once"],
    ["Self", SELF, "A wait counts for the program's innermost function, not for the kernel's"],
    ["Running", 0], ["Runnable", 1, "Waiting for a CPU"], ["Blocked", 2],
  ];
  return [
    { key: "share", title: "Share", width: "150px",
      cell: ({ mix }) => mixBar(mixParts(model, mix), selection().totalNs) },
    ...times.map(([title, at, help]) => ({
      key: title.toLowerCase(), title, help, width: "100px",
      cell: (/** @type {Row} */ row) => time(row.ns[at], row.estimatedNs[at]),
      order: (/** @type {Row} */ row) => row.ns[at],
    })),
    { key: "name", title: "Function", isText: true, order: ({ name }) => name.toLowerCase(),
      cell: ({ name, isKernel }) => link(state, flameSearch(name),
        element("span", { class: isKernel ? "name kernel" : "name", title: name }, name)) },
  ];
}

/** @type {import("dwell/view.js").View} */
export function functionsView(panel, page) {
  const { model, state, selection } = page;
  const outermost = outermostCalls(model.calls);
  const columns = functionColumns(page);
  const grid = new Grid({ id: "function-rows", label: "Functions" }, columns, {
    choose: ({ name }) => state.set({ "functions.at": name }, { isStep: false }),
    sort: (sort) => state.set({ "functions.sort": sort }),
    press: ({ name }, key) => {
      if (key === "Enter") state.set(flameSearch(name));
      return key === "Enter";
    },
  });
  const hideKernel = element("input", { type: "checkbox", name: "hideKernel",
    onchange: () => state.set({ "functions.hideKernel": hideKernel.checked ? 1 : null }) });
  const counted = element("output", { class: "matched" });
  const empty = element("p", { class: "empty" });
  panel.classList.add("stacks");
  panel.append(element("div", { class: "toolbar" },
    element("label", { title: "Leave out the kernel's functions" }, hideKernel, "Hide kernel"),
    counted), empty, grid.node);

  /** @type {(all: Row[], search: string, hides: boolean, sort: string) => Row[]} */
  const narrow = (all, search, hides, sort) => {
    const matches = matcher(search);
    const rows = all.filter((row) => matches(row.name) && !(hides && row.isKernel));
    return sorted(rows, columns, sort);
  };
  const sum = remembering(sumFunctions);
  const list = remembering(narrow);
  return () => {
    const all = sum(model, outermost, selection());
    const sort = state.get("functions.sort") || "self";
    hideKernel.checked = Boolean(state.get("functions.hideKernel"));
    const rows = list(all, state.get("search"), hideKernel.checked, sort);
    const some = rows.length < all.length ? `${count(rows.length)} of ` : "";
    counted.value = `${some}${count(all.length)} function${all.length === 1 ? "" : "s"}`;
    empty.textContent = all.length ? "No function here matches." : NOTHING_SELECTED;
    empty.hidden = rows.length > 0;
    grid.node.hidden = !rows.length;
    const chosen = state.get("functions.at");
    grid.show(rows, rows.findIndex(({ name }) => name === chosen), sort);
  };
}
