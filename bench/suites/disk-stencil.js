// Stencils out of core, beside C with everything in RAM, C on mmap, Dask, and the same run where it all fits.
// `--data` is what the constants and two copies of the fields take. RESHEAP_PYTHON names a Python with Dask and Zarr.
import { execFileSync, spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { GiB, MiB } from 'resheap';
import { Unavailable, diskSettings, holdMemory, row, scratchDirectory } from '../support/index.js';
import * as cases from '../support/stencil-cases.js';

const { data, budget, threads } = diskSettings;
const SPEED = { unit: 'Mcell/s', rounds: 1 };
const CANNOT_START = 77;

/** Each run of ours has a process of its own, for its peak memory. */
if (process.argv[2]) {
  const [name, size] = JSON.parse(process.argv[2]);
  const speed = await cases.timeStencil(cases[name], size);
  console.log(JSON.stringify({ speed, peak: process.resourceUsage().maxRSS * 1024 }));
  process.exit();
}
const directory = scratchDirectory();

function run(name, size) {
  const parameters = [fileURLToPath(import.meta.url), JSON.stringify([name, { threads, directory, ...size }])];
  return JSON.parse(execFileSync(process.execPath, parameters, { stdio: ['ignore', 'pipe', 'inherit'] }));
}

/** Measures once, however many rows ask. */
function once(measure) {
  let result;
  return () => (result ??= measure());
}

let release;
const held = (measure) => async () => {
  release ??= await holdMemory();
  return measure();
};
const free = (measure) => async () => {
  await release?.();
  release = undefined;
  return measure();
};

/** It is slow, so it gets half the rows, which can only help it. */
function dask([rows, columns]) {
  const script = fileURLToPath(new URL('../support/dask-heat.py', import.meta.url));
  const folder = join(directory, 'dask');
  const parameters = [script, folder, rows >> 1, columns, 16, threads].map(String);
  const { status, stdout, stderr, error } = spawnSync(process.env.RESHEAP_PYTHON ?? 'python3', parameters);
  rmSync(folder, { recursive: true, force: true });
  if (error || status === CANNOT_START) throw new Unavailable('needs RESHEAP_PYTHON, with dask-core and zarr');
  if (status !== 0) throw new Error(`Dask failed: ${stderr}`);
  return 1000 / Number(stdout);
}

const shapeOf = (name, bytes = data) => cases.shapeOf(cases[name], bytes);
const inRam = (name) => free(cases.inC(cases[name], { shape: shapeOf(name), steps: 6, threads }));
const onMmap = (name) =>
  once(held(cases.inC(cases[name], { shape: shapeOf(name), steps: 1, threads, path: join(directory, 'mmap') })));
/** A budget is under 4 GiB, so this grid is smaller. */
const fitting = (name, steps) =>
  free(() => run(name, { shape: shapeOf(name, Math.min(data, GiB)), budget: 2 * GiB, steps }).speed);

async function outOfCore(title, name, size, atLeast, peers) {
  const ours = once(held(() => run(name, { shape: shapeOf(name), budget, ...size })));
  await row(`${title}, out of core`, { ...SPEED, atLeast }, () => ({
    ours: async () => (await ours()).speed,
    ...peers,
  }));
  const atMost = (1.1 * (size.budget ?? budget)) / MiB + 64 * (threads + 1);
  await row(`${title}, peak memory`, { unit: 'MiB', rounds: 1, atMost: Math.round(atMost) }, () => ({
    ours: async () => (await ours()).peak / MiB,
  }));
}

const heatOnMmap = onMmap('HEAT_2D');
const heatPeers = { Dask: once(held(() => dask(shapeOf('HEAT_2D')))), 'C in RAM': once(inRam('HEAT_2D')) };
// A run has at least two passes. From 512 steps on, they are as deep as they get.
for (const steps of [192, 512]) {
  await outOfCore(
    `2-D heat, a formula, ${steps} steps`,
    'HEAT_2D',
    { steps },
    { 'C on mmap': 15, Dask: 8, 'C in RAM': 1.25, 'all in the budget': 0.9 },
    { 'C on mmap': heatOnMmap, ...heatPeers, 'all in the budget': fitting('HEAT_2D', steps) },
  );
}
await outOfCore(
  '2-D heat, JavaScript',
  'HEAT_2D_SCRIPT',
  { steps: 16 },
  { 'C on mmap': 2 },
  { 'C on mmap': heatOnMmap, 'all in the budget': fitting('HEAT_2D_SCRIPT', 16) },
);
await outOfCore(
  '3-D heat, 7 points',
  'HEAT_3D',
  { steps: 96 },
  { 'all in the budget': 0.87 },
  { 'C on mmap': onMmap('HEAT_3D'), 'C in RAM': inRam('HEAT_3D'), 'all in the budget': fitting('HEAT_3D', 96) },
);
await outOfCore('3-D wave, 25 points, two fields and a constant', 'WAVE_3D', { steps: 24 }, undefined, {
  'C in RAM': inRam('WAVE_3D'),
});
await outOfCore(
  '2-D reaction-diffusion, three fields, 10x the budget',
  'SPECIES_2D',
  { steps: 64, budget: Math.floor(data / 10) },
  undefined,
  { 'C in RAM': inRam('SPECIES_2D') },
);
await release?.();
