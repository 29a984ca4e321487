// The threads and files that one thread holds for a device. Nothing here leads back to the `Connection`, which is all
// that the program's objects hold: so a running service thread does not keep a dropped device from being collected.
import { platform } from '#platform';
import { Removal } from '../../assembly/base/abi.js';
import { delay } from '../base/event-loop.js';
import { Driver } from './driver.js';
import type { Liveness, PageStore, ServiceThread } from './platform/platform.js';
import { Supervisor } from './service/supervisor.js';
import { SourceClient } from './sources/client.js';
import { openLocalLocator } from './stores/locator.js';
import { Binding } from './binding.js';
import type { SharedDevice } from './shared-device.js';

const STRANDED_MS = 250;

export class Holdings {
  readonly binding: Binding;
  readonly driver: Driver;
  readonly supervisor?: Supervisor;
  watcher?: ServiceThread;
  private readonly id: string;
  private readonly timer = setInterval(() => this.binding.core?.recoverIfStranded(), STRANDED_MS);

  constructor(
    shared: SharedDevice,
    readonly liveness: Liveness,
    isOwner: boolean,
    store?: PageStore,
  ) {
    this.id = shared.id;
    this.timer.unref?.();
    this.binding = new Binding(shared.memory);
    this.driver = new Driver(this.binding, openLocalLocator, shared.settings.store, store);
    this.driver.sources = new SourceClient(this.binding, this.driver);
    if (isOwner) this.supervisor = new Supervisor(this.binding, shared, store);
  }

  /** For the owner: ends the device for every thread at once, and resolves when none uses the store. */
  async end(): Promise<void> {
    const { binding } = this;
    binding.core.remove(Removal.Closed);
    await this.supervisor!.stop();
    // A descriptor closed under another thread's write could be some other file's by the time that the write is made.
    for (; binding.core.isStoreInUse(); binding.checkThreads()) await delay(1);
    platform.releaseUserFilesOf?.(this.id);
  }

  async release(): Promise<void> {
    clearInterval(this.timer);
    await this.driver.close();
    await this.watcher?.stop(0);
    await this.liveness.release();
  }
}
