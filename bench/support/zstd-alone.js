// A worker that unpacks and packs one chunk again and again, with no files and no device, by the zstd that the library
// uses on this runtime. It answers with the seconds that a chunk took.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { parentPort, workerData } from 'node:worker_threads';
import zlib from 'node:zlib';

const { packed, bytes, count } = workerData;

async function inWasm() {
  const { default: binary } = await import('../../dist/node/grid-zstd-binary.js');
  const glue = new URL('../web/zstd.js', `file://${createRequire(import.meta.url).resolve('@bokuweb/zstd-wasm')}`);
  const { Module: zstd } = await import(`data:text/javascript;base64,${readFileSync(glue, 'base64')}`);
  const instantiateWasm = (imports, receive) =>
    void WebAssembly.instantiate(Buffer.from(binary, 'base64'), imports).then(({ instance }) => receive(instance));
  await new Promise((onRuntimeInitialized) => Object.assign(zstd, { instantiateWasm, onRuntimeInitialized }).init());
  const [input, cells, output] = [0, 1, 2].map(() => zstd._malloc(2 * bytes));
  zstd.HEAPU8.set(packed, input);
  return () =>
    zstd._ZSTD_compress(output, 2 * bytes, cells, zstd._ZSTD_decompress(cells, bytes, input, packed.length), 1);
}

function native() {
  const options = { chunkSize: bytes + 1, params: { [zlib.constants.ZSTD_c_compressionLevel]: 1 } };
  return () => zlib.zstdCompressSync(zlib.zstdDecompressSync(packed, { chunkSize: bytes + 1 }), options);
}

const recode = zlib.zstdCompressSync ? native() : await inWasm();
for (let i = 0; i < count / 2; i++) recode();
const began = performance.now();
for (let i = 0; i < count; i++) recode();
parentPort.postMessage((performance.now() - began) / 1000 / count);
