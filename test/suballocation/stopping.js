// Instances of the block module that stand in for other threads.
import base64 from '../../build/wasm/block.js';

/** To it, every other thread is alive. `step` is for a module from test/reliability/stepping-core.js. */
export async function instanceOn(
  memory,
  module = new WebAssembly.Module(Buffer.from(base64, 'base64')),
  step = undefined,
) {
  return new WebAssembly.Instance(module, { env: { memory }, host: { isAlive: () => true }, test: { step } }).exports;
}
