import base64, { type Exports } from '#wasm/replay';
import { compileInlined } from '../../base/wasm/compile.js';
import { instantiateWasm } from '../../base/wasm/instantiate.js';
import type { Trace } from './trace.js';
import { MAX_WASM_PAGES } from '../../../assembly/base/abi.js';

/** What is paged in at one budget, in the trace's unit. */
export interface Outcome {
  budget: number;
  /** By resheap's policy. */
  pagedIn: number;
  lru: number;
  /** No policy can page in less. */
  optimum: number;
}

/** Loads the trace into the policy's Wasm module, and returns a function that runs it at one budget. */
export async function createSimulator({ ids, sizes }: Trace): Promise<(budget: number) => Outcome> {
  const memory = new WebAssembly.Memory({ initial: 1, maximum: MAX_WASM_PAGES, shared: true });
  const core = await instantiateWasm<Exports>(await compileInlined(base64), { env: { memory } });
  if (!core.prepare(ids.length, sizes.length))
    throw new Error(`There is not enough memory to replay ${ids.length} accesses.`);
  new Uint32Array(memory.buffer, core.idsPointer(), ids.length).set(ids);
  new Float64Array(memory.buffer, core.sizesPointer(), sizes.length + 1).set(sizes, 1);
  return (budget) => ({
    budget,
    pagedIn: core.pagedIn(budget, false),
    lru: core.pagedIn(budget, true),
    optimum: core.leastPagedIn(budget),
  });
}
