// What the debug layer costs when it is on. The suite `device` measures the same calls with it off.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { row } from '../support/index.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** The demo's own figure, which leaves out making the terrain and drawing it. */
function cellsPerSecond(folder, options) {
  const output = execFileSync(process.execPath, [CLI, 'demo', '--size', '2048', '--steps', '60', '--image', join(folder, 'terrain.png'), ...options]);
  return Number(/(\d+) million cells/.exec(output)[1]);
}

for (const [where, budget] of [['at 4x the budget', '4MiB'], ['in memory', '64MiB']]) {
  await row(`demo under the debug layer, ${where}`, { unit: 'ns a cell', atMost: 3, rounds: 3, median: true }, (defer) => {
    const folder = mkdtempSync(join(tmpdir(), 'resheap-bench-'));
    defer(() => rmSync(folder, { recursive: true }));
    const timer = (...flags) => () => 1000 / cellsPerSecond(folder, ['--budget', budget, ...flags]);
    return { ours: timer('--debug'), 'without it': timer() };
  });
}
