// A bang in a 3-D block of two rocks, in less memory than its grids take.
import assert from 'node:assert/strict';
import { MiB, createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';

const device = await createDevice({ budget: 8 * MiB });
const [p, old, c] = ['p', 'old', 'c'].map((name) => createGrid(device, Float32Array, [101, 101, 101], { name }));
// The speed of sound, in cells a step, doubles 10 cells below the bang.
await runStencil({ fields: { c }, kernel: 'position[0] < 60 ? 0.25 : 0.5', steps: 1 });
for (const grid of [p, old]) grid.write({ origin: [49, 49, 49], shape: [3, 3, 3] }, new Float32Array(27).fill(1));

const laplacian = 'p[-1,0,0] + p[1,0,0] + p[0,-1,0] + p[0,1,0] + p[0,0,-1] + p[0,0,1] - 6 * p';
const kernel = { p: `2 * p - old + c * c * (${laplacian})`, old: 'p' };
await runStencil({ fields: { p, old }, constants: { c }, kernel, boundary: { constant: 0 }, steps: 80 });

const isLoud = Array.from(p.read({ origin: [0, 50, 50], shape: [101, 1, 1] }), (value) => Math.abs(value) > 0.01);
const [up, down] = [50 - isLoud.indexOf(true), isLoud.lastIndexOf(true) - 50];
console.log(`The wave has gone ${up} cells up and ${down} down.`);
assert(Math.abs(up - 80 * 0.25) < 5 && Math.abs(down - (10 + 40 * 0.5)) < 5);
for (const grid of [p, old, c]) grid.destroy();
await device.close();
