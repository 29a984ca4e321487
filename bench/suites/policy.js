// What the replacement policy pages in, as a share of what LRU does, measured through `resheap replay`.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { instantiate } from '../../test/base/driver.js';
import * as make from '../../test/base/workloads.js';
import { hasSharedData, sharedDataPath } from '../../test/support/shared-data.js';
import { row, timed } from '../support/index.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const SHARE = { unit: 'x', rounds: 1 };

const replay = (path, budgets) =>
  JSON.parse(execFileSync(process.execPath, [CLI, 'replay', path, '--budget', budgets, '--json'])).budgets;

function replayRow(name, options, accesses, budget) {
  return row(`bytes paged in, ${name}`, { ...SHARE, ...options }, (defer) => {
    const folder = mkdtempSync(join(tmpdir(), 'resheap-bench-'));
    defer(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 'trace.txt'), accesses().join('\n'));
    const [{ pagedIn, lru, optimum }] = replay(join(folder, 'trace.txt'), String(budget));
    return { ours: pagedIn / lru, LRU: 1, optimum: optimum / lru };
  });
}

for (const count of [1100, 11000]) {
  for (const [ratio, LRU] of [
    [1.1, 0.13],
    [1.25, 0.25],
    [2, 0.55],
  ]) {
    const name = `50 sweeps of ${count} objects, ${ratio}x the budget`;
    await replayRow(name, { atMost: { LRU } }, () => make.sweep(count, 50), Math.round(count / ratio));
  }
}

const PATTERNS = {
  'a stencil between two arrays': () => make.pingPong(250, 30),
  'four threads with a stencil': () => make.threads(4, 125, 30, make.stencil),
  'two threads that run unevenly': () => make.unevenThreads(2, 400, 30, 300),
  'phases that fit, between sweeps that do not': () =>
    make.phases(...make.range(8).map((phase) => make.sweep(phase % 2 ? 300 : 600, 4))),
  'tiles with their neighbours': () => make.tiles(22, 30),
  'sweeps back and forth': () => make.backAndForth(500, 30),
  'a drifting set': () => make.drift(380, 100_000, 20),
  Zipf: () => make.zipf(5000, 100_000, 0.9),
};
for (const [name, accesses] of Object.entries(PATTERNS))
  await replayRow(`${name}, room for 400`, { atMost: { LRU: 1.1 } }, accesses, 400);

if (hasSharedData) {
  let cells;
  const sharesOf = (key) => {
    cells ??= readdirSync(sharedDataPath('paging'))
      .filter((file) => file !== 'lirs-loop.txt')
      .flatMap((file) => replay(sharedDataPath(`paging/${file}`), '10%,50%,80%'));
    return cells.map((cell) => cell[key] / cell.lru);
  };
  const mean = (shares) => shares.reduce((product, share) => product * share) ** (1 / shares.length);
  await row('bytes paged in, published traces, geometric mean', { ...SHARE, atMost: { LRU: 0.85 } }, () => ({
    ours: mean(sharesOf('pagedIn')),
    LRU: 1,
    optimum: mean(sharesOf('optimum')),
  }));
  await row('bytes paged in, published traces, worst case', { ...SHARE, atMost: { LRU: 1.1 } }, () => ({
    ours: Math.max(...sharesOf('pagedIn')),
    LRU: 1,
  }));
}

// A device calls the policy from Wasm, so it is timed there: each access with the eviction that it causes.
for (const count of [1000, 1_000_000]) {
  await row(`policy time for each access, sweeps of ${count} objects, 2x the budget`, { unit: 'ns', rounds: 3 }, () => {
    const length = 4_000_000;
    const { core, memory } = instantiate(length, count);
    new Uint32Array(memory.buffer, core.idsPointer(), length).forEach(
      (_, index, ids) => (ids[index] = 1 + (index % count)),
    );
    new Float64Array(memory.buffer, core.sizesPointer(), count + 1).fill(65536);
    const perAccess = (lru) => {
      const measure = timed(
        (runs) => make.range(runs).map(() => core.pagedIn(count * 32768, lru))[0],
        (pagedIn) => (pagedIn === length * 65536) === lru,
      );
      return async () => (await measure()) / length;
    };
    return { ours: perAccess(false), LRU: perAccess(true) };
  });
}
