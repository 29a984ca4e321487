// What the debug layer costs when it is on, and what it costs another device. The suite `device` measures the same
// calls with it off.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createDevice } from 'resheap';
import { row, timed } from '../support/index.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** The demo's own figure, which leaves out making the terrain and drawing it. */
function cellsPerSecond(folder, options) {
  const output = execFileSync(process.execPath, [
    CLI,
    'demo',
    '--size',
    '2048',
    '--steps',
    '60',
    '--image',
    join(folder, 'terrain.png'),
    ...options,
  ]);
  return Number(/(\d+) million cells/.exec(output)[1]);
}

await row(
  'Map + Unmap on a plain device, beside one with the debug layer',
  { unit: 'ns', atMost: 1.25 },
  async (defer) => {
    async function mapper(debug) {
      const device = await createDevice({ debug });
      const buffer = device.createCommittedResource({ heapType: 'upload', size: 256 });
      defer(() => (buffer.destroy(), device.close()));
      return timed(
        (count) => {
          for (let i = 0; i < count; i++) {
            buffer.map()[0] = i;
            buffer.unmap();
          }
        },
        () => assert.equal(buffer.residency.mapCount, 0),
      );
    }
    const ours = await mapper(false);
    // Any second device makes the calls into Wasm indirect. The compiler forgets nothing, so the peer is measured
    // first.
    await (
      await mapper(false)
    )();
    const peer = Math.min(await ours(), await ours(), await ours(), await ours(), await ours());
    await (
      await mapper(true)
    )();
    return { ours, 'beside another plain one': peer };
  },
);

for (const [where, budget] of [
  ['at 4x the budget', '4MiB'],
  ['in memory', '64MiB'],
]) {
  await row(
    `demo under the debug layer, ${where}`,
    { unit: 'ns a cell', atMost: 3, rounds: 3, median: true },
    (defer) => {
      const folder = mkdtempSync(join(tmpdir(), 'resheap-bench-'));
      defer(() => rmSync(folder, { recursive: true }));
      const timer =
        (...flags) =>
        () =>
          1000 / cellsPerSecond(folder, ['--budget', budget, ...flags]);
      return { ours: timer('--debug'), 'without it': timer() };
    },
  );
}
