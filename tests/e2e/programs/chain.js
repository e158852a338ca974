// Works under known callers, through every tier of V8.
function leaf(n) { return n * 3 + 1; }
function spin(n) { let sum = 0; for (let i = 0; i < 20; i++) sum += leaf(n + i); return sum; }
function inner(n) { return spin(n) + spin(n + 1); }
function outer(n) { return inner(n) + inner(n + 1); }
function main() { for (let n = 0; n < 200000; n++) outer(n & 255); }
main();
