// Starts the service thread when it is first needed, and again if it dies. It is always a child of the thread that
// created the device: a worker's child would be killed, in the middle of anything, when that worker ended.
import { platform, startService } from '#platform';
import { Removal, Service, Status, Word, endsTables } from '../../../assembly/base/abi.js';
import { Room } from '../../../assembly/pager/abi.js';
import type { Binding } from '../binding.js';
import type { SharedDevice } from '../shared-device.js';
import { Driver } from '../driver.js';
import { type FileLocator, type PageStore, Place, type ServiceThread, WorkerRefused } from '../platform/platform.js';
import { type OpenLocator, isRemote, openLocalLocator } from '../stores/locator.js';
import { openAnyLocator, serve } from './serve.js';

/** After this many starts, this thread stands in for it. */
const MAX_STARTS = 20;
/** A blocked thread cannot hear that a start has failed, so it waits only this long for one. */
const START_MS = 10_000;
const RECHECK_MS = 5;

export interface ServiceMessage extends SharedDevice {
  /** The thread's token if it has no proof of life. Its parent then reports its end. */
  readonly token: number;
}

export class Supervisor {
  /** What the last service thread died of. */
  failure: unknown;
  /** Whether the service loop runs on no other thread, or not yet: a browser starts one only while this one is idle. */
  isAlone = true;
  private thread?: ServiceThread;
  private starts = 0;
  private startedAt = 0;
  /** Does the service thread's jobs on a thread that may block. */
  private standIn?: Driver;
  private removeStoreFile?: () => Promise<void>;

  constructor(
    private readonly binding: Binding,
    private readonly shared: SharedDevice,
    /** The device's store, if this thread has opened it. */
    private readonly store?: PageStore,
  ) {}

  /** Returns a promise of its start. */
  ensure(): Promise<void> | undefined {
    const { binding } = this;
    const state: Service = binding.load(Word.Service);
    if (
      (state === Service.Absent || state === Service.Dead) &&
      !binding.load(Word.Removal) &&
      this.starts <= MAX_STARTS
    ) {
      const { kept } = this.shared.settings.store as FileLocator;
      if (kept) this.removeStoreFile ??= platform.keepStoreFile!(kept.name);
      this.setState(Service.Started);
      this.startedAt = performance.now();
      const isLast = ++this.starts > MAX_STARTS;
      const thread = (this.thread = isLast || platform.sharingObstacle() ? this.serveHere() : this.serveElsewhere());
      thread.started.catch(() => {});
      void thread.ended.then((failure) => this.onEnd(thread, failure));
    }
    return this.thread?.started;
  }

  /** For a wait that has lasted. If no thread serves, this one does the jobs that are waiting, or fails them. */
  help(): void {
    const { binding } = this;
    const isLate = binding.load(Word.Service) === Service.Started && performance.now() - this.startedAt > START_MS;
    // A store module has a time limit of its own.
    if (!binding.canBlock || this.shared.settings.store.type === 'module' || !(isLate || this.starts > MAX_STARTS))
      return;
    while (binding.core.takeBackgroundJob(Room.Any) === Status.Run)
      void this.standInDriver().run(binding.core.currentJob());
  }

  /** Call once the device is closed. */
  async stop(): Promise<void> {
    await this.thread?.stop(Math.min(this.shared.settings.storeTimeout, 30_000));
    await this.standIn?.close();
    await this.removeStoreFile?.();
  }

  private setState(state: Service): void {
    Atomics.store(this.binding.words, Word.Service >> 2, state);
  }

  private onEnd(thread: ServiceThread, failure: unknown): void {
    const { binding } = this;
    this.failure = failure ?? this.failure;
    if (thread !== this.thread || endsTables(binding.load(Word.Removal))) return;
    binding.checkThreads();
    // A browser may tell of the end before the proof of life does, whose news would then count for the next thread.
    if (binding.core.hasServiceThread()) return void setTimeout(() => this.onEnd(thread, failure), RECHECK_MS);
    binding.core.catchUp();
    // It may have died before it joined, which the core cannot see.
    this.setState(Service.Dead);
    const { store } = this.shared.settings;
    const isGone = store.type !== 'file' || store.kept?.place[0] === Place.Heap || this.starts >= MAX_STARTS;
    if (isRemote(store) && isGone) binding.core.remove(Removal.StoreLost);
    binding.core.signal(Word.Changes);
    void this.ensure();
  }

  /** A page or a sandbox may forbid workers. This thread then stands in. */
  private serveElsewhere(): ServiceThread {
    const { binding } = this;
    // Above the token of any thread that has a proof.
    const token = 2 ** 31 - this.starts;
    let thread = startService({ ...this.shared, token } satisfies ServiceMessage);
    const serveHere = (refusal: WorkerRefused): Promise<void> => {
      this.failure = refusal;
      this.starts = Infinity;
      return (thread = this.serveHere()).started;
    };
    void thread.ended.then(() => {
      for (let id = binding.core.lastThreadId(); id > 0; id--) binding.core.markDead(id, token);
    });
    const started = thread.refusal
      ? serveHere(thread.refusal)
      : thread.started.then(
          () => void (this.isAlone = false),
          (failure: unknown) => {
            if (!(failure instanceof WorkerRefused) || binding.load(Word.Removal)) throw failure;
            return serveHere(failure);
          },
        );
    const ended = started.catch(() => {}).then(() => thread.ended);
    return { started, ended, stop: (graceMs) => thread.stop(graceMs) };
  }

  /** It opens nothing asynchronous: a blocking call on this thread would wait for ever for such a transfer. */
  private standInDriver(): Driver {
    const open: OpenLocator = (locator) => {
      if (!isRemote(locator)) return openLocalLocator(locator);
      const reason = (this.failure as Error | undefined)?.message ?? 'it has not started, or keeps ending';
      throw new Error(`it needs the service thread, and ${reason}`, { cause: this.failure });
    };
    return (this.standIn ??= new Driver(
      this.binding,
      open,
      this.shared.settings.store,
      this.store && { ...this.store, close() {} },
    ));
  }

  /** Where there can be no other thread, the same loop runs between this thread's other tasks. */
  private serveHere(): ServiceThread {
    const { binding } = this;
    const { settings } = this.shared;
    // Callers do their own I/O from now on, rather than wait for this thread to be idle.
    if (binding.canBlock) this.setState(Service.Dead);
    const driver = binding.canBlock
      ? this.standInDriver()
      : new Driver(binding, openAnyLocator(settings), settings.store, this.store);
    const started = isRemote(settings.store) ? driver.openStore() : Promise.resolve();
    const ended = started
      .then(() => serve(binding, driver, false))
      .then(() => driver.close())
      .catch((failure: unknown) => failure);
    return { started, ended, stop: async () => void (await ended) };
  }
}
