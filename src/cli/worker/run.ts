// `resheap worker`.
import { startWorker } from 'resheap/cluster';
import { parseLimits } from '../sizes.js';
import { print } from '../terminal.js';

export interface WorkerCommandOptions {
  redis: string;
  budget?: string;
  threads?: string;
  allow?: string[];
  module?: string[];
}

export async function run(options: WorkerCommandOptions): Promise<void> {
  const { redis, allow, module: modules } = options;
  const worker = await startWorker({
    redis,
    allow,
    modules,
    ...parseLimits(options),
    onJob({ folder, round, block, seconds, error }) {
      const job = `${folder}, round ${round}, block ${block}`;
      if (error) console.error(`resheap: ${job}: ${error.message}`);
      else print('Done', `${job}, in ${seconds.toFixed(1)} s`);
    },
  });
  for (const signal of ['SIGINT', 'SIGTERM'])
    process.once(signal, () => void worker.close().then(() => process.exit()));
  print('Ready', 'waiting for jobs');
}
