// How the lengths of waits are distributed, on a logarithmic scale.
import { element } from "dwell/dom.js";
import { count, percent, time } from "dwell/figures.js";
import { hideTooltip, showTooltip } from "dwell/tooltip.js";

const BINS_PER_DECADE = 4;

/** @param {number} bin */
const startNs = (bin) => 10 ** (bin / BINS_PER_DECADE);
/** @param {number} ns */
const binOf = (ns) => Math.floor(BINS_PER_DECADE * Math.log10(Math.max(ns, 1)));

/**
 * Counts rise from the axis and time hangs from it, since a few long waits can outweigh the rest.
 * @param {import("dwell/waits/objects.js").Row} row with at least one wait
 * @returns {HTMLElement}
 */
export function histogram(row) {
  /** @type {{count: number, ns: number}[]} */
  const sums = [];
  for (const wait of row.waits) {
    const sum = (sums[binOf(wait.lengthNs)] ??= { count: 0, ns: 0 });
    sum.count += wait.count;
    sum.ns += wait.ns;
  }
  const filled = sums.filter(Boolean);
  const most = { count: Math.max(...filled.map((sum) => sum.count)),
    ns: Math.max(...filled.map((sum) => sum.ns)) };
  const first = BINS_PER_DECADE * Math.floor(sums.indexOf(filled[0]) / BINS_PER_DECADE);
  const last = BINS_PER_DECADE * Math.ceil(sums.length / BINS_PER_DECADE);
  const labelled = BINS_PER_DECADE * Math.ceil((last - first) / BINS_PER_DECADE / 6);
  const about = row.estimatedCount ? "~" : "";

  const bins = Array.from({ length: last - first + 1 }, (_, at) => {
    const bin = first + at;
    const sum = sums[bin] ?? { count: 0, ns: 0 };
    const text = `${time(startNs(bin))} to ${time(startNs(bin + 1))}: ${about}${count(sum.count)}` +
      ` waits, ${percent(sum.ns, row.ns)} of the time`;
    /** @param {"count" | "ns"} measure */
    const bar = (measure) => element("div", { class: measure }, sum[measure]
      ? element("i", { style: `height: ${(100 * sum[measure]) / most[measure]}%` }) : "");
    const label = at % labelled ? "" : element("span", {}, time(startNs(bin)).replace(/\.0+/, ""));
    const made = element("div", { onmouseleave: hideTooltip }, bar("count"),
      element("div", { class: "axis" }, label), bar("ns"));
    if (!sums[bin]) return made;
    Object.assign(made, { role: "img", ariaLabel: text });
    made.addEventListener("mousemove", (event) => showTooltip(event, text));
    return made;
  });
  return element("div", { class: "histogram", style: `--bar: var(--${row.kind})` },
    element("div", { class: "measures" },
      element("span", {}, "waits"), element("span", {}, "time")),
    ...bins);
}
