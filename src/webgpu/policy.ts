import base64, { type Exports } from '#wasm/policy';
import { compileInlined } from '../base/wasm/compile.js';
import { instantiateWasm } from '../base/wasm/instantiate.js';

export type Policy = Exports;

/** 256 MiB, grown as needed, which has room for more entries than a device has objects. */
const MAX_PAGES = 4096;

let compiled: Promise<WebAssembly.Module> | undefined;

export async function createPolicy(): Promise<Policy> {
  const memory = new WebAssembly.Memory({ initial: 1, maximum: MAX_PAGES, shared: true });
  const policy = await instantiateWasm<Policy>(await (compiled ??= compileInlined(base64)), { env: { memory } });
  policy.init();
  return policy;
}
