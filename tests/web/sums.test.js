import assert from "node:assert/strict";
import test from "node:test";
import { load } from "./load.js";

const [{ sumRange }, { countWaits, lengthsOf, sumObjects }, { selectedObjects, sumFindings }] =
  await Promise.all(["range.js", "waits/objects.js", "findings.js"].map(load));

const columns = (table) => Object.fromEntries(Object.entries(table)
  .map(([name, values]) => [name, Float64Array.from(values)]));

// A tick whose time lies on both sides of a wait for /a; a wait for /b; lost time, half as dense.
const model = {
  kinds: ["", "disk"], texts: ["", "/a", "/b"], lengthsAreMeasured: true,
  threads: [{ process: 0 }], groups: [{ threads: [0] }], findings: columns({ group: [0, 0] }),
  shares: columns({
    thread: [0, 0, 0, 0], state: [0, 2, 2, 0], kind: [0, 1, 1, 0], object: [0, 1, 2, 0],
    operation: [0, 0, 0, 0], ns: [200, 1000, 1004, 400], waits: [0, 1, 1, 0], finding: [0, 1, 1, 0],
    isIdle: [0, 0, 0, 0],
  }),
  samples: columns({
    share: [0, 1, 2, 3], start: [50, 100, 1200, 2204], length: [0, 1000, 1004, 800],
    cutOff: [0, 0, 0, 0], flags: [1, 0, 0, 2],
  }),
  packedSlices: columns({
    sample: [0, 0, 1, 2, 3], skip: [0, 1000, -1100, 100, 0], longer: [100, 100, 0, 0, 800],
    extra: [0, 0, 0, 0, -400],
  }),
};

const select = (from, to) => ({
  from, to, hasRange: true, threads: [1], shares: [1, 1, 1, 1], ...sumRange(model, { from, to }),
});

test("a range has its part of each slice, and lost time stays lost", () => {
  assert.deepEqual([...select(50, 1150).ns], [100, 1000, 0, 0]);
  assert.deepEqual([...select(50, 1150).estimatedNs], [100, 0, 0, 0]);
  assert.deepEqual([...select(1150, 2604).ns], [50, 0, 1004, 200]);
  assert.deepEqual([...select(0, 3004).ns], [...model.shares.ns]);
});

test("a wait that a range cuts counts once, with its whole length", () => {
  const [row] = sumObjects(model, select(600, 1150), countWaits(model));
  assert.deepEqual([row.object, row.ns, row.count], ["/a", 500, 1]);
  assert.equal(lengthsOf(model, row).median.ns, 1000);
});

test("a percentile is the mean of its bin, as in the terminal", () => {
  const rows = sumObjects(model, select(0, 3004), countWaits(model));
  const both = { ...rows[0], count: 2, waits: rows.flatMap(({ waits }) => waits) };
  const { median, longest } = lengthsOf(model, both);
  assert.deepEqual([median.ns, longest.ns], [1002, 1004]);
});

test("a finding names only the objects of the selection", () => {
  const [[part], [whole]] = [select(0, 1150), select(0, 3004)]
    .map((selection) => sumFindings(model, selection)[0].findings);
  assert.deepEqual([part.lacksObjects, selectedObjects(model, part)], [true, "/a"]);
  assert.equal(whole.lacksObjects, false);
});
