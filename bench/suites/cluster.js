// A stencil on one and on two cluster workers of one thread each, with the grids in a folder.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createDevice } from 'resheap';
import { runOnCluster } from 'resheap/cluster';
import { createGrid, openGrid, runStencil, saveGrid } from 'resheap/grid';
import { hasValkey, startValkey } from '../../test/support/valkey.js';
import { row } from '../support/index.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const SHAPE = [4000, 4000];
const STEPS = 64;
// Heat with a reaction that takes several roots and divisions, so that a job is mostly computing.
const reaction = Array.from({ length: 12 }).reduce((inner) => `sqrt(1 + u * u / (1 + ${inner}))`, 'abs(u)');
const kernel = `u + 0.2 * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4 * u) + 0.01 * u * (1 - u) / ${reaction}`;
const rateOf = ({ seconds }) => (SHAPE[0] * SHAPE[1] * STEPS) / seconds / 1e6;

async function setUp(defer) {
  const [valkey, device, folder] = [
    await startValkey(),
    await createDevice(),
    mkdtempSync(join(tmpdir(), 'resheap-bench-')),
  ];
  defer(async () => (await Promise.all([valkey.kill(), device.close()]), rmSync(folder, { recursive: true })));
  const [input, output, u] = [
    join(folder, 'in.zarr'),
    join(folder, 'out.zarr'),
    createGrid(device, Float32Array, SHAPE),
  ];
  u.write(
    {},
    u.read().map((_, cell) => (Math.imul(cell, 0x9e3779b1) >>> 8) / 2 ** 24),
  );
  await saveGrid(u, input);
  const twin = createGrid(device, Float32Array, SHAPE);
  twin.write({}, u.read());
  const local = rateOf(await runStencil({ fields: { u }, kernel, steps: STEPS, threads: 1 }));
  const limit = rateOf(await runStencil({ fields: { u: twin }, kernel, steps: STEPS, threads: 2 }));

  const on = (count) => async () => {
    const args = [CLI, 'worker', '--redis', valkey.url, '--threads', '1'];
    const workers = Array.from({ length: count }, () => spawn(process.execPath, args, { cwd: folder }));
    try {
      await Promise.all(workers.map(({ stdout }) => once(stdout.resume(), 'data')));
      const result = await runOnCluster({
        redis: valkey.url,
        fields: { u: input },
        outputs: { u: output },
        kernel,
        steps: STEPS,
      });
      const saved = await openGrid(device, output);
      assert(Buffer.from(saved.read().buffer).equals(Buffer.from(u.read().buffer)));
      await saved.close();
      return rateOf(result);
    } finally {
      await Promise.all(workers.map((worker) => (worker.kill(), once(worker, 'exit'))));
    }
  };
  return {
    ours: on(2),
    'one worker': on(1),
    'one thread, with no cluster': local,
    'the limit: two threads, with no cluster': limit,
  };
}

if (hasValkey)
  await row(
    'two cluster workers of one thread',
    { unit: 'million cells/s', atLeast: { 'one worker': 1.7 }, rounds: 1 },
    setUp,
  );
