import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { MiB, createDevice } from 'resheap';
import { createGrid, openGrid, runStencil } from 'resheap/grid';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { hasPython, python } from '../support/python.js';
import { SHAPE, filled, waves } from './checkpoint-support.js';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

let device, folder, path;
beforeAll(async () => void (device = await createDevice()));
afterAll(() => device.close());
beforeEach(() => void (path = join((folder = fs.mkdtempSync(join(tmpdir(), 'resheap-checkpoint-'))), 'run.zarr')));
afterEach(() => fs.rmSync(folder, { recursive: true }));

const cellsOf = ({ fields }) => Object.values(fields).map((grid) => grid.read());
const savedStep = () => JSON.parse(fs.readFileSync(join(path, 'zarr.json'))).attributes.resheap_checkpoint.step;
const files = () => fs.readdirSync(path, { recursive: true }).filter((name) => fs.statSync(join(path, name)).isFile());
const run = (options, steps, everySteps) => runStencil({ ...options, steps, checkpoint: { path, everySteps } });

async function unbroken(steps, options = waves(device)) {
  await runStencil({ ...options, steps });
  return cellsOf(options);
}

/** Returns the step that it began at. */
async function expectToFinish(steps, options = waves(device)) {
  const { step, resumedAt } = await run(options, steps, 2);
  expect([step, cellsOf(options)]).toEqual([steps, await unbroken(steps)]);
  // The group, and for each field its metadata and two chunks.
  if (resumedAt < steps) expect(files()).toHaveLength(7);
  return resumedAt;
}

test('more steps continue a finished run, with any tiles, the same steps only load it, and fewer are refused', async () => {
  expect(await expectToFinish(5)).toBe(0);
  expect(await expectToFinish(5, waves(device, [1, 3]))).toBe(5);
  const other = waves(device, [6, 5]);
  expect(await expectToFinish(8, { ...other, kernel: { ...other.kernel, old: ' u /* as before */' } })).toBe(5);
  await expect(run(waves(device), 7)).rejects.toThrow(/at step 8.*cannot go back to 7/);
});

test('a checkpoint of format 1 still resumes', async () => {
  fs.cpSync(here('checkpoint-v1.zarr'), path, { recursive: true });
  expect(await expectToFinish(9)).toBe(4);
});

test('a run that is killed between any two changes to its files resumes with the same bits', async () => {
  const killed = (at) => spawnSync(process.execPath, [here('checkpoint-killed.js'), path, at], { encoding: 'utf8' });
  const [changes, resumed] = [Number(killed(0).stdout), new Set()];
  const stride = process.env.CI ? 1 : 7;
  for (let at = 1; at <= changes; at += stride) {
    fs.rmSync(path, { recursive: true });
    expect(killed(at).signal).toBe('SIGKILL');
    resumed.add(await expectToFinish(7));
  }
  expect([...resumed]).toEqual([0, 2, 4, 6]);
}, 120_000);

test('a disk that fills at any write ends the run at a whole step, and the last checkpoint stays', async () => {
  const [{ writeSync }, resumed] = [fs, new Set()];
  for (let room = 0; room < 16; room++) {
    const options = waves(device);
    let writes = 0;
    fs.writeSync = (...args) => {
      if (writes++ < room) return writeSync(...args);
      throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' });
    };
    syncBuiltinESMExports();
    const error = await run(options, 6, 2).catch((error) => error);
    fs.writeSync = writeSync;
    syncBuiltinESMExports();
    expect(error.message).toMatch(/checkpoint.*cannot be written.*ENOSPC/);
    expect(cellsOf(options)).toEqual(await unbroken(error.step ?? 0));
    resumed.add(await expectToFinish(5));
    fs.rmSync(path, { recursive: true });
  }
  expect([...resumed]).toEqual([0, 2, 4]);
});

