// The demo's erosion on one compute thread: paged through a budget a quarter of its size, and all in RAM.
import assert from 'node:assert/strict';
import { MiB, createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';
import { NATURAL_TALUS, erosion } from '../../dist/demo/index.js';
import { erodeRun } from '../../test/support/erosion.js';
import { row } from '../support/index.js';

const MOUNTAINS = new URL('../../dist/demo/mountains.js', import.meta.url);
const STRIP_ROWS = 1024;

/** Making terrain is slow, so one strip of it is repeated. */
async function terrainOf(defer, size, budget) {
  const device = await createDevice({ budget });
  defer(() => device.close());
  const [u, strip] = [size, STRIP_ROWS].map((rows) => createGrid(device, Float32Array, [rows, size]));
  await runStencil({ fields: { u: strip }, kernel: MOUNTAINS, radius: 0, params: { size }, steps: 1 });
  const cells = strip.read();
  strip.destroy();
  for (let y = 0; y < size; y += STRIP_ROWS) u.write({ origin: [y, 0], shape: [STRIP_ROWS, size] }, cells);
  return u;
}

function expectSameBits(ours, theirs) {
  const [size] = ours.shape;
  for (let y = 0; y < size; y += STRIP_ROWS) {
    const [a, b] = [ours, theirs].map((u) => Buffer.from(u.read({ origin: [y, 0], shape: [STRIP_ROWS, size] }).buffer));
    assert(a.equals(b), `the paged result differs after row ${y}`);
  }
}

for (const [size, rounds] of [
  [5120, 5],
  [16384, 3],
]) {
  for (const [kernel, options, steps, atMost] of [
    ['JS', { kernel: erodeRun, radius: 1 }, 2, 1.15],
    ['Wasm SIMD', {}, 24, 1.25],
  ]) {
    const bytes = size * size * 4;
    const name = `stencil step, ${kernel} kernel, ${bytes / MiB} MiB at 4x the budget`;
    await row(name, { unit: 'ms', atMost, median: true, rounds }, async (defer) => {
      // A run keeps a second grid, and its scratch memory.
      const [ours, theirs] = [await terrainOf(defer, size, bytes / 4), await terrainOf(defer, size, 3 * bytes)];
      defer(() => expectSameBits(ours, theirs));
      const timer = (u) => async () => {
        const { seconds } = await runStencil({
          ...erosion(NATURAL_TALUS),
          ...options,
          fields: { u },
          steps,
          threads: 1,
        });
        return (1000 * seconds) / steps;
      };
      return { ours: timer(ours), 'all in RAM': timer(theirs) };
    });
  }
}
