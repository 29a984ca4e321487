// The demo's erosion on one compute thread: paged through a budget a quarter of its size, and all in RAM.
import assert from 'node:assert/strict';
import { MiB, createDevice } from 'resheap';
import { Band, NATURAL_TALUS, chunkLengthFor, erodePlainly, loadKernels } from '../../dist/demo/index.js';
import { row } from '../support/index.js';

const WASM_PAGE_BYTES = 65536;
const STRIP_ROWS = 1024;
/** The policy learns the sweep in these. */
const WARM_UP_STEPS = 2;

/** The kernel on one flat grid with no device. JavaScript gets an ordinary array, and Wasm a memory of its own. */
async function inRam(isSimd, size) {
  const pages = Math.ceil(((size + 2) * size * 4) / WASM_PAGE_BYTES);
  const memory = new WebAssembly.Memory({ initial: pages, maximum: pages, shared: true });
  const kernels = await loadKernels(memory);
  let cells = new Float32Array(memory.buffer, 0, (size + 2) * size);
  // Making terrain is slow, so one strip of it is repeated.
  const strip = cells.subarray(2 * size, (2 + STRIP_ROWS) * size);
  kernels.raise(strip, 0, size);
  for (let y = STRIP_ROWS; y < size; y += STRIP_ROWS) cells.set(strip, (2 + y) * size);
  if (!isSimd) cells = cells.slice();
  const [below, carry, grid] = [
    cells.subarray(0, size).fill(NaN),
    cells.subarray(size, 2 * size),
    cells.subarray(2 * size),
  ];
  const erode = isSimd ? kernels.erode : erodePlainly;
  return { grid, step: () => erode(grid, below, carry.fill(0), NATURAL_TALUS) };
}

async function paged(defer, isSimd, size, start) {
  const budget = start.byteLength / 4;
  const device = await createDevice({ budget });
  defer(() => device.close());
  const heights = device.createPagedArray(Float32Array, size * size, { chunkLength: chunkLengthFor(size, budget, 1) });
  heights.write(0, start);
  const erode = isSimd ? (await loadKernels(device.memory)).erode : erodePlainly;
  const band = new Band(device, { heights, width: size }, 0, 1);
  const step = () => {
    band.readEdges();
    band.erode(erode, NATURAL_TALUS);
  };
  return { heights, step };
}

function stepTimer(step, steps) {
  for (let i = 0; i < WARM_UP_STEPS; i++) step();
  return () => {
    const start = performance.now();
    for (let i = 0; i < steps; i++) step();
    return (performance.now() - start) / steps;
  };
}

function expectSameBits(heights, grid) {
  const bytesOf = (cells) => Buffer.from(cells.buffer, cells.byteOffset, cells.byteLength);
  for (const { begin, end, data } of heights.chunks({ access: 'read' })) {
    assert(bytesOf(data).equals(bytesOf(grid.subarray(begin, end))), `the paged result differs after cell ${begin}`);
  }
}

for (const [size, rounds] of [
  [5120, 7],
  [16384, 3],
]) {
  for (const [isSimd, kernel, atMost] of [
    [false, 'JS', 1.15],
    [true, 'Wasm SIMD', 1.25],
  ]) {
    const name = `stencil step, ${kernel} kernel, ${(size * size * 4) / MiB} MiB at 4x the budget`;
    await row(name, { unit: 'ms', atMost, median: true, rounds }, async (defer) => {
      const theirs = await inRam(isSimd, size);
      const ours = await paged(defer, isSimd, size, theirs.grid);
      defer(() => expectSameBits(ours.heights, theirs.grid));
      const steps = isSimd ? 4 : 1;
      return { ours: stepTimer(ours.step, steps), 'all in RAM': stepTimer(theirs.step, steps) };
    });
  }
}
