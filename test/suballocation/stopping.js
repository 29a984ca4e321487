// Instances of the block module that stand in for other threads.
import { readFileSync } from 'node:fs';
import base64 from '../../build/wasm/block.js';

/** To it, every other thread is alive. */
export async function instanceOn(memory, bytes = Buffer.from(base64, 'base64'), step = undefined) {
  const imports = { env: { memory }, host: { isAlive: () => true, step } };
  return (await WebAssembly.instantiate(bytes, imports)).instance.exports;
}

/** The module as it is built, calling `step` at each function's entry and loop's head, and before each store. */
export async function withSteps() {
  const { default: binaryen } = await import('assemblyscript/binaryen');
  const text = readFileSync(new URL('../../build/wasm/block.wat', import.meta.url), 'utf8')
    .replace(/^ \(func .*\n(?: +\(local .*\n)*|^ +loop .*\n/gm, '$&call $$step\n')
    .replace(/^ +(\S*\.store|memory\.(copy|fill))/gm, 'call $$step\n$&')
    .replace(' (import ', ' (import "host" "step" (func $$step))\n$&');
  const module = binaryen.parseText(text);
  module.setFeatures(binaryen.Features.Atomics | binaryen.Features.SIMD128 | binaryen.Features.BulkMemory);
  return module.emitBinary();
}
