// All that one thread has of one device. Every `Device` and object for it on that thread shares this.
import { platform, startService } from '#platform';
import { Counter, INDEX_BITS, Mode, Removal, type ThreadRole, Word } from '../../assembly/base/abi.js';
import type { MemoryError } from '../base/memory-error.js';
import { Driver } from './driver.js';
import type { Liveness, PageStore } from './platform/platform.js';
import type { Supervisor } from './service/supervisor.js';
import type { WatcherMessage } from './service/watcher.js';
import { openLocalLocator } from './stores/locator.js';
import { Waiter } from './waiting.js';
import { weighLater } from './ballast.js';
import { Binding, type Core } from './binding.js';
import { Holdings } from './holdings.js';
import type { Observer } from './observer.js';
import type { Settings, SharedDevice } from './shared-device.js';

/** The `memory` of every closed device. */
let noMemory: WebAssembly.Memory | undefined;

export class Connection extends Binding {
  settings: Settings;
  holdings: Holdings;
  driver: Driver;
  readonly waiter = new Waiter(this, () => this.supervise());
  /** Only the thread that created the device has one. */
  supervisor?: Supervisor;
  /** The mode of a call that is not async. */
  readonly mode = this.canBlock ? Mode.Blocking : Mode.Hurried;
  /** Whether this thread has called `share`. Until the owner has, no other thread can join. */
  isShared = false;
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
  /**
   * The wrappers that an object keeps of its parts. They hold views, so they are kept here, where closing can drop
   * them.
   */
  parts = new WeakMap<object, unknown>();
  /** The index of each record whose handle was asked for, so that a handle stays the same after closing. */
  private readonly indexes = new Map<number, number>();

  constructor(
    public shared: SharedDevice,
    liveness: Liveness,
    /** Words what a queue did to remove the device. The layer that has queues supplies it. */
    readonly explainFault: (connection: Connection) => MemoryError,
    isOwner: boolean,
    store?: PageStore,
  ) {
    super(shared.memory);
    this.settings = shared.settings;
    this.holdings = new Holdings(shared, liveness, isOwner, store);
    this.driver = this.holdings.driver;
    this.supervisor = this.holdings.supervisor;
  }

  async enter(role: ThreadRole, prepare?: (core: Core) => void): Promise<void> {
    const { binding, liveness } = this.holdings;
    await binding.join(this.shared.module, this.shared.memory, role, liveness, prepare);
    this.follow(binding);
  }

  override handleOf(record: number, generation: number): number {
    let index = this.indexes.get(record);
    if (index === undefined) this.indexes.set(record, (index = super.handleOf(record, 0)));
    return generation * 2 ** INDEX_BITS + index;
  }

  get removal(): Removal {
    return this.isOpen ? this.load(Word.Removal) : Removal.Closed;
  }

  /** Call when there is work for the service thread. Elsewhere than on the owner's, `share()` has started it. */
  needService(): void {
    void this.supervisor?.ensure();
  }

  /**
   * Starts a watcher thread, where the platform needs one. If none may start, deaths are noticed between tasks alone.
   */
  async needWatcher(): Promise<void> {
    if (!platform.dependsOnEventLoop) return;
    await (this.holdings.watcher ??= startService({ watched: this.shared } satisfies WatcherMessage)).started.catch(
      () => {},
    );
  }

  /** Notes the last figures, and swaps the core for one that calls `refuse`. The owner can still read the figures. */
  dropCore(refuse: () => never): void {
    this.core.describeDevice();
    this.dropViews();
    const figures = this.results.slice();
    const nothing = (): 0 => 0;
    this.core = {
      ...(Object.fromEntries(Object.keys(this.core).map((name) => [name, refuse])) as unknown as Core),
      describeDevice: this.supervisor ? () => this.results.set(figures) : refuse,
      abandon: nothing,
      interrupt: nothing,
      indexOfRecord: nothing,
      isAlive: nothing,
      lastThreadId: nothing,
    };
  }

  /** The last step of leaving a device, after `dropCore`. A closed device and its objects keep none of its memory. */
  async release(): Promise<void> {
    const {
      results,
      shared: { id, module, memory, settings },
    } = this;
    const stored = settings.store.type === 'memory' ? results[Counter.BytesPagedOut] : 0;
    const touched = results[Counter.PeakFramedBytes] + stored;
    await this.holdings.release();
    this.settings = { ...settings, store: { type: 'memory', buffers: [] } };
    this.shared = {
      id,
      module,
      memory: (noMemory ??= new WebAssembly.Memory({ initial: 0, maximum: 0 })),
      settings: this.settings,
    };
    this.parts = new WeakMap();
    this.driver = new Driver(this, openLocalLocator, this.settings.store);
    this.holdings = this.supervisor = undefined!;
    weighLater(memory, touched);
  }

  /** Keeps all of memory out of the JSON and the printed form of a device or a lease. */
  toJSON(): string {
    return this.isOpen ? 'open' : 'closed';
  }

  private supervise(): void {
    this.checkSomeThreads();
    this.core.catchUp();
    this.needService();
    this.supervisor?.help();
    this.driver.sources?.tend(true);
  }
}
