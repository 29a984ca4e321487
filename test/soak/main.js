// The reliability tests, run long:  npm run soak [-- --scale 10]
// It prints the figures of docs/reliability.md. Any wrong byte, hang or leak ends it with an error.
import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { GiB } from 'resheap';
import { FILE_FAULTS, injectIntoFile, injectIntoUserStore } from '../reliability/faults.js';
import { runModel } from '../reliability/model.js';
import { PLANTED_BUGS } from '../reliability/test-core.js';
import { BASELINE_FLAGS } from '../support/baseline.js';
import { FAULTS } from '../support/stores/faulty.js';
import { overflowAtEveryDepth, stopAtEveryStep } from '../reliability/stops.js';

const scale = Number(parseArgs({ options: { scale: { type: 'string', default: '1' } } }).values.scale);
const RACES = fileURLToPath(new URL('races.js', import.meta.url));
const report = (name, figures) =>
  console.log(
    `${name}: ${Object.entries(figures)
      .map(([key, value]) => `${Math.round(value).toLocaleString('en')} ${key}`)
      .join(', ')}`,
  );

const [seeds, steps] = [Math.ceil(60 * scale), 5000];
let bytesPagedIn = 0;
for (let seed = 100; seed < 100 + seeds; seed++) bytesPagedIn += (await runModel(seed, steps)).bytesPagedIn;
report('model', { seeds, steps: seeds * steps, 'GiB paged in': bytesPagedIn / GiB });

const SCHEDULES = fileURLToPath(new URL('../reliability/schedules.js', import.meta.url));
report(
  'schedules',
  JSON.parse(
    execFileSync(process.execPath, [SCHEDULES, '100', `${Math.ceil(1000 * scale)}`, '200'], {
      timeout: 600_000 * scale,
    }),
  ),
);

for (const dies of [true, false]) {
  const { missed, ...figures } = await stopAtEveryStep({ dies, visits: Math.ceil(20 * scale) });
  report(dies ? 'deaths at every step' : 'exceptions at every entry', figures);
  if (dies) console.log(`functions that no scenario reaches: ${missed.map((name) => name.split('/').pop()).join(' ')}`);
}
report('stack overflows', await overflowAtEveryDepth({ compilesFirst: false }));

const faults = { injected: 0, reported: 0 };
for (const [kinds, inject] of [
  [FAULTS, injectIntoUserStore],
  [FILE_FAULTS, injectIntoFile],
]) {
  for (const kind of Object.keys(kinds))
    for (const [name, count] of Object.entries(await inject(kind))) faults[name] += count;
}
report('store faults', faults);

// A process keeps the core that it first compiled, so each build has one of its own.
const racesWith = (settings) => [...(settings.isBaseline ? BASELINE_FLAGS : []), RACES, JSON.stringify(settings)];
for (const [name, settings] of Object.entries({
  'races, shipped core': { operations: 50_000 },
  'races, test core': { operations: 20_000, yieldSeed: 2 },
  'races, baseline code': { operations: 20_000, isBaseline: true },
  'kills, baseline code': { operations: 1000, kills: 40, isBaseline: true },
  'kills, shipped core': { operations: 1000, kills: 40 },
  'kills, beside one worker': { operations: 1000, kills: 300, workers: 1 },
  'kills, test core': { operations: 1000, kills: 40, yieldSeed: 3 },
})) {
  report(
    name,
    JSON.parse(
      execFileSync(process.execPath, racesWith({ rounds: Math.ceil(12 * scale), ...settings }), {
        stdio: ['ignore', 'pipe', 'inherit'],
      }),
    ),
  );
}

for (const bug of Object.keys(PLANTED_BUGS)) {
  const { stderr } = spawnSync(process.execPath, racesWith({ rounds: 24, operations: 20_000, yieldSeed: 1, bug }), {
    encoding: 'utf8',
  });
  const symptom = /^(?:AssertionError|MemoryError).*?: (.*)/m.exec(stderr)?.[1];
  if (!symptom || /no longer has/.test(symptom)) throw new Error(`The races missed a planted bug: ${bug}.\n${stderr}`);
  console.log(`planted bug, ${bug}: caught (${symptom})`);
}
