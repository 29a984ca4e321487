import { execFile } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { PNG } from 'pngjs';
import { createDevice } from 'resheap';
import { createGrid, openGrid, runStencil, saveGrid } from 'resheap/grid';
import sirv from 'sirv';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { s3Error, startMockS3 } from '../support/mock-s3.js';
import { seededRandom } from '../support/random.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const HEAT = 'u+alpha*(u[-1,0]+u[1,0]+u[0,-1]+u[0,1]-4*u)';

let device, folder;
beforeAll(async () => void (device = await createDevice()));
afterAll(() => device.close());
beforeEach(() => void (folder = fs.mkdtempSync(join(tmpdir(), 'resheap-stencil-'))));
afterEach(() => fs.rmSync(folder, { recursive: true }));

const at = (name) => join(folder, name);
const bytesOf = (cells) => Buffer.from(cells.buffer, cells.byteOffset, cells.byteLength);
const expectSameBits = (actual, expected) => expect(bytesOf(actual).equals(bytesOf(expected))).toBe(true);

function stencil(line, nodeOptions = [], env = process.env) {
  let child;
  const ended = new Promise((resolve) => {
    const args = [...nodeOptions, CLI, 'stencil', ...line.split(' ')];
    child = execFile(process.execPath, args, { cwd: folder, env, timeout: 50_000 }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
  return Object.assign(ended, { child });
}

async function succeed(line) {
  const { status, stdout, stderr } = await stencil(line);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return stdout;
}

function gridOf(Type, shape, given) {
  const [grid, random] = [createGrid(device, Type, shape), seededRandom(shape[0])];
  grid.write({}, given ? Type.from(given) : grid.read().map(() => 3000 * random()));
  return grid;
}

async function saved(name, Type, shape, options) {
  const grid = gridOf(Type, shape);
  await saveGrid(grid, at(name), options);
  return grid;
}

async function load(name) {
  const grid = await openGrid(device, at(name));
  const loaded = { ...grid, cells: grid.read() };
  await grid.close();
  return loaded;
}

describe('resheap stencil', () => {
  it('gives the bits of runStencil on integers larger than its budget, and keeps the labels of a Zarr array', async () => {
    const labels = { attributes: { units: 'm' }, dimensionNames: ['y', 'x'], fillValue: -9999 };
    const dem = await saved('dem.zarr', Int16Array, [700, 901], { ...labels, chunks: [90, 200] });
    const stdout = await succeed(
      `dem.zarr out.zarr --kernel ${HEAT} --param alpha=0.2 --steps 9 --boundary wrap,constant=0.5 --budget 2mb --threads 2`,
    );
    expect(stdout).toMatch(/700 x 901 cells[^]*int16 computed as float32[^]*9 steps[^]*Wrote +out\.zarr/);
    const u = gridOf(Float32Array, dem.shape, dem.read());
    const boundary = ['wrap', { constant: 0.5 }];
    await runStencil({ fields: { u }, kernel: HEAT, params: { alpha: 0.2 }, steps: 9, boundary });
    const { cells, ...rest } = await load('out.zarr');
    expectSameBits(cells, u.read());
    expect(rest).toMatchObject(labels);
  });

  it('takes fields and constants by name, from a server and from a raw file, and draws a slice', async () => {
    const shape = [6, 7, 8];
    const [start, mask] = [await saved('in.npy', Float64Array, shape), gridOf(Int16Array, shape)];
    fs.writeFileSync(at('mask.bin'), Buffer.concat([Buffer.from('head'), bytesOf(mask.read()).swap16()]));
    const server = createServer(sirv(folder, { dev: true })).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `http://127.0.0.1:${server.address().port}/in.npy?token=secret`;
    const kernel = { u: 'position[0]==2&&position[2]==1?NaN:m>1000?u[1,0,0]-old:u', old: 'u' };
    const stdout = await succeed(
      `${url} u.npy --field old=in.npy --output old=old.zarr --constant m=mask.bin --kernel u=${kernel.u} --kernel old=u ` +
        '--steps 3 --type int16 --shape -1,7,8 --byte-order big --offset 4 --image u.png --slice :,3,:',
    ).finally(() => server.close());
    expect(stdout).not.toContain('secret');
    const [u, old] = [start, gridOf(Float64Array, shape, start.read())];
    await runStencil({ fields: { u, old }, constants: { m: mask }, kernel, steps: 3 });
    expect((await load('u.npy')).cells).toEqual(u.read());
    expect((await load('old.zarr')).cells).toEqual(old.read());

    const { width, height, data } = PNG.sync.read(fs.readFileSync(at('u.png')));
    const plane = u.read({ origin: [0, 3, 0], shape: [6, 1, 8] });
    const colourOf = (value) => [...data.subarray(4 * plane.indexOf(value)).subarray(0, 4)];
    const finite = plane.filter(Number.isFinite);
    expect([width, height, data[4 * (2 * 8 + 1) + 3]]).toEqual([8, 6, 0]);
    expect(colourOf(Math.min(...finite))).toEqual([68, 1, 84, 255]);
    expect(colourOf(Math.max(...finite))).toEqual([253, 231, 37, 255]);
  });

  it('reads, checkpoints and writes on S3, and finds at the start that it may not write there', async () => {
    const mock = await startMockS3();
    const { s3 } = mock;
    const env = { AWS_ENDPOINT_URL: s3.endpoint, AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key' };
    const onS3 = (line) => stencil(`s3://bucket/in.zarr ${line} --kernel u+1`, [], env);
    try {
      const u = gridOf(Float32Array, [4, 5], Array(20).keys());
      await saveGrid(u, 's3://bucket/in.zarr', { s3 });
      const line = 's3://bucket/out.npy --checkpoint s3://bucket/run.zarr --checkpoint-every 1';
      expect((await onS3(`${line} --steps 2`)).stderr).toBe('');
      expect((await onS3(`${line} --steps 3`)).stdout).toMatch('at step 2');
      expectSameBits(
        mock.objects.get('out.npy').subarray(-80),
        u.read().map((value) => value + 3),
      );
      const others = [...mock.objects.keys()].filter((key) => !key.startsWith('in.zarr/'));
      expect(others.sort()).toEqual(['out.npy', 'run.zarr/u/c/0/0', 'run.zarr/u/zarr.json', 'run.zarr/zarr.json']);
      expect((await onS3('s3://bucket/in.zarr/')).stderr).toMatch(/same file as IN/);
      mock.intercept = ({ method }, response) =>
        method === 'PUT' ? s3Error(response, 403, 'AccessDenied') : undefined;
      expect((await onS3('s3://bucket/out.zarr --steps 1000000000000')).stderr).toMatch(/Cannot write.*403/);
    } finally {
      mock.close();
    }
  });

  it('reads a volume that is larger than its budget in blocks, and not once more than it must', async () => {
    const u = await saved('in.npy', Float32Array, [16, 256, 512]);
    const stdout = await succeed('in.npy out.npy --kernel 2*u --budget 6MiB --threads 1');
    const cells = u.read().map((value) => 2 * value);
    expectSameBits((await load('out.npy')).cells, cells);
    // The input once, and the result once to save it.
    expect(Number(/([\d.]+) MiB in/.exec(stdout)[1]) * 2 ** 20).toBeLessThan(2.5 * cells.byteLength);
  });

  it('leaves the debug layer nothing to report', async () => {
    await saved('in.npy', Float32Array, [4, 5]);
    const env = { ...process.env, RESHEAP_DEBUG: '1' };
    const outcome = await stencil('in.npy out.npy --constant k=in.npy --kernel u+k', [], env);
    expect(outcome).toMatchObject({ status: 0, stderr: '' });
  });

  it('refuses each mistake in one line, before the run, and changes nothing', async () => {
    await saved('in.npy', Float32Array, [4, 5]);
    await saved('group.zarr/t', Float32Array, [5, 4]);
    fs.writeFileSync(at('group.zarr/zarr.json'), '{ "zarr_format": 3, "node_type": "group" }');
    fs.writeFileSync(at('in.raw'), Buffer.alloc(80));
    fs.linkSync(at('in.npy'), at('hard.npy'));
    fs.symlinkSync('group.zarr', at('soft.zarr'));
    const before = fs.readdirSync(folder, { recursive: true });
    for (const [line, pattern] of [
      ['in.npy nowhere/out.npy', /OUT.*the folder nowhere does not exist/],
      ['in.npy hard.npy', /same file as IN/],
      ['group.zarr/t soft.zarr/t/c/new', /is inside IN/],
      ['in.npy group.zarr', /a Zarr group.*not replaced/],
      ['in.npy out.tif', /must end in \.npy or \.zarr/],
      ['group.zarr out.npy', /Zarr group.*arrays are: t/],
      ['in.raw out.npy', /give --type and --shape/],
      ['in.raw out.npy --type int16 --shape 4,5', /80 bytes.*not the 40/],
      ['in.npy out.npy --constant k=group.zarr/t', /shape \[5, 4\], but IN has \[4, 5\]/],
      ['in.npy out.npy --field v=in.npy', /'v' has no formula/],
      ['in.npy out.npy --param beta=1', /No formula uses --param beta/],
      ['in.npy out.npy --kernel heat.js', /takes a formula.*runStencil/],
      ['in.npy out.npy --boundary mirror', /--boundary takes/],
      ['in.npy out.npy --image u.png --slice 4,:', /--slice/],
      ['in.npy out.npy --checkpoint group.zarr', /not a checkpoint/],
    ]) {
      const { status, stderr } = await stencil(`${line} --kernel u+1 --steps 1000000000000`);
      expect({ status, lines: stderr.trim().split('\n').length }, stderr).toEqual({ status: 1, lines: 1 });
      expect(stderr).toMatch(pattern);
    }
    expect((await stencil('in.npy out.npy --kernel alpha')).stderr).toMatch(/'alpha' is unknown. Give it by --param/);
    expect(fs.readdirSync(folder, { recursive: true })).toEqual(before);
  });

  it('keeps the earlier output at Ctrl-C, and resumes from its checkpoint, but not for another input', async () => {
    const u = await saved('in.npy', Float32Array, [40, 50]);
    fs.writeFileSync(at('out.npy'), 'earlier');
    const line = `in.npy out.npy --kernel ${HEAT}+step --param alpha=0.2 --checkpoint run.zarr --checkpoint-every 50`;
    const running = stencil(`${line} --steps 1000000000 --threads 1`);
    while (!fs.existsSync(at('run.zarr/u/zarr.json')) && running.child.exitCode === null) await sleep(5);
    running.child.kill('SIGINT');
    expect(await running).toMatchObject({ status: 130, stderr: expect.stringMatching(/SIGINT.*resumes/) });
    expect(fs.readFileSync(at('out.npy'), 'utf8')).toBe('earlier');

    const { step } = JSON.parse(fs.readFileSync(at('run.zarr/zarr.json'))).attributes.resheap_checkpoint;
    expect(await succeed(`${line} --steps ${step + 7}`)).toMatch(`at step ${step}\n`);
    await runStencil({ fields: { u }, kernel: `${HEAT}+step`, params: { alpha: 0.2 }, steps: step + 7 });
    expectSameBits((await load('out.npy')).cells, u.read());
    await saveGrid(u, at('in.npy'));
    expect((await stencil(`${line} --steps ${step + 9}`)).stderr).toMatch(/a run with the input/);
  });

  it('leaves nothing of a save that is interrupted', async () => {
    await saved('in.npy', Float32Array, [900, 900]);
    fs.writeFileSync(at('out.npy'), 'earlier');
    fs.writeFileSync(
      at('fault.cjs'),
      `const fs = require('node:fs');
      const { writeSync } = fs;
      fs.writeSync = (...args) => (args[1][1] === 78 && args[4] === 0 && process.emit('SIGTERM'), writeSync(...args));`,
    );
    expect((await stencil('in.npy out.npy --kernel u+1', ['--require', at('fault.cjs')])).status).toBe(143);
    expect(fs.readFileSync(at('out.npy'), 'utf8')).toBe('earlier');
    expect(fs.readdirSync(folder).sort()).toEqual(['fault.cjs', 'in.npy', 'out.npy']);
  });
});
