import { MiB, createDevice } from 'resheap';
import { createGrid, openGrid, runStencil, saveGrid } from 'resheap/grid';

const SHAPE = [1600, 1500];

/** Counts the wrong cells after each way of saving and opening. */
async function main() {
  const device = await createDevice({ budget: 8 * MiB });
  const cells = new Float32Array(SHAPE[0] * SHAPE[1]).map((_, i) => i % 1009);
  const grid = createGrid(device, Float32Array, SHAPE, { tile: [400, 500] });
  await grid.writeAsync({}, cells);
  async function wrongIn(location, options, added = 0) {
    const opened = await openGrid(device, location, options);
    const found = await opened.readAsync().finally(() => opened.close());
    return cells.reduce((count, cell, i) => count + (found[i] !== cell + added), 0);
  }
  const root = await navigator.storage.getDirectory();
  const wrong = {};
  for (const compression of ['gzip', 'zstd']) {
    await saveGrid(grid, root, { array: 'a.zarr', compression });
    wrong[compression] = await wrongIn(await root.getDirectoryHandle('a.zarr'));
  }
  const u = await openGrid(device, root, { array: 'a.zarr', access: 'read-write' });
  await runStencil({ fields: { u }, kernel: 'u + 1', steps: 2, threads: 2 });
  const second = await openGrid(device, root, { array: 'a.zarr', access: 'read-write' }).catch(
    ({ message }) => message,
  );
  await u.close();
  wrong.stencil = await wrongIn(root, { array: 'a.zarr' }, 2);
  const handle = await root.getFileHandle('a.npy', { create: true });
  await saveGrid(grid, handle);
  wrong.file = await wrongIn(await handle.getFile());
  wrong.below = await wrongIn(root, { array: 'a.npy' });
  const path = await root.getDirectoryHandle('run.zarr', { create: true });
  const resumedAt = [];
  for (const steps of [3, 5]) {
    const u = createGrid(device, Float32Array, [6, 10], { tile: [3, 10] });
    const result = await runStencil({ fields: { u }, kernel: 'u + step', steps, checkpoint: { path, everySteps: 2 } });
    resumedAt.push(result.resumedAt);
    wrong.checkpoint = (await u.readAsync()).filter((cell) => cell !== 0 + 1 + 2 + 3 + 4).length;
  }
  const served = [...(await (await openGrid(device, 'served.zarr')).readAsync())];
  const unread = await openGrid(device, 'served.zarr');
  const blocking = await Promise.resolve()
    .then(() => unread.read())
    .catch(({ message }) => message);
  await device.close();
  return { wrong, second, resumedAt, served, blocking };
}

globalThis.result = main();
