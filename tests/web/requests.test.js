import assert from "node:assert/strict";
import test from "node:test";
import { load } from "./load.js";

const [{ overview, pathOf, sideBySide, split }, { boxOf, brushOf, countCells, pressed }] =
  await Promise.all(["requests/data.js", "requests/cells.js"].map(load));

const columns = (table) => Object.fromEntries(Object.entries(table)
  .map(([name, values]) => [name, Float64Array.from(values)]));

// A slow request, a fast one that stands for 98, one that got no answer, and another service's.
const model = {
  services: [{ overNs: 500, figures: "recorded", slow: "slow", typical: "typical" }, {}],
  requests: columns({
    service: [0, 0, 0, 1], id: [1, 2, 3, 4], start: [0, 4000, 6000, 0], ns: [1000, 10, 4000, 5],
    weight: [1, 98, 1, 1], flags: [0, 0, 2, 0], reader: [0, 0, 0, 0], sender: [1, 0, -1, 0],
    firstPart: [0, 2, 3, 4], firstStep: [0, 2, 3, 3],
  }),
  requestParts: columns({
    cause: [0, 1, 1, 0, 2], note: [7, 8, 9, 7, 0],
    ns: [990, 10, 10, 4000, 5], isEstimated: [0, 1, 0, 0, 0] }),
  requestSteps: columns({ thread: [0, 1, 0, 0], ns: [400, 600, 10, 5] }),
};
const ALL = { from: 0, to: 10000, hasRange: false, threads: [1, 1] };
const OPEN = { from: -Infinity, to: Infinity, over: 0, under: Infinity };

test("with no filter and no brush, the figures are those of the command", () => {
  const shown = overview(model, ALL, 0);
  assert.deepEqual([shown.requests, shown.figures], [[2, 0, 1], "recorded"]);
  assert.deepEqual(split(model, shown), { requests: [2, 0], picked: "slow", rest: "typical" });
});

test("a range takes requests by their end, and an unanswered one is in no percentile", () => {
  assert.deepEqual(overview(model, { ...ALL, from: 500, hasRange: true }, 0).figures, {
    count: 99, unanswered: 1, medianNs: 10, p99Ns: 1000, longestNs: 1000, isEstimated: true });
  assert.deepEqual(overview(model, { ...ALL, to: 9000, hasRange: true }, 0).requests, [0, 1]);
});

test("a thread has the requests that it read or answered", () => {
  assert.deepEqual(overview(model, { ...ALL, threads: [0, 1] }, 0).requests, [0]);
});

test("a brush splits the time by weight, and what is weighted is an estimate", () => {
  const { picked, rest } = split(model, overview(model, ALL, 0), { ...OPEN, under: 1000 });
  assert.deepEqual(picked, { count: 99, ns: 1980, isEstimated: true, parts: [
    { cause: 0, note: 7, ns: 990, estimatedNs: 0 },
    { cause: 1, note: 9, ns: 990, estimatedNs: 990 }] });
  assert.deepEqual([rest.count, rest.ns, rest.isEstimated], [1, 4000, false]);
});

test("side by side, each column keeps its main causes and all of its time", () => {
  const group = (...times) => ({ ns: 100,
    parts: times.map(([cause, ns]) => ({ cause, ns, estimatedNs: 0 })) });
  const rows = sideBySide([group([5, 90], [6, 6], [7, 4]), group([7, 95], [8, 5])], 2);
  assert.deepEqual(rows.map(({ cause, parts }) => [cause, ...parts.map(({ ns }) => ns)]),
    [[5, 90, 0], [6, 6, 0], [7, 4, 95], [-1, 0, 5]]);
});

test("a path covers its request, and is empty if it was left out", () => {
  assert.deepEqual([0, 2, 3].map((at) => [...pathOf(model, at).start]),
    [[0, 400, 1000], [], [0, 5]]);
});

const cells = countCells(model, [2, 0, 1], { from: 0, to: 10000, columns: 10, rows: 20 });

test("each request is in one cell, whose brush selects it", () => {
  assert.equal(cells.counts.reduce((a, b) => a + b), 100);
  for (const request of [0, 1, 2]) {
    const cell = cells.longest.indexOf(request);
    const [bottom, left] = [Math.floor(cell / 10), cell % 10];
    const brush = brushOf(cells, { left, right: left + 1, bottom, top: bottom + 1 });
    assert.deepEqual(split(model, overview(model, ALL, 0), brush).requests, [request]);
  }
});

test("the keys keep the brush on the map, and never empty", () => {
  const after = (...keys) =>
    keys.reduce((box, key) => pressed(cells, box, key), boxOf(cells, OPEN));
  assert.deepEqual(brushOf(cells, after("ArrowDown", "ShiftArrowUp", "-", "ArrowLeft")), OPEN);
  assert.deepEqual(after(...Array(30).fill(["ArrowUp", "+", "ArrowRight"]).flat()),
    { left: 9, right: 10, bottom: 19, top: 20 });
  assert.equal(after("q"), undefined);
});
