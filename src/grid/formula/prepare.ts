import { keepingAlive } from '../../base/event-loop.js';
import { invalidArgument } from '../../base/memory-error.js';
import { instantiateWasm } from '../../base/wasm/instantiate.js';
import type { KernelFactory } from '../kernel.js';
import { emit } from './emit.js';
import type { Program } from './program.js';

const MAX_KEPT_MODULES = 32;

/** By their bytes, the most recently used last. A run with other params starts on code that is already optimised. */
const modules = new Map<string, WebAssembly.Module>();

async function compile(bytes: Uint8Array<ArrayBuffer>): Promise<WebAssembly.Module> {
  const key = bytes.join();
  const module =
    modules.get(key) ??
    (await keepingAlive(WebAssembly.compile(bytes)).catch((cause: Error) => {
      throw invalidArgument(`The formulas are too large to compile together: ${cause.message}`, { cause });
    }));
  modules.delete(key);
  modules.set(key, module);
  if (modules.size > MAX_KEPT_MODULES) modules.delete(modules.keys().next().value!);
  return module;
}

/** Turns checked formulas into a kernel, on any thread. */
export function formulaFactory(program: Program): KernelFactory {
  return async ({ memory, fields, constants, strides, params }) => {
    const module = await compile(emit(program, { fields, constants, strides, params: Object.keys(params) }));
    const imports = { env: { memory }, params: { ...Object.values(params) } };
    const { run } = await instantiateWasm<{ run(...args: number[]): void }>(module, imports);
    return (box) => run(box.begin, box.step, ...box.counts, ...box.position, ...box.now, ...box.constants, ...box.next);
  };
}
