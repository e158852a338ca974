// Reads the data that src/render/page/bundle.c has put into the page.

/** @typedef {{name: string, unit: number, isStepwise: boolean, count: number}} ColumnHeader */

/**
 * Decodes zigzag varints, without the bit operators, which stop at 32 bits.
 * @param {Uint8Array} bytes
 * @param {{at: number}} cursor
 * @param {ColumnHeader} header
 * @returns {Float64Array}
 */
function readColumn(bytes, cursor, { count, unit, isStepwise }) {
  const values = new Float64Array(count);
  let at = cursor.at;
  let last = 0;
  for (let index = 0; index < count; index++) {
    let byte = bytes[at++];
    const isNegative = byte & 1;
    let size = (byte & 0x7f) >> 1;
    for (let scale = 64; byte & 0x80; scale *= 128) {
      byte = bytes[at++];
      size += (byte & 0x7f) * scale;
    }
    last = (isStepwise ? last : 0) + (isNegative ? -size - 1 : size);
    values[index] = last * unit;
  }
  cursor.at = at;
  return values;
}

/**
 * @param {string} base64
 * @returns {Promise<Uint8Array>}
 */
async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * @param {string} [id] of the element that holds it
 * @returns {Promise<any>} its JSON object, with each column "TABLE.NAME" at that path
 */
export async function readBundle(id = "bundle") {
  const bytes = await unpack(document.getElementById(id)?.textContent ?? "");
  const cursor = { at: 4 + new DataView(bytes.buffer).getUint32(0, true) };
  const { data, columns } = JSON.parse(new TextDecoder().decode(bytes.subarray(4, cursor.at)));
  for (const header of /** @type {ColumnHeader[]} */ (columns)) {
    const [table, name] = header.name.split(".");
    (data[table] ??= {})[name] = readColumn(bytes, cursor, header);
  }
  return data;
}
