// Files as grids: copying Zarr beside Dask, sweeps over S3, and stencils over opened files. The data is eight times the
// budget, and fits the page cache. RESHEAP_PYTHON names a Python with Dask and Zarr.
import assert from 'node:assert/strict';
import { fork, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { copyFile, open } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { MiB, createDevice } from 'resheap';
import { createGrid, openGrid, runStencil, saveGrid } from 'resheap/grid';
import { startMockS3 } from '../../test/support/mock-s3.js';
import { Unavailable, diskSettings, row, scratchDirectory } from '../support/index.js';

const SHAPE = [8192, 16_384];
const TILE = [512, 512];
const BUDGET = 64 * MiB;
const SPEED = { unit: 'MB/s', rounds: 2 };
const CANNOT_START = 77;
const { threads } = diskSettings;

const megabytesOf = ([rows, columns]) => (4 * rows * columns) / 1e6;
const WAVE = Float64Array.from({ length: SHAPE[1] }, (_, at) => 140 * Math.sin(1 + at / 700));
/** Smooth, with a little noise, in 16 bits. */
const cellAt = (y, x) => (((WAVE[y] * WAVE[x]) | 0) + (Math.imul(x ^ (y << 9), 0x9e3779b1) >>> 28)) / 64;

function field(device, shape) {
  const grid = createGrid(device, Float32Array, shape, { tile: TILE });
  for (const {
    origin: [top, left],
    data,
  } of grid.tiles({ access: 'overwrite' }))
    for (let y = 0, i = 0; y < TILE[0]; y++) for (let x = 0; x < TILE[1]; x++) data[i++] = cellAt(top + y, left + x);
  return grid;
}

async function withDevice(use) {
  const device = await createDevice({ budget: BUDGET });
  return use(device).finally(() => device.close());
}

const speedOf = (shape, work) => () =>
  withDevice(async (device) => {
    const began = performance.now();
    await work(device);
    return (1000 * megabytesOf(shape)) / (performance.now() - began);
  });

function sweep(grid) {
  for (const { origin, data } of grid.tiles({ access: 'read' })) assert.equal(data[0], cellAt(...origin));
}

/** Dask leaves its copy in the page cache, unless it `isSynced`. Ours is always on the disk. */
function dask(source, target, isSynced) {
  const script = fileURLToPath(new URL('../support/dask-copy.py', import.meta.url));
  const { status, stdout, stderr, error } = spawnSync(process.env.RESHEAP_PYTHON ?? 'python3', [
    script,
    source,
    target,
    String(threads),
    String(isSynced),
  ]);
  rmSync(target, { recursive: true, force: true });
  if (error || status === CANNOT_START) throw new Unavailable('needs RESHEAP_PYTHON, with dask-core and zarr');
  if (status !== 0) throw new Error(`Dask failed: ${stderr}`);
  return megabytesOf(SHAPE) / Number(stdout);
}

async function synced(path, flags, write) {
  const file = await open(path, flags);
  await write?.(file);
  await file.datasync();
  await file.close();
}

/** No durable copy is quicker than this: as many files, written from memory. */
async function diskAlone(chunk, target) {
  let left = megabytesOf(SHAPE) / megabytesOf(TILE);
  mkdirSync(target);
  const began = performance.now();
  async function lane() {
    while (left > 0.5) await synced(join(target, String(left--)), 'wx', (file) => file.write(chunk));
  }
  await Promise.all(Array.from({ length: 8 }, lane));
  const ms = performance.now() - began;
  rmSync(target, { recursive: true });
  return (1000 * megabytesOf(SHAPE)) / ms;
}

async function zstdAlone(packed) {
  const workerData = { packed, bytes: 4 * TILE[0] * TILE[1], count: 60 };
  const start = () => once(new Worker(new URL('../support/zstd-alone.js', import.meta.url), { workerData }), 'message');
  const answers = await Promise.all(Array.from({ length: threads }, start));
  return answers.reduce((sum, [seconds]) => sum + megabytesOf(TILE) / seconds, 0);
}

/** The two ends of a simulation, with default options, on noisy cells and shapes that no tile divides. */
async function endsRow(directory, shape) {
  const at = (name) => join(directory, name);
  const timed = (work) => () =>
    createDevice().then(async (device) => {
      const began = performance.now();
      await work(device);
      const ms = performance.now() - began;
      await device.close();
      for (const name of ['to.npy', 'to.zarr']) rmSync(at(name), { recursive: true, force: true });
      return ms;
    });
  const convert = (from, to) => timed(async (device) => saveGrid(await openGrid(device, at(from)), at(to)));
  await row(`open a .npy of ${shape.join(' x ')} and save it as another`, { unit: 'ms', rounds: 3 }, async () => {
    await withDevice(async (device) => {
      const grid = createGrid(device, Float32Array, shape);
      grid.write(
        {},
        grid.read().map((_, i) => Math.sin(i / 977) * (i % shape.at(-1))),
      );
      for (const name of ['from.npy', 'from.zarr']) await saveGrid(grid, at(name));
    });
    return {
      ours: convert('from.npy', 'to.npy'),
      'a plain copy, synced': timed(() =>
        copyFile(at('from.npy'), at('to.npy')).then(() => synced(at('to.npy'), 'r+')),
      ),
      '.npy to Zarr with zstd': convert('from.npy', 'to.zarr'),
      'Zarr with zstd to .npy': convert('from.zarr', 'to.npy'),
    };
  });
}

async function rows() {
  const directory = scratchDirectory();
  const [source, target] = ['source.zarr', 'target.zarr'].map((name) => join(directory, name));

  for (const [compression, atLeast] of [
    ['none', 3],
    ['zstd', 1.5],
  ]) {
    await row(`copy a Zarr array, compression ${compression}`, { ...SPEED, atLeast: { Dask: atLeast } }, async () => {
      const options = { compression, checksum: false, threads };
      await withDevice((device) => saveGrid(field(device, SHAPE), source, options));
      const copy = speedOf(SHAPE, async (device) =>
        saveGrid(await openGrid(device, source, { threads }), target, options),
      );
      async function ours() {
        const speed = await copy();
        await withDevice(async (device) => sweep(await openGrid(device, target)));
        rmSync(target, { recursive: true });
        return speed;
      }
      const chunk = readFileSync(join(source, 'c/7/13'));
      return {
        ours,
        Dask: () => dask(source, target, false),
        'Dask, then sync': () => dask(source, target, true),
        ...(compression === 'zstd'
          ? { 'the limit: zstd alone': () => zstdAlone(chunk) }
          : { 'the limit: the disk alone': () => diskAlone(chunk, target) }),
      };
    });
  }

  for (const shape of [
    [600, 700],
    [3001, 2503],
    [250, 401, 333],
  ])
    await endsRow(directory, shape);

  await row('sweep a Zarr array on S3, 20 ms added to each request', SPEED, async (defer) => {
    const server = fork(new URL(import.meta.url), ['serve']);
    defer(() => server.kill());
    const [{ url, s3 }] = await once(server, 'message');
    const shape = [4096, SHAPE[1]];
    await withDevice((device) => saveGrid(field(device, shape), `${url}/a.zarr`, { s3, compression: 'none' }));
    return {
      ours: speedOf(shape, async (device) => sweep(await openGrid(device, `${url}/a.zarr`, { s3 }))),
      'one request at a time, at best': megabytesOf(TILE) / 0.02,
    };
  });

  for (const [name, options] of [['a.npy'], ['a.zarr', { compression: 'none' }]]) {
    await row(`32 steps of a stencil in place in ${name}`, { unit: 'Mcell/s', rounds: 1 }, async () => {
      const [path, steps] = [join(directory, name), 32];
      await withDevice((device) => saveGrid(field(device, SHAPE), path, options));
      const timer = (open) => () =>
        withDevice(async (device) => {
          const u = await open(device);
          const began = performance.now();
          await runStencil({ fields: { u }, kernel: '0.25 * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1])', steps, threads });
          await u.flushAsync();
          return (steps * SHAPE[0] * SHAPE[1]) / (1000 * (performance.now() - began));
        });
      return {
        ours: timer((device) => openGrid(device, path, { access: 'read-write' })),
        "in the device's store": timer((device) => field(device, SHAPE)),
      };
    });
  }
}

// The server has a process of its own, as a real one would.
if (process.argv[2] === 'serve') {
  const { url, s3 } = await startMockS3({ delayMs: 20 });
  process.send({ url, s3 });
  process.once('disconnect', () => process.exit());
} else await rows();
