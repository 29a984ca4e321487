// The service thread's program.
import { platform, runService } from '#platform';
import { ThreadRole } from '../../../assembly/base/abi.js';
import { Binding } from '../binding.js';
import type { SharedDevice } from '../shared-device.js';
import { Driver } from '../driver.js';
import { openAnyLocator, serve } from './serve.js';
import { type WatcherMessage, prepareWatcher } from './watcher.js';

runService(async (message) => {
  const { watched } = message as Partial<WatcherMessage>;
  if (watched) return prepareWatcher(watched);
  const { memory, module, settings } = message as SharedDevice;
  const binding = new Binding(memory);
  const liveness = await platform.openLiveness();
  await binding.join(module, memory, ThreadRole.Service, liveness);
  const driver = new Driver(binding, openAnyLocator(settings), settings.store);
  await driver.openStore();
  return async () => {
    await serve(binding, driver, true);
    await driver.close();
    await liveness.release();
  };
});
