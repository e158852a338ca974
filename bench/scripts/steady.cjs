// Works 50 frames deep for ever, with a write for each turn. SIGUSR2 turns the profiler of
// --cpu-prof on and off, and the file that the argument names exists while that is on.
const fs = require("fs");
const session = new (require("inspector").Session)();
const sink = fs.openSync("/dev/null", "w");

function descend(depth) {
  if (depth)
    return descend(depth - 1) + 1;
  const items = Array.from({ length: 500 }, (_, id) => ({ id, price: id * 7919 % 101 }));
  return JSON.stringify(items.sort((left, right) => left.price - right.price)).length;
}

function turn() {
  fs.writeSync(sink, `${descend(50)}`);
  setImmediate(turn);
}

process.on("SIGUSR2", () => {
  const flag = process.argv[2];
  if (fs.existsSync(flag)) {
    session.post("Profiler.stop");
    session.disconnect();
    fs.unlinkSync(flag);
  } else {
    session.connect();
    session.post("Profiler.enable");
    session.post("Profiler.start");
    fs.writeFileSync(flag, "");
  }
});
turn();
