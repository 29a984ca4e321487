// Runs a TypeScript kernel on workers of its own, and a formula on the library's.
import { MiB, createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';
import { count } from './count';

async function run(): Promise<object> {
  const device = await createDevice({ budget: 2 * MiB });
  const u = createGrid(device, Float32Array, [700, 900]);
  const options = { fields: { u }, steps: 5, params: { by: 2 }, threads: 2 };
  const worker = (): Worker => new Worker(new URL('./count.worker.ts', import.meta.url), { type: 'module' });
  const first = await runStencil({ ...options, kernel: count, worker, radius: 1 });
  const second = await runStencil({ ...options, kernel: 'u[1,0] * by' });
  return { threads: [first.threads, second.threads], values: [...new Set(await u.readAsync())] };
}

Object.assign(globalThis, { result: run() });
