// A real S3 server, which checks signatures.
import { MiB, createDevice } from 'resheap';
import { openGrid, runStencil, s3Store, saveGrid } from 'resheap/grid';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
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
