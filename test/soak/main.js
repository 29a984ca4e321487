// The reliability tests, run long:  npm run soak [-- --scale 10] [PART...]     the parts whose names start so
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

const { values, positionals: wanted } = parseArgs({
  options: { scale: { type: 'string', default: '1' } },
  allowPositionals: true,
});
const scale = Number(values.scale);
const scaled = (count) => Math.ceil(count * scale);
const RACES = fileURLToPath(new URL('races.js', import.meta.url));
const SCHEDULES = fileURLToPath(new URL('../reliability/schedules.js', import.meta.url));

const figuresOf = (args, timeout) =>
  JSON.parse(execFileSync(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'], timeout }));

// A process keeps the core that it first compiled, so each build has one of its own.
const racesWith = (settings) => [...(settings.isBaseline ? BASELINE_FLAGS : []), RACES, JSON.stringify(settings)];
const races = (settings) => () => figuresOf(racesWith({ rounds: scaled(12), ...settings }));

const stops = (dies, module) => async () => {
  const { missed, ...figures } = await stopAtEveryStep({ dies, module, visits: scaled(6) });
  const names = missed.map((name) => name.split('/').pop());
  if (dies && module === 'core') console.log(`functions that no scenario reaches: ${names.join(' ')}`);
  return figures;
};

/** Each returns its figures. */
const PARTS = {
  async model() {
    const [seeds, steps] = [scaled(60), 5000];
    let bytesPagedIn = 0;
    for (let seed = 100; seed < 100 + seeds; seed++) bytesPagedIn += (await runModel(seed, steps)).bytesPagedIn;
    return { seeds, steps: seeds * steps, 'GiB paged in': bytesPagedIn / GiB };
  },
  schedules: () => figuresOf([SCHEDULES, '100', `${scaled(1000)}`, '200'], 60_000 + scaled(600_000)),
  'stops, deaths': stops(true, 'core'),
  'stops, exceptions': stops(false, 'core'),
  'stops, deaths in the debug layer': stops(true, 'debug'),
  'stops, exceptions in the debug layer': stops(false, 'debug'),
  'stack overflows': () => overflowAtEveryDepth({ compilesFirst: false, everyFrameUpTo: scaled(2000) }),
  async 'store faults'() {
    const faults = { injected: 0, reported: 0 };
    const kinds = [
      ...Object.keys(FAULTS).map((kind) => () => injectIntoUserStore(kind)),
      ...Object.keys(FILE_FAULTS).map((kind) => () => injectIntoFile(kind)),
    ];
    // A kind is worth repeating, since the background's I/O falls differently each time.
    for (let turn = 0; turn < scaled(kinds.length); turn++)
      for (const [name, count] of Object.entries(await kinds[turn % kinds.length]())) faults[name] += count;
    return faults;
  },
  'races, shipped core': races({ operations: 50_000 }),
  'races, test core': races({ operations: 20_000, yieldSeed: 2 }),
  'races, baseline code': races({ operations: 20_000, isBaseline: true }),
  'kills, baseline code': races({ operations: 1000, kills: 40, isBaseline: true }),
  'kills, shipped core': races({ operations: 1000, kills: 40 }),
  'kills, beside one worker': races({ operations: 1000, kills: 300, workers: 1 }),
  'kills, test core': races({ operations: 1000, kills: 40, yieldSeed: 3 }),
  'planted bugs'() {
    const bugs = Object.keys(PLANTED_BUGS).slice(0, scaled(Object.keys(PLANTED_BUGS).length));
    for (const bug of bugs) {
      const args = racesWith({ rounds: 24, operations: 20_000, yieldSeed: 1, bug });
      const { stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
      const symptom = /^(?:AssertionError|MemoryError).*?: (.*)/m.exec(stderr)?.[1];
      if (!symptom || /no longer has/.test(symptom))
        throw new Error(`The races missed a planted bug: ${bug}.\n${stderr}`);
      console.log(`  ${bug}: ${symptom}`);
    }
    return { caught: bugs.length };
  },
};

const names = Object.keys(PARTS).filter((name) => !wanted.length || wanted.some((start) => name.startsWith(start)));
if (!names.length) throw new Error(`No part has such a name. They are: ${Object.keys(PARTS).join('; ')}.`);
for (const name of names) {
  const start = performance.now();
  const figures = { ...(await PARTS[name]()), s: (performance.now() - start) / 1000 };
  const texts = Object.entries(figures).map(([unit, value]) => `${Math.round(value).toLocaleString('en')} ${unit}`);
  console.log(`${name}: ${texts.join(', ')}`);
}
