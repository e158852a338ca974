// node trace_processor.mjs FOLDER TRACE SQL...: loads a trace into the wasm build of Perfetto's
// trace_processor that FOLDER holds, and prints the rows of each query as JSON.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInThisContext } from "node:vm";

// Numbers from protos/perfetto/trace_processor/trace_processor.proto.
const METHOD = { append: 1, finalize: 2, query: 3 };
const RPC = { method: 2, traceData: 101, query: 103, appendResult: 201, queryResult: 203 };
const RESULT = { columns: 1, error: 2, batches: 3 };
const BATCH = { types: 1, integers: 2, reals: 3, texts: 5 };
const CELL = { integer: 2, real: 3, text: 4 };

const varint = (n) => n < 128 ? [n] : [n & 127 | 128, ...varint(n >>> 7)];
const sized = (field, bytes) =>
  Buffer.concat([Buffer.from([...varint(field << 3 | 2), ...varint(bytes.length)]), bytes]);

function takeVarint(cursor) {
  let value = 0n;
  for (let shift = 0n, byte = 128; byte & 128; shift += 7n) {
    byte = cursor.bytes[cursor.at++];
    value |= BigInt(byte & 127) << shift;
  }
  return Number(BigInt.asIntN(64, value));
}

function varints(bytes) {
  const values = [];
  for (const cursor = { bytes, at: 0 }; cursor.at < bytes.length;) values.push(takeVarint(cursor));
  return values;
}

/** The values of one length-delimited field. The replies have only those and varints. */
function fields(bytes, wanted) {
  const values = [];
  for (const cursor = { bytes, at: 0 }; cursor.at < bytes.length;) {
    const tag = takeVarint(cursor), length = takeVarint(cursor);
    if ((tag & 7) !== 2) continue;
    if (tag >> 3 === wanted) values.push(bytes.subarray(cursor.at, cursor.at + length));
    cursor.at += length;
  }
  return values;
}

/** The bundle expects to be a web worker. Returns a function from a request to its replies. */
async function startEngine(folder) {
  setFlagsFromString("--liftoff-only");
  Object.assign(globalThis, {
    self: globalThis,
    location: { href: "" },
    importScripts() {},
    XMLHttpRequest: class {
      open(_, name) { this.response = readFileSync(join(folder, name)); }
      send() {}
    },
  });
  runInThisContext(readFileSync(join(folder, "engine_bundle.js"), "utf8"));
  await setImmediate();
  const received = [];
  const port = { postMessage: (bytes) => received.push(bytes) };
  globalThis.onmessage({ data: port });
  return (method, ...rest) => {
    const request = Buffer.concat([Buffer.from([RPC.method << 3, method]), ...rest]);
    port.onmessage({ data: sized(1, request) });
    return fields(Buffer.concat(received.splice(0)), 1);
  };
}

function cells(batch) {
  const all = (field) => Buffer.concat(fields(batch, field));
  const reals = all(BATCH.reals);
  const sources = {
    [CELL.integer]: varints(all(BATCH.integers)).values(),
    [CELL.real]: Array.from({ length: reals.length / 8 }, (_, i) => reals.readDoubleLE(8 * i))
      .values(),
    [CELL.text]: all(BATCH.texts).toString().split("\0").values(),
  };
  return varints(all(BATCH.types)).map((type) => sources[type]?.next().value ?? null);
}

function query(call, sql) {
  const results = call(METHOD.query, sized(RPC.query, sized(1, Buffer.from(sql))))
    .flatMap((reply) => fields(reply, RPC.queryResult));
  const all = (field) => results.flatMap((result) => fields(result, field));
  if (all(RESULT.error).join("")) throw new Error(all(RESULT.error).join(""));
  const width = fields(results[0], RESULT.columns).length;
  const flat = all(RESULT.batches).flatMap(cells);
  return Array.from({ length: flat.length / width }, (_, i) => flat.slice(i * width,
    (i + 1) * width));
}

const [folder, trace, ...queries] = process.argv.slice(2);
const call = await startEngine(folder);
const [reply] = call(METHOD.append, sized(RPC.traceData, readFileSync(trace)));
const refusal = fields(reply, RPC.appendResult).flatMap((result) => fields(result, 2)).join("");
if (refusal) throw new Error(refusal);
call(METHOD.finalize);
console.log(JSON.stringify(queries.map((sql) => query(call, sql))));
