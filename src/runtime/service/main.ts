// The service thread's program.
import { platform, runService } from '#platform';
import { Result, Service, ThreadRole, Word } from '../../../assembly/base/abi.js';
import { Binding } from '../binding.js';
import type { FileLocator } from '../platform/platform.js';
import { Driver, detailOfArray } from '../driver.js';
import { openAnyLocator, serve } from './serve.js';
import type { ServiceMessage } from './supervisor.js';
import { type WatcherMessage, prepareWatcher } from './watcher.js';

/** A store may be out of every other thread's reach, so the thread outlives this many exceptions in its loop. */
const MAX_EXCEPTIONS = 20;

function* writableFiles(binding: Binding): Generator<FileLocator> {
  for (let record = 0; (record = binding.core.nextWritableArray(record));) {
    const backing = detailOfArray(binding, record, binding.results[Result.Generation])?.backing;
    if (backing?.type === 'file') yield backing;
  }
}

runService(async (message) => {
  const { watched } = message as Partial<WatcherMessage>;
  if (watched) return prepareWatcher(watched);
  const { memory, module, settings, token } = message as ServiceMessage;
  const binding = new Binding(memory);
  const liveness = await platform.openLiveness(settings.directory);
  await binding.join(module, memory, ThreadRole.Service, liveness.obstacle ? { ...liveness, token } : liveness);
  const driver = new Driver(binding, openAnyLocator(settings), settings.store);
  await driver.openStore();
  Atomics.compareExchange(binding.words, Word.Service >> 2, Service.Started, Service.Running);
  platform.keepUserFiles?.(() => writableFiles(binding));
  const keepServing = (exceptions: number): Promise<void> =>
    serve(binding, driver, true).catch((error: unknown) => {
      if (exceptions === MAX_EXCEPTIONS) throw error;
      return keepServing(exceptions + 1);
    });
  return async () => {
    await keepServing(0);
    await driver.close();
    await liveness.release();
  };
});
