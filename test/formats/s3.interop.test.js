// A real S3 server, which checks signatures.
import { MiB, createDevice } from 'resheap';
import { openGrid, runStencil, s3Store, saveGrid } from 'resheap/grid';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { waves } from '../grid/checkpoint-support.js';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { hasSeaweed, startSeaweed } from '../support/seaweed.js';
import { runProgram } from '../support/workers.js';
import { digest, readAll, sampleGrid } from './support.js';

describe.skipIf(!hasSeaweed)('SeaweedFS', () => {
  let server, options;
  beforeAll(async () => {
    server = await startSeaweed();
    options = { s3: server.s3 };
  });
  afterAll(() => server?.stop());
  const run = (u) => runStencil({ fields: { u }, kernel: 'u[-1,0] + 0.5 * u[0,1]', steps: 3, threads: 2 });

  test('a Zarr array with an awkward name is saved, advanced in place, and replaced by itself', async () => {
    const device = await testDevice();
    const { grid } = sampleGrid(device, [1500, 1100], { tile: [400, 400] });
    const url = `${server.url}/runs/é +&=(1)%20.zarr`;
    await saveGrid(grid, url, options);
    const opened = await openGrid(device, url, { ...options, access: 'read-write' });
    await run(opened);
    await opened.close();
    await run(grid);
    for (const chunks of [
      [1500, 200],
      [750, 1100],
    ]) {
      await saveGrid(await openGrid(device, url, options), url, { ...options, chunks });
      expect(digest(await readAll(device, url, options))).toBe(digest(grid.read()));
    }
    expect(await server.keys('runs/')).toHaveLength(3);
  });

  test('a checkpoint resumes after an abort with the same bits, and keeps only its last save', async () => {
    const device = await testDevice();
    const checkpoint = { path: `${server.url}/checkpoints/run.zarr`, everySteps: 2, ...options };
    const [unbroken, resumed, control] = [waves(device), waves(device), new AbortController()];
    await runStencil({ ...unbroken, steps: 9 });
    const every = { steps: 5, run: () => control.abort() };
    const aborted = runStencil({ ...waves(device), steps: 9, checkpoint, every, signal: control.signal });
    await expect(aborted).rejects.toEqual(coded('E_ABORT'));
    expect(await runStencil({ ...resumed, steps: 9, checkpoint })).toMatchObject({ resumedAt: 4, step: 9 });
    for (const name of ['u', 'old']) expect(resumed.fields[name].read()).toEqual(unbroken.fields[name].read());
    expect(await server.keys('checkpoints/')).toHaveLength(7);
    await expect(runStencil({ ...resumed, params: { c: 1 }, steps: 10, checkpoint })).rejects.toThrow('the params');
    for (const key of await server.keys('checkpoints/')) await server.request(`/${key}`, { method: 'DELETE' });
    expect(await runStencil({ ...waves(device), steps: 2, checkpoint })).toMatchObject({ resumedAt: 0 });
  });

  test("a second writer is refused, and a killed one's claim runs out", async () => {
    const [device, url] = [await testDevice(), `${server.url}/claimed.zarr`];
    await saveGrid(sampleGrid(device, [4]).grid, url, options);
    const program = `
      import { createDevice } from 'resheap';
      import { openGrid } from 'resheap/grid';
      await openGrid(await createDevice(), '${url}', { access: 'read-write' });
      process.kill(process.pid, 'SIGKILL');`;
    await runProgram(program, server.variables);
    expect(await server.keys('claimed.zarr/')).toHaveLength(3);
    const open = () => openGrid(device, url, { ...options, access: 'read-write' });
    const grid = await open();
    await expect(open()).rejects.toEqual(coded('E_INVALIDARG', 'open for writing'));
    await grid.close();
    expect(await server.keys('claimed.zarr/')).toHaveLength(2);
  });

  test('a .npy goes up in parts', async () => {
    const device = await testDevice();
    const { grid, cells } = sampleGrid(device, [2100, 2100]);
    await saveGrid(grid, `${server.url}/big.npy`, options);
    const bytes = new Uint8Array(await (await server.request('/big.npy')).arrayBuffer());
    expect(digest(bytes.subarray(128))).toBe(digest(cells));
    expect(digest(await readAll(device, `${server.url}/big.npy`, options))).toBe(digest(cells));
  });

  test('the variables serve, and a wrong key or none is refused', async () => {
    const program = `
      import { createDevice } from 'resheap';
      import { createGrid, openGrid, saveGrid } from 'resheap/grid';
      const device = await createDevice();
      await saveGrid(createGrid(device, Uint8Array, [2]), '${server.url}/v.zarr', { fillValue: 1 });
      console.log(String((await openGrid(device, '${server.url}/v.zarr')).read()));`;
    expect(await runProgram(program, server.variables)).toMatchObject({ code: 0, stdout: '0,0\n' });
    const device = await testDevice();
    for (const wrong of [{ secretAccessKey: 'wrong' }, { anonymous: true }]) {
      const opening = openGrid(device, `${server.url}/v.zarr`, { s3: { ...server.s3, ...wrong } });
      await expect(opening).rejects.toEqual(coded('E_FAIL', 'answered 403'));
    }
  });

  test("a stencil runs with the device's pages there, and the close removes them", async () => {
    const device = await createDevice({ budget: 2 * MiB, store: await s3Store(`${server.url}/pages`, options) });
    const grids = [device, await testDevice()].map((one) => sampleGrid(one, [1000, 1000]).grid);
    for (const grid of grids) await run(grid);
    expect(digest(grids[0].read())).toBe(digest(grids[1].read()));
    expect(await server.keys('pages/')).not.toEqual([]);
    await device.close();
    expect(await server.keys('pages/')).toEqual([]);
  });
});
