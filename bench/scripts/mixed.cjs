// mixed.cjs SECONDS: computes and waits in several ways, and prints the time that each took.
const { execSync } = require("child_process");
const { pbkdf2Sync } = require("crypto");

function square(number) {
  return number * number;
}

function compute() {
  let total = 0;
  for (let number = 0; number < 3e6; number++)
    total += square(number % 1000);
  return total;
}

function makeClosures() {
  return Array.from({ length: 30000 }, (_, index) => () => [index]).map((each) => each());
}

function parse() {
  return JSON.parse(catalogue);
}

function match() {
  return /^(a+)+$/.test("a".repeat(19) + "!");
}

function hashPassword() {
  return pbkdf2Sync("secret", "salt", 10000, 32, "sha256");
}

function runChild() {
  return execSync("sleep 0.005");
}

function nap() {
  return Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 4);
}

const catalogue = JSON.stringify(Array.from({ length: 10000 }, (_, id) => ({ id, name: `${id}` })));
const truth = new Map([compute, makeClosures, parse, match, hashPassword, runChild, nap]
  .map((each) => [each, 0]));
for (const end = performance.now() + 1000 * process.argv[2]; performance.now() < end;) {
  for (const [each, seconds] of truth) {
    const began = performance.now();
    each();
    truth.set(each, seconds + (performance.now() - began) / 1000);
  }
}
for (const [each, seconds] of truth)
  console.log("truth", each.name, seconds);
