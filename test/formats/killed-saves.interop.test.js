// A process that saves two grids in turn is killed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { saveGrid } from 'resheap/grid';
import { expect, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { temporaryDirectory } from '../support/workers.js';
import { digest, readAll, sampleGrid } from './support.js';

const SHAPE = [700, 600];
const PROGRAM = `
  import { createDevice } from 'resheap';
  import { saveGrid } from 'resheap/grid';
  import { sampleGrid } from '${new URL('support.js', import.meta.url)}';
  const device = await createDevice();
  const grids = [0, 1].map((seed) => sampleGrid(device, [${SHAPE}], { seed }).grid);
  for (let turn = 0; ; turn++) {
    await saveGrid(grids[turn % 2], process.argv[1]);
    if (!turn) console.log('saved');
  }`;

test.each(['a.npy', 'a.zarr'])('a killed save leaves %s whole, and the next clears up', async (name) => {
  const [device, directory] = [await testDevice(), temporaryDirectory()];
  const path = join(directory, name);
  const samples = [0, 1].map((seed) => sampleGrid(device, SHAPE, { seed }));
  for (const delayMs of [0, 3, 11, 29, 67]) {
    const options = { cwd: new URL('../..', import.meta.url), stdio: ['ignore', 'pipe', 'inherit'], timeout: 30_000 };
    const child = spawn(process.execPath, ['--input-type=module', '-e', PROGRAM, path], options);
    await once(child.stdout, 'data');
    await sleep(delayMs);
    child.kill('SIGKILL');
    await once(child, 'exit');
    // A folder is replaced by two renames.
    if (name === 'a.npy' || existsSync(path))
      expect(samples.map(({ cells }) => digest(cells))).toContain(digest(await readAll(device, path)));
  }
  await saveGrid(samples[0].grid, path);
  expect(readdirSync(directory)).toEqual([name]);
});

test('a folder that a killed save had renamed away survives the next save failing', async () => {
  const [device, path] = [await testDevice(), join(temporaryDirectory(), 'a.zarr')];
  const killsAtSecondRename = `import fs from 'node:fs';
    const { renameSync } = fs;
    fs.renameSync = (from, to) => (renameSync(from, to), from === process.argv[1] && process.kill(process.pid, 'SIGKILL'));
    (await import('node:module')).syncBuiltinESMExports();`;
  const options = { cwd: new URL('../..', import.meta.url), stdio: 'ignore', timeout: 30_000 };
  await once(
    spawn(process.execPath, ['--input-type=module', '-e', killsAtSecondRename + PROGRAM, path], options),
    'exit',
  );
  expect(existsSync(path)).toBe(false);

  const { grid, cells } = sampleGrid(device, SHAPE, { seed: 0 });
  grid.array.chunk = () => {
    throw new Error('the grid cannot be read');
  };
  await expect(saveGrid(grid, path)).rejects.toThrow(/cannot be read/);
  expect(digest(await readAll(device, path))).toBe(digest(cells));
});
