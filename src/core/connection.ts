// All that one thread has of one device. Every `Device` and object for it on that thread shares this.
import { platform, startService } from '#platform';
import { Mode, Removal, Word } from '../../assembly/abi.js';
import { Driver } from '../paging/driver.js';
import type { Badge, PageStore, ServiceThread } from '../platform/platform.js';
import { Supervisor } from '../service/supervisor.js';
import type { WatcherMessage } from '../service/watcher.js';
import { openLocalTicket } from '../stores/ticket.js';
import { Waiter } from '../threads/waiting.js';
import { Binding } from './binding.js';
import type { Observer } from './observer.js';
import type { Settings, SharedDevice } from './shared-device.js';

export class Connection extends Binding {
  readonly settings: Settings;
  readonly driver: Driver;
  readonly waiter = new Waiter(this, () => this.supervise());
  /** Only the thread that created the device has one. */
  readonly supervisor?: Supervisor;
  /** The mode of a call that is not async. */
  readonly mode = this.canBlock ? Mode.Blocking : Mode.Hurried;
  /** How many of `attachDevice`'s results are open. */
  users = 0;
  /** How often this thread has drawn lots for `residencyFailures`. */
  residencyDraws = 0;
  /** False once this thread has left the device, or closed it. */
  isOpen = true;
  /** Set while this thread must flush file-backed arrays when it ends. */
  cancelExitFlush?: () => void;
  /** The debug layer, if it is on. The field is there either way, so that all connections have one shape. */
  observer: Observer | undefined = undefined;
  private watcher?: ServiceThread;

  constructor(
    readonly shared: SharedDevice,
    readonly badge: Badge,
    isOwner: boolean,
    store?: PageStore,
  ) {
    super(shared.memory);
    this.settings = shared.settings;
    this.driver = new Driver(this, openLocalTicket, shared.settings.store, store);
    if (isOwner) this.supervisor = new Supervisor(this, shared, store);
  }

  get removal(): Removal {
    return this.isOpen ? this.load(Word.Removal) : Removal.Closed;
  }

  /** Call when there is work for the service thread. Elsewhere than on the owner's, `share()` has started it. */
  needService(): void {
    void this.supervisor?.ensure();
  }

  /** Starts a watcher thread, where the platform needs one. If none may start, deaths are noticed between tasks alone. */
  async needWatcher(): Promise<void> {
    if (!platform.dependsOnEventLoop) return;
    await (this.watcher ??= startService({ watched: this.shared } satisfies WatcherMessage)).started.catch(() => {});
  }

  /** The last step of leaving a device. */
  async release(): Promise<void> {
    await this.driver.close();
    await this.watcher?.stop(0);
    await this.badge.release();
  }

  /** Keeps all of memory out of the JSON and the printed form of a device or a lease. */
  toJSON(): string {
    return this.isOpen ? 'open' : 'closed';
  }

  private supervise(): void {
    this.checkSomeThreads();
    this.core.catchUp();
    this.needService();
  }
}
