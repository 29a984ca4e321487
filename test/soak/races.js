// Runs rounds of races with the settings in its one argument, and prints their totals as JSON. Progress goes to the
// standard error.
import { GiB, createDevice } from 'resheap';
import { race } from '../reliability/race.js';
import { buildTestCore, useCore } from '../reliability/test-core.js';
import { steeredStore } from '../support/stores/steered.js';
import { watch } from './watchdog.js';

const { rounds, operations, kills, workers, yieldSeed, bug } = JSON.parse(process.argv[2]);
if (yieldSeed) await useCore(await buildTestCore(yieldSeed, bug), createDevice);

const show = watch(['round', 'kills', 'operations']);
const totals = { operations: 0, 'GiB paged in': 0, ...(kills && { kills: 0 }) };
for (let seed = 0; seed < rounds; seed++) {
  const figures = await race({
    seed,
    workers: workers ?? (seed % 2 ? 8 : 4),
    operations,
    kills,
    onProgress: (progress) => show({ round: seed + 1, ...progress }),
    store: seed % 4 === 2 ? steeredStore().store : undefined,
  });
  totals.operations += figures.operations;
  totals['GiB paged in'] += figures.bytesPagedIn / GiB;
  if (kills) totals.kills += figures.kills;
}
console.log(JSON.stringify(totals));
