// `resheap stencil --redis`: has a cluster's workers run the formula.
import { createDevice } from 'resheap';
import { type ClusterProgress, runOnCluster } from 'resheap/cluster';
import { shown } from '../files.js';
import { exitOnSignals, print, withProgress } from '../terminal.js';
import { counted } from '../words.js';
import { type Inputs, closeAll, openInputs, precisionOf } from './inputs.js';
import type { Settings } from './settings.js';
import { printRun } from './summary.js';

const LOCAL_ONLY = {
  budget: '--budget',
  threads: '--threads',
  checkpoint: '--checkpoint',
  image: '--image',
  raw: '--type',
} as const;

function describe(workers: ClusterProgress['workers']): string {
  if (workers === undefined) return 'the server cannot be reached; trying again';
  return workers ? counted(workers, 'worker') : 'no workers yet. Start some with: resheap worker --redis URL';
}

/** Returns the inputs closed, for their shape and types. */
async function inspect(settings: Settings): Promise<Inputs> {
  await using device = await createDevice();
  const inputs = await openInputs(device, settings);
  await closeAll(inputs.fields, inputs.constants);
  return inputs;
}

export async function submit(settings: Settings, redis: string): Promise<void> {
  const { fields, constants, outputs, kernel, params, boundary, steps } = settings;
  const [, stray] = Object.entries(LOCAL_ONLY).find(([key]) => settings[key as keyof Settings] !== undefined) ?? [];
  if (stray) throw new Error(`${stray} is for a run on this machine, and does not go with --redis.`);
  exitOnSignals(' The same command resumes the run.');
  const inputs = await inspect(settings);
  const precision = Object.fromEntries(
    Object.entries(inputs.fields).map(([name, grid]) => [name, precisionOf(grid, settings)]),
  );

  let said: string | undefined;
  const result = await withProgress('Running', (show) =>
    runOnCluster({
      ...{ redis, fields, constants, outputs, precision, kernel, params, boundary, steps },
      onProgress(progress) {
        if (said !== (said = describe(progress.workers))) {
          if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
          print('Cluster', said);
        }
        show(progress);
      },
    }),
  );
  printRun({ ...result, step: steps }, inputs.fields.u.shape, `${counted(result.stepsPerRound, 'step')} a round`);
  print('Wrote', Object.values(outputs).map(shown).join(', '));
}
