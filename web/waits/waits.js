// The table of waits by object, above the chosen row's detail.
import { element } from "dwell/dom.js";
import { count, time } from "dwell/figures.js";
import { Grid, sorted } from "dwell/stacks/grid.js";
import { activityLabel, matcher, NOTHING_SELECTED, remembering } from "dwell/stacks/parts.js";
import { objectName, waitDetail } from "dwell/waits/detail.js";
import { countWaits, lengthsOf, sumObjects, sumWaiters } from "dwell/waits/objects.js";

/** @typedef {import("dwell/waits/objects.js").Row} Row */
/** @typedef {import("dwell/stacks/grid.js").Column<Row>} Column */

const NUMBER_WIDTH = "80px";

/**
 * @param {import("dwell/model.js").Model} model
 * @returns {Column[]}
 */
function lengthColumns(model) {
  if (!model.lengthsAreMeasured) return [];
  return /** @type {const} */ (["median", "p99", "longest"]).map((key) => ({
    key, title: key[0].toUpperCase() + key.slice(1), width: NUMBER_WIDTH,
    order: (row) => lengthsOf(model, row)[key]?.ns ?? 0,
    cell: (row) => {
      const length = lengthsOf(model, row)[key];
      if (!length) return element("span", { title: "Too many were recorded as a sum" }, "n/a");
      return (length.isLowerBound ? "≥" : length.isEstimated ? "~" : "") + time(length.ns);
    },
  }));
}

/**
 * @param {import("dwell/view.js").Page} page
 * @returns {Column[]}
 */
function waitColumns({ model, selection }) {
  const { site } = model.shares;
  /** @param {Row} row */
  const where = (row) => {
    const [most, ...others] = sumWaiters(model, selection(), row, (share) => site[share]);
    return model.texts[site[most.first]] + (others.length ? ` +${others.length}` : "");
  };
  /** @param {Row} row */
  const isRough = (row) => row.estimatedCount > 0 || !model.lengthsAreMeasured;
  /** @type {Column} */
  const busy = {
    key: "busy", title: "Not idle", width: NUMBER_WIDTH, order: (row) => row.busyNs,
    help: "The time without idle waits, which are for new work",
    cell: ({ busyNs, estimatedNs }) => (busyNs ? time(busyNs, estimatedNs) : "idle"),
  };
  return [
    { key: "object", title: "Object", isText: true, order: (row) => row.object.toLowerCase(),
      cell: (row) => element("span", { class: row.object ? "object" : "unnamed" },
        element("bdi", { title: row.object }, objectName(row))) },
    { key: "kind", title: "Kind", isText: true, width: "150px",
      order: (row) => `${row.kind} ${row.operation}`,
      cell: (row) => element("span", {}, activityLabel(row.kind), ` ${row.operation}`) },
    { key: "where", title: "In", isText: true, order: where, cell: where },
    ...(model.shares.isIdle.includes(1) ? [busy] : []),
    { key: "time", title: "Time", width: NUMBER_WIDTH, order: (row) => row.ns,
      cell: (row) => time(row.ns, row.estimatedNs) },
    { key: "count", title: "Waits", width: NUMBER_WIDTH, order: (row) => row.count,
      cell: (row) =>
        (row.count ? (isRough(row) ? "~" : "") + count(Math.max(row.count, 1)) : "–") },
    ...lengthColumns(model),
  ];
}

/**
 * @param {import("dwell/model.js").Model} model
 * @param {Row[]} rows
 * @param {string} search
 * @returns {Row[]} those with that text in their object, or in a function of a waiter's stack
 */
function matching({ calls, shares, texts }, rows, search) {
  if (!search) return rows;
  const matches = matcher(search);
  const isWanted = texts.map(matches);
  const passes = new Uint8Array(calls.caller.length);
  for (let call = 1; call < passes.length; call++) {
    passes[call] = passes[calls.caller[call]] || Number(isWanted[calls.name[call]]);
  }
  return rows.filter((row) =>
    matches(row.object) || row.shares.some((share) => passes[shares.call[share]]));
}

/** @type {import("dwell/view.js").View} */
export function waitsView(panel, page) {
  const { model, state, selection } = page;
  const counts = countWaits(model);
  const columns = waitColumns(page);
  const usualSort = columns.some(({ key }) => key === "busy") ? "busy" : "time";
  const grid = new Grid({ id: "objects", label: "Waits by object" }, columns, {
    choose: ({ object, id }) =>
      state.set({ "waits.object": object, "waits.row": id }, { isStep: false }),
    sort: (sort) => state.set({ "waits.sort": sort }),
    attributes: ({ busyNs }) => ({ class: !busyNs && "idle" }),
  });
  const empty = element("p", { class: "empty" });
  const detail = element("div", { class: "detail" });
  panel.classList.add("stacks");
  panel.append(empty, grid.node, detail);

  const sum = remembering(sumObjects);
  const narrow = remembering(matching);
  const list = remembering(/** @type {typeof sorted<Row>} */ (sorted));
  const showDetail = remembering((/** @type {Row} */ row) =>
    detail.replaceChildren(...waitDetail(page, row)));
  return () => {
    const blocked = sum(model, selection(), counts);
    const all = narrow(model, blocked, state.get("search"));
    const none = blocked.length ? "No wait here matches the search."
      : "No thread was blocked in this selection.";
    empty.textContent = selection().totalNs ? none : NOTHING_SELECTED;
    empty.hidden = all.length > 0;
    grid.node.hidden = detail.hidden = !all.length;
    if (!all.length) return;

    // A link names only the object, which may have a row for each kind and operation.
    const [object, id] = [state.get("waits.object"), state.get("waits.row")];
    const named = object || id ? all.filter((row) => row.object === object) : [];
    const chosen = named.find((row) => row.id === id) ?? named[0] ?? all[0];
    const sort = state.get("waits.sort") || usualSort;
    const rows = list(all, columns, sort);
    showDetail(chosen);
    grid.show(rows, rows.indexOf(chosen), sort);
  };
}
