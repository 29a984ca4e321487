// What each rule of the replacement policy earns: the policy is compiled without each in turn, and run on the same
// workloads.
import { readFileSync } from 'node:fs';
import { compileWasm } from '../../scripts/compile-wasm.js';
import { compile, load } from '../../test/base/driver.js';
import { readTraces } from '../../test/base/traces.js';
import * as make from '../../test/base/workloads.js';
import { hasSharedData } from '../../test/support/shared-data.js';
import { row } from '../support/index.js';

const SWITCHES = readFileSync('assembly/base/policy/rules.ts', 'utf8').match(/WITHOUT_\w+/g);

/** Budgets are shares of the footprint. */
const generated = (accesses, shares) => {
  const count = new Set(accesses).size;
  return { accesses, sizeOf: () => 65536, budgets: shares.map((share) => Math.round(count * share) * 65536) };
};
const published = (folder) =>
  readTraces(folder)
    .filter(({ name }) => name !== 'lirs-loop.txt')
    .map((trace) => ({ ...trace, budgets: [0.1, 0.5, 0.8].map((share) => Math.floor(trace.footprint * share)) }));
const OVERSIZE = [1 / 1.1, 1 / 1.25, 1 / 2];

const WORKLOADS = {
  sweeps: () => [22, 110, 1100].map((count) => generated(make.sweep(count, 50), OVERSIZE)),
  'stencils and tiles': () =>
    [make.pingPong(250, 30), make.threads(4, 125, 30, make.stencil), make.tiles(22, 30)].map((accesses) =>
      generated(accesses, OVERSIZE),
    ),
  'random phases': () =>
    make
      .range(200, 1000)
      .map((seed) => ({ accesses: make.randomPhases(200, seed), sizeOf: () => 65536, budgets: [200 * 65536] })),
  ...(hasSharedData && {
    'published traces': () => published('paging'),
    'published traces that favour LRU': () => published('hard-traces'),
  }),
};
const SUMMARIES = {
  'geometric mean': (shares) => Math.exp(shares.reduce((total, share) => total + Math.log(share), 0) / shares.length),
  'worst case': (shares) => Math.max(...shares),
};

async function compileVariants() {
  const variants = [['ours', undefined]];
  for (const name of SWITCHES) {
    await compileWasm(`replay-${name}`, 'assembly/modules/replay.ts', ['--use', `${name}=1`]);
    const { default: base64 } = await import(`../../build/wasm/replay-${name}.js`);
    variants.push([name.toLowerCase().replaceAll('_', ' '), compile(base64)]);
  }
  return variants;
}

const sharesOfLru = (traces, module) =>
  traces.flatMap(({ accesses, sizeOf, budgets }) => {
    const core = load(accesses, sizeOf, module);
    return budgets.map((budget) => core.pagedIn(budget, false) / core.pagedIn(budget, true));
  });

let variants;
for (const [workload, traces] of Object.entries(WORKLOADS)) {
  let results;
  for (const [summary, summarize] of Object.entries(SUMMARIES)) {
    await row(`bytes paged in over LRU's, ${workload}, ${summary}`, { unit: 'x', rounds: 1 }, async () => {
      variants ??= await compileVariants();
      results ??= variants.map(([name, module]) => [name, sharesOfLru(traces(), module)]);
      return Object.fromEntries(results.map(([name, shares]) => [name, summarize(shares)]));
    });
  }
}
