import { keepingAlive } from '../event-loop.js';

/** Resolves to the exports of a new instance. */
export async function instantiateWasm<Exports>(module: WebAssembly.Module, imports: object): Promise<Exports> {
  return (await keepingAlive(WebAssembly.instantiate(module, imports as WebAssembly.Imports))).exports as Exports;
}
