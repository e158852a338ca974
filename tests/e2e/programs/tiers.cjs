// Blocks below a function of each tier, and prints the stack as V8 itself has it.
// It needs --allow-natives-syntax, and goes on when its input has a byte or ends.
const fs = require("fs");

function describe() {
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (_, sites) => sites.filter((site) => site.getFileName())
    .map((site) => [site.getFunctionName(), site.getFileName(), site.getLineNumber()]);
  fs.writeSync(1, JSON.stringify(new Error().stack.slice(1).reverse()) + "\n");
  return 0;
}

function größe(isReal) {
  if (isReal) fs.readSync(describe(), Buffer.alloc(1));
  return 1;
}

function inlined(isReal) {
  const count = größe(isReal);
  return count + 1;
}

class Till {
  optimized(isReal) {
    const count = inlined(isReal);
    return count * 2;
  }
}

function baseline(isReal) {
  let total = 100000; // its bytecode has a prefix
  for (let turn = 0; turn < 3; turn++)
    total += turn;
  total += new Till().optimized(isReal);
  return total;
}

const shop = {};
shop.名前 = function () {
  return [true].map(function interpreted(isReal) {
    return baseline(isReal);
  });
};

eval(`%NeverOptimizeFunction(größe);
      %PrepareFunctionForOptimization(inlined);
      %PrepareFunctionForOptimization(Till.prototype.optimized);
      baseline(false);
      baseline(false);
      %OptimizeFunctionOnNextCall(Till.prototype.optimized);
      baseline(false);
      %CompileBaseline(baseline);`);
shop.名前();
