// A stencil on one and on two cluster workers of one thread each, with the grids in a folder, and on one worker over S3.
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
import { startMockS3 } from '../../test/support/mock-s3.js';
import { hasValkey, startValkey } from '../../test/support/valkey.js';
import { row } from '../support/index.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const SHAPE = [4000, 4000];
const STEPS = 64;
// Heat with a reaction that takes several roots and divisions, so that a job is mostly computing.
const reaction = Array.from({ length: 12 }).reduce((inner) => `sqrt(1 + u * u / (1 + ${inner}))`, 'abs(u)');
const kernel = `u + 0.2 * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4 * u) + 0.01 * u * (1 - u) / ${reaction}`;
const rateOf = ({ seconds, step }) => (SHAPE[0] * SHAPE[1] * step) / seconds / 1e6;
const RATE = { unit: 'million cells/s', rounds: 1 };

function noise(device) {
  const grid = createGrid(device, Float32Array, SHAPE, { tile: [500, 500] });
  grid.write(
    {},
    grid.read().map((_, cell) => (Math.imul(cell, 0x9e3779b1) >>> 8) / 2 ** 24),
  );
  return grid;
}

/** Saves the input beneath `root`. Returns the rates of one local thread, and of a run on so many workers. */
async function setUp(defer, root, steps) {
  const [valkey, device] = [await startValkey(), await createDevice()];
  defer(() => Promise.all([valkey.kill(), device.close()]));
  const [input, output, u] = [`${root}/in.zarr`, `${root}/out.zarr`, noise(device)];
  await saveGrid(u, input);
  const local = rateOf(await runStencil({ fields: { u }, kernel, steps, threads: 1 }));

  const on = (count) => async () => {
    const args = [CLI, 'worker', '--redis', valkey.url, '--threads', '1', '--allow', root];
    const workers = Array.from({ length: count }, () => spawn(process.execPath, args));
    try {
      await Promise.all(workers.map(({ stdout }) => once(stdout.resume(), 'data')));
      const result = await runOnCluster({
        redis: valkey.url,
        fields: { u: input },
        outputs: { u: output },
        kernel,
        steps,
      });
      const saved = await openGrid(device, output);
      assert(Buffer.from((await saved.readAsync()).buffer).equals(Buffer.from(u.read().buffer)));
      await saved.close();
      return rateOf(result);
    } finally {
      await Promise.all(workers.map((worker) => (worker.kill(), once(worker, 'exit'))));
    }
  };
  return { device, local, on };
}

if (hasValkey) {
  await row('two cluster workers of one thread', { ...RATE, atLeast: { 'one worker': 1.7 } }, async (defer) => {
    const folder = mkdtempSync(join(tmpdir(), 'resheap-bench-'));
    defer(() => rmSync(folder, { recursive: true }));
    const { device, local, on } = await setUp(defer, folder, STEPS);
    const limit = rateOf(await runStencil({ fields: { u: noise(device) }, kernel, steps: STEPS / 4, threads: 2 }));
    return {
      ours: on(2),
      'one worker': on(1),
      'one thread, with no cluster': local,
      'the limit: two threads, with no cluster': limit,
    };
  });

  await row('one cluster worker over S3, 20 ms added to each request', RATE, async (defer) => {
    const { url, s3, close } = await startMockS3({ delayMs: 20 });
    defer(close);
    Object.assign(process.env, {
      AWS_ENDPOINT_URL_S3: s3.endpoint,
      AWS_ACCESS_KEY_ID: s3.accessKeyId,
      AWS_SECRET_ACCESS_KEY: s3.secretAccessKey,
      AWS_SESSION_TOKEN: s3.sessionToken,
    });
    const { local, on } = await setUp(defer, url, STEPS / 2);
    return { ours: on(1), 'one thread, with no cluster': local };
  });
}