test('a run of many tiles on workers resumes after an abort, under another budget', async () => {
  const heat = (device) => ({
    fields: { u: filled(device, Float32Array, (cell) => (cell % 2e5 < 1e5 ? -0 : cell % 97), [64, 256], [700, 900]) },
    kernel: 'u ? 0.25 * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1]) : u',
    threads: 2,
  });
  const [small, control] = [await createDevice({ budget: 2 * MiB }), new AbortController()];
  const every = { steps: 5, run: (step) => void (step === 15 && control.abort()) };
  await expect(run({ ...heat(small), every, signal: control.signal }, 40, 12)).rejects.toMatchObject({ step: 15 });
  await small.close();
  const options = heat(device);
  expect(await run(options, 40)).toMatchObject({ resumedAt: 12, step: 40 });
  const [[actual], [expected]] = [cellsOf(options), await unbroken(40, { ...heat(device), threads: 1 })];
  expect(Buffer.from(actual.buffer).equals(Buffer.from(expected.buffer))).toBe(true);
});

test('what every.run writes is saved, and it is called once for each step', async () => {
  const calls = [];
  function forced(stopAt) {
    const options = waves(device);
    const force = (step) => (calls.push(step), options.fields.u.scatter([step], Float32Array.of(50)), step !== stopAt);
    return { ...options, every: { steps: 2, run: force } };
  }
  await run(forced(4), 8);
  const options = forced();
  await run(options, 8);
  expect(calls).toEqual([2, 4, 6, 8]);
  expect(cellsOf(options)).toEqual(await unbroken(8, forced()));
});

test('without everySteps, it saves only when that is a small part of the time so far', async () => {
  const [seen, { now }] = [[], performance];
  let skipped = 0;
  const look = (step) => void (seen.push(savedStep()), (skipped += step === 3 ? 60_000 : 0));
  let ticks = 0;
  performance.now = () => (ticks += 0.01) + skipped;
  await run({ ...waves(device), every: { steps: 1, run: look } }, 4).finally(() => (performance.now = now));
  expect([...seen, savedStep()]).toEqual([0, 0, 0, 3, 4]);
});

