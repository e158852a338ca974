// calls.cjs SECONDS: three chains of brief calls, as closures that are new and soon moved.
function makeChain(letter) {
  let source = `const ${letter}4 = (count) => Array(count).fill(${Math.random()});`;
  for (let depth = 3; depth > 0; depth--)
    source += `const ${letter}${depth} = (count) => [${letter}${depth + 1}(count)];`;
  return new Function(`${source} return ${letter}1;`);
}

function drive(makers, kept) {
  for (let turn = 0; turn < 30000; turn++)
    kept[turn % 5000] = makers[turn % 3]()(8);
}

for (const end = performance.now() + 1000 * process.argv[2]; performance.now() < end;)
  drive([..."abc"].map(makeChain), []);
