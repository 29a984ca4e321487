// Runs the suites in bench/suites/, each in a process of its own (with `gc()` exposed), and prints every row.
//
//   node bench/main.js [--json] [SUITE...] [--only TEXT]     suites whose names start so; rows whose names hold TEXT
//
// The disk suites take minutes and most of the machine's memory, so they run only when named. They take sizes in MiB:
//
//   node bench/main.js disk [--data 8192] [--budget 1024] [--left 3072] [--threads 2] [--directory PATH]
//
// A suite is a module that awaits `row(name, options, setUp)` for each row:
//
//   import { native, row, throughput, timed } from '../support/index.js';
//
//   await row('copy 64 KiB', { unit: 'GB/s', atLeast: { 'TypedArray.set': 3, memcpy: 0.85 } }, async (defer) => {
//     const device = await createDevice();            // set-up runs only if the row is wanted
//     defer(() => device.close());
//     const check = () => assert.deepEqual(target, source);
//     return {
//       ours: throughput(size, timed((count) => { for (let i = 0; i < count; i++) device.copy(target, source); }, check)),
//       'TypedArray.set': throughput(size, timed((count) => { for (let i = 0; i < count; i++) target.set(source); }, check)),
//       memcpy: throughput(size, native('memcpy', 'plain', size)),
//     };
//   });
//
// `ours` and each peer is a plain figure, or a function (it may be async) that measures one. The functions take turns
// for `rounds` rounds (5), and the best figure of each counts, or the median with `median: true`.
// `timed` (with Benchmark.js) and `native` measure ns; `throughput` turns that into GB/s.
// Lower is better, unless the unit ends in '/s' or `higherIsBetter` is set. A target is one number, or one for each
// peer:
//
//   atLeast: 2      ours is at least 2 times better than the peer
//   atMost: 1.15    ours divided by the peer's is at most 1.15
//   within: 1       ours is at most 1 unit worse than the peer's
//
// In a row with no peer, `atLeast` and `atMost` bound the figure itself. A miss is reported; only a failure sets the
// exit code.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { formatRow } from './support/format.js';

const SUITES = new URL('suites/', import.meta.url);

const {
  values: { json, only, ...disk },
  positionals: wanted,
} = parseArgs({
  options: {
    json: { type: 'boolean' },
    only: { type: 'string', default: '' },
    ...Object.fromEntries(['data', 'budget', 'left', 'threads', 'directory'].map((name) => [name, { type: 'string' }])),
  },
  allowPositionals: true,
});
const names = readdirSync(SUITES)
  .filter((file) => file.endsWith('.js'))
  .map((file) => file.slice(0, -3))
  .sort();
const rows = [];

function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

async function runSuite(suite) {
  const child = fork(new URL(`${suite}.js`, SUITES), {
    execArgv: ['--expose-gc'],
    env: { ...process.env, RESHEAP_BENCH_ONLY: only, RESHEAP_BENCH_DISK: JSON.stringify(disk) },
    // Whatever a suite prints goes to stderr, so that stdout stays valid JSON.
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  child.on('message', (row) => {
    if (!json) console.log(`${rows.at(-1)?.suite === suite ? '' : `\n# ${suite}\n`}${formatRow(row)}`);
    rows.push({ suite, ...row });
  });
  const [code, signal] = await once(child, 'close');
  if (code !== 0) fail(`The ${suite} suite failed (${signal ?? `exit code ${code}`}).`);
}

for (const name of names)
  if (wanted.length ? wanted.some((prefix) => name.startsWith(prefix)) : !name.startsWith('disk')) await runSuite(name);

const judged = rows.flatMap((row) => [row, ...row.peers]).filter(({ met }) => met !== undefined);
if (rows.length === 0) fail(`No row ran. The suites are: ${names.join(', ')}.`);
else if (json) console.log(JSON.stringify(rows, null, 2));
else console.log(`\n${judged.filter(({ met }) => met).length} of ${judged.length} targets met.`);