test('a checkpoint of another run is refused by what differs, and nothing changes', async () => {
  await run(waves(device), 2);
  const [same, record] = [waves(device), fs.readFileSync(join(path, 'zarr.json'), 'utf8')];
  const { fields, kernel } = same;
  const wide = (Type) => createGrid(device, Type, [10, 6]);
  for (const [change, pattern] of [
    [{ fields: { u: wide(Float32Array), old: wide(Float64Array) }, constants: { wall: wide(Uint8Array) } }, /shape/],
    [{ fields: { ...fields, old: createGrid(device, Float32Array, SHAPE) } }, /fields \{old: float64/],
    [{ fields: { u: fields.u, v: fields.old }, kernel: { u: 'c', v: 'u' } }, /fields/],
    [{ kernel: { ...kernel, old: '-u' } }, /kernel/],
    [{ params: { c: 0.25 } }, /params \{c: 0\.2\}, and this one has \{c: 0\.25\}/],
    [{ boundary: ['wrap', { constant: 2 }] }, /boundary/],
    [{ constants: { wall: filled(device, Uint8Array, (cell) => cell % 13 === 0 || cell === 59) } }, /constants/],
  ]) {
    const error = await run({ ...same, ...change }, 4).catch((error) => error);
    expect(error).toMatchObject({ code: 'E_INVALIDARG', message: expect.stringMatching(pattern) });
  }
  expect(cellsOf(same)).toEqual(cellsOf(waves(device)));
  expect(fs.readFileSync(join(path, 'zarr.json'), 'utf8')).toBe(record);
});

test('one changed cell of a large constant is noticed, and a checksum of its samples still resumes', async () => {
  const shape = [8193, 8192];
  const [u, wall] = [0, 1].map(() => createGrid(device, Uint8Array, shape));
  const options = { fields: { u }, constants: { wall }, kernel: pathToFileURL(here('checkpoint-still.js')), radius: 0 };
  fs.cpSync(here('checkpoint-v1-sampled.zarr'), path, { recursive: true });
  expect(await run(options, 2)).toMatchObject({ resumedAt: 1 });
  wall.scatter([12_345], Uint8Array.of(1));
  await expect(run(options, 3)).rejects.toThrow(/the constants/);
  for (const grid of [u, wall]) grid.destroy();
});

test('a module is known by its text, and params by all that they hold', async () => {
  const module = join(folder, 'kernel.mjs');
  const write = (k) =>
    fs.writeFileSync(module, `const k = ${k}; export default (c) => c.next['a/b'].fill(k, c.begin, c.end);`);
  const fields = { 'a/b': createGrid(device, Int16Array, SHAPE) };
  const options = { fields, kernel: pathToFileURL(module), radius: 1, params: { a: [1n], b: Int8Array.of(1) } };
  write(1);
  await run(options, 1);
  expect(await run({ ...options, params: { b: Int8Array.of(1), a: [1n] } }, 2)).toMatchObject({ resumedAt: 1 });
  await expect(run({ ...options, params: { a: [1n], b: Int8Array.of(2) } }, 3)).rejects.toThrow(/the params/);
  await expect(run({ ...options, radius: 2 }, 3)).rejects.toThrow(/the radius/);
  write(2);
  await expect(run(options, 3)).rejects.toThrow(/the kernel/);
});

test('damage, a later format, a folder of other files and a second run are errors', async () => {
  const edit = (name, change) => fs.writeFileSync(join(path, name), change(fs.readFileSync(join(path, name))));
  for (const [spoil, pattern] of [
    [() => edit('u/c.1.0', (bytes) => bytes.fill(7, 0, 1)), /c\.1\.0/],
    [() => fs.rmSync(join(path, 'old/c.0.0')), /'old' has 1 chunks, and was saved with 2/],
    [() => edit('zarr.json', (bytes) => String(bytes).replace('"version": 1', '"version": 2')), /version 2/],
    [() => fs.rmSync(join(path, 'zarr.json')), /not a checkpoint/],
  ]) {
    fs.cpSync(here('checkpoint-v1.zarr'), path, { recursive: true });
    spoil();
    await expect(run(waves(device), 6)).rejects.toThrow(pattern);
    fs.rmSync(path, { recursive: true });
  }
  const every = { steps: 3, run: () => run(waves(device), 5) };
  await expect(run({ ...waves(device), every }, 5, 2)).rejects.toThrow(/another run has taken it over/);
  expect(await expectToFinish(6)).toBe(5);
});

test('fields start from grids of other types and tiles, which stay as they are', async () => {
  for (const steps of [0, 1, 2, 5]) {
    const options = waves(device);
    const from = {
      u: filled(device, BigInt64Array, (cell) => BigInt((cell * 7) % 11), [1, 3]),
      old: filled(device, Float64Array, (cell) => cell / 8, [5, 4]),
    };
    for (const field of Object.values(options.fields)) field.write({}, field.read().fill(9));
    const before = cellsOf({ fields: from });
    await runStencil({ ...options, from, steps });
    expect([cellsOf(options), cellsOf({ fields: from })]).toEqual([await unbroken(steps), before]);
    await expect(runStencil({ ...options, from: options.fields, steps })).rejects.toThrow(/one of the fields/);
  }
});

test.each([2, 4])('the fields at step %i open with openGrid, and with zarr-python', async (steps) => {
  await run(waves(device), steps, 2);
  const [u, old] = await unbroken(steps);
  const opened = await openGrid(device, join(path, 'u'));
  expect([opened.attributes.step, opened.read()]).toEqual([steps, u]);
  await opened.close();
  if (!hasPython) return;
  const script = `import json, zarr
group = zarr.open_group('run.zarr', mode='r')
print(json.dumps([group.attrs['resheap_checkpoint']['step']] + [group[name][:].ravel().tolist() for name in ['u', 'old']]))`;
  expect(JSON.parse(python(script, { cwd: folder }))).toEqual([steps, [...u], [...old]]);
});
