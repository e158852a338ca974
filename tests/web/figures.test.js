import assert from "node:assert/strict";
import test from "node:test";
import { load } from "./load.js";

const { count, percent, time } = await load("figures.js");

test("times are rounded as in the terminal", () => {
  const cases = [[5, "5 ns"], [999.5, "1.00 µs"], [9.996e6, "10.0 ms"], [112.5e6, "112 ms"],
    [113.5e6, "114 ms"], [1.125e9, "1.12 s"], [999.6e6, "1.00 s"], [36e13, "100 h"]];
  for (const [ns, text] of cases) assert.equal(time(ns), text);
  assert.equal(time(1e6, 1e4), "1.00 ms");
  assert.equal(time(1e6, 2e4), "~1.00 ms");
});

test("a share is 0% or 100% only if it is that", () => {
  const shown = [0, 4, 125, 996, 1000].map((part) => percent(part, 1000));
  assert.deepEqual(shown, ["0%", "<1%", "12%", ">99%", "100%"]);
  assert.equal(count(1234.5), "1,234");
});
