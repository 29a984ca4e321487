// Starts the service thread when it is first needed, and again if it dies. It is always a child of the thread that
// created the device: a worker's child would be killed, in the middle of anything, when that worker ended.
import { platform, startService } from '#platform';
import { Removal, Service, Word, endsTables } from '../../../assembly/base/abi.js';
import type { Binding } from '../binding.js';
import type { SharedDevice } from '../shared-device.js';
import { Driver } from '../driver.js';
import { type PageStore, type ServiceThread, WorkerRefused } from '../platform/platform.js';
import { isRemote } from '../stores/locator.js';
import { openAnyLocator, serve } from './serve.js';

/** After this many starts, threads do without it what they can. */
const MAX_STARTS = 20;

export class Supervisor {
  /** What the last service thread died of. */
  failure: unknown;
  /** Whether the service loop runs on no other thread, or not yet: a browser starts one only while this one is idle. */
  isAlone = true;
  private thread?: ServiceThread;
  private starts = 0;

  constructor(
    private readonly binding: Binding,
    private readonly shared: SharedDevice,
    /** The device's store, if this thread has opened it. */
    private readonly store?: PageStore,
  ) {}

  /** Returns a promise of its start. */
  ensure(): Promise<void> | undefined {
    const { binding } = this;
    if (binding.load(Word.Service) === Service.Started || binding.load(Word.Removal) || this.starts === MAX_STARTS) {
      return this.thread?.started;
    }
    this.starts++;
    this.setState(Service.Started);
    const thread = (this.thread = platform.sharingObstacle() ? this.serveHere() : this.serveElsewhere());
    thread.started.catch(() => {});
    void thread.ended.then((failure) => this.onEnd(thread, failure));
    return thread.started;
  }

  /** Call once the device is closed. */
  async stop(): Promise<void> {
    await this.thread?.stop(Math.min(this.shared.settings.storeTimeout, 30_000));
  }

  private setState(state: Service): void {
    Atomics.store(this.binding.words, Word.Service >> 2, state);
  }

  private onEnd(thread: ServiceThread, failure: unknown): void {
    const { binding } = this;
    this.failure = failure ?? this.failure;
    if (thread !== this.thread || endsTables(binding.load(Word.Removal))) return;
    binding.checkThreads();
    binding.core.catchUp();
    // It may have died before it joined, which the core cannot see.
    this.setState(Service.Dead);
    if (isRemote(this.shared.settings.store)) binding.core.remove(Removal.StoreLost);
    binding.core.signal(Word.Changes);
    void this.ensure();
  }

  /** A page may forbid workers. A thread that never blocks can then stand in for one. */
  private serveElsewhere(): ServiceThread {
    let thread = startService(this.shared);
    const started = thread.started.then(
      () => void (this.isAlone = false),
      (failure: unknown) => {
        if (!(failure instanceof WorkerRefused)) throw failure;
        this.starts = MAX_STARTS;
        if (this.binding.canBlock || this.binding.load(Word.Removal)) throw failure;
        return (thread = this.serveHere()).started;
      },
    );
    const ended = started.catch(() => {}).then(() => thread.ended);
    return { started, ended, stop: (graceMs) => thread.stop(graceMs) };
  }

  /** Where memory cannot be shared, the same loop runs between this thread's other tasks. */
  private serveHere(): ServiceThread {
    const { settings } = this.shared;
    const driver = new Driver(this.binding, openAnyLocator(settings), settings.store, this.store);
    const started = isRemote(settings.store) ? driver.openStore() : Promise.resolve();
    const ended = started
      .then(() => serve(this.binding, driver, false))
      .then(() => driver.close())
      .catch((failure: unknown) => failure);
    return { started, ended, stop: async () => void (await ended) };
  }
}
