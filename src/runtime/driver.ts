// Carries out the core's jobs on this thread.
import { Sample, Transfer, TransferField } from '../../assembly/pager/abi.js';
import { needStack } from '../base/stack.js';
import type { Binding } from './binding.js';
import type { PageStore } from './platform/platform.js';
import { describeFailure } from './stores/failure-text.js';
import { after } from './stores/guard.js';
import type { ArrayDetail, OpenLocator, Locator } from './stores/locator.js';

/** This thread's part in the arrays that have a source. */
export interface Sources {
  open(handle: number, record: number, generation: number): PageStore | Promise<PageStore>;
  /** Keeps in touch with the other end. `isSlice` says that this thread has been waiting for a while. */
  tend(isSlice?: boolean): void;
  closeDead(): Promise<unknown>;
  close(): Promise<void>;
}

interface Backing {
  readonly record: number;
  readonly generation: number;
  readonly offset: number;
  store: PageStore | Promise<PageStore>;
  /** Then `Sources` closes it. */
  readonly isSource: boolean;
}

/** Made on first use: an error made as the module loads has V8 parse the whole bundle again. */
let reason: Error | undefined;
/** The reason with which a job is aborted when nobody wants it any more. */
export const unwanted = (): Error =>
  (reason ??= Object.assign(new Error('The call is no longer wanted.'), { name: 'AbortError' }));
const FULL = 'the store has no room. Give it a larger size';
/** A call that starts beside so many others may have to queue behind them. */
const CROWD = 4;

/** Returns nothing if the array is gone. */
export function detailOfArray(binding: Binding, record: number, generation: number): ArrayDetail | undefined {
  const label = binding.labelOf(record, generation);
  return label && (JSON.parse(label.detail) as ArrayDetail);
}

export class Driver {
  /** The last error that this thread's own I/O met, and its text. */
  lastFailure?: { readonly error: unknown; readonly text: string };
  sources?: Sources;
  private pendingCount = 0;
  private wasPending = false;
  private readonly backings = new Map<number, Backing>();

  constructor(
    private readonly binding: Binding,
    private readonly open: OpenLocator,
    private readonly locator: Locator,
    private store?: PageStore,
  ) {}

  /** Opens the device's store ahead of need, which one that opens asynchronously requires. */
  async openStore(): Promise<void> {
    this.store ??= await this.open(this.locator);
  }

  /**
   * Runs a job to its end. The core takes a failure of the store to the right caller. Only a remote store makes it
   * async, or one that is given `cancel`.
   */
  run(job: number, cancel?: AbortController): void | Promise<void> {
    const { core } = this.binding;
    for (let transfer; (transfer = core.nextTransfer(job)) !== Transfer.None;) {
      if (transfer === Transfer.Pause) continue;
      const start = cancel ? performance.now() : 0;
      try {
        if (transfer === Transfer.Full) throw Object.assign(new Error(FULL), { code: 'ENOSPC' });
        const pending = this.transfer(transfer === Transfer.Write ? 'write' : 'read', cancel);
        if (pending) return this.resume(job, pending, start, cancel);
      } catch (error) {
        // A full stack is no fault of the store's, nor is what the core throws. The caller's handler gives the job up.
        needStack();
        return this.fail(job, error);
      }
      // Those before it may have been slow only because the store had to be opened.
      if (cancel && this.wasPending) core.noteLatency(job, performance.now() - start, Sample.Blocking);
      this.wasPending = false;
    }
    core.finishJob(job, 0);
  }

  private async resume(job: number, pending: Promise<void>, start: number, cancel?: AbortController): Promise<void> {
    this.binding.core.deferJob(job);
    const sample = this.pendingCount++ < CROWD ? Sample.Quiet : Sample.Crowded;
    try {
      await pending;
      this.wasPending = true;
      if (cancel) this.binding.core.noteLatency(job, performance.now() - start, sample);
    } catch (error) {
      // A job that ends early with no failure leaves the rest of its pages for another.
      return cancel?.signal.reason === unwanted() ? this.binding.core.finishJob(job, 0) : this.fail(job, error);
    } finally {
      this.pendingCount--;
    }
    return this.run(job, cancel);
  }

  /** Carries out the transfer that the core has just described. */
  transfer(verb: 'read' | 'write', cancel?: AbortController): void | Promise<void> {
    const { buffer, results } = this.binding;
    const bytes = new Uint8Array(buffer, results[TransferField.Pointer], results[TransferField.Length]);
    const offset = results[TransferField.Offset];
    if (!results[TransferField.Record])
      return (this.store ??= this.open(this.locator) as PageStore)[verb](offset, bytes, cancel);
    const { store, offset: base } = this.backingOf(results[TransferField.Record], results[TransferField.Generation]);
    return after(store, (opened) => opened[verb](base + offset, bytes, cancel));
  }

  private fail(job: number, error: unknown): void {
    this.binding.core.finishJob(job, this.binding.writeText(this.noteFailure(error)));
  }

  /** Returns its text. */
  noteFailure(error: unknown): string {
    return (this.lastFailure = { error, text: describeFailure(error) }).text;
  }

  /** This thread's way to a paged array's backing: `store` if it has just opened that itself. */
  backingOf(record: number, generation: number, store?: Backing['store']): Backing {
    const handle = this.binding.handleOf(record, generation);
    let backing = this.backings.get(handle);
    if (backing) return backing;
    void this.closeDeadBackings();
    const detail = detailOfArray(this.binding, record, generation);
    if (!detail) throw new Error('the array has been destroyed');
    const isSource = detail.backing!.type === 'source' && !!this.sources;
    store ??= isSource ? this.sources!.open(handle, record, generation) : this.open(detail.backing!);
    const opened: Backing = (backing = { record, generation, offset: detail.offset, store, isSource });
    this.backings.set(handle, backing);
    // One that failed to open is tried afresh next time.
    if (store instanceof Promise)
      store.then(
        (ready) => (opened.store = ready),
        () => this.backings.delete(handle),
      );
    return backing;
  }

  closeDeadBackings(): Promise<unknown> | undefined {
    for (const [handle, { record, generation, store, isSource }] of this.backings) {
      if (this.binding.core.isAlive(record, generation)) continue;
      this.backings.delete(handle);
      if (!isSource) void closeQuietly(store);
    }
    return this.sources?.closeDead();
  }

  async close(): Promise<void> {
    const stores = [
      this.store,
      ...[...this.backings.values()].map(({ store, isSource }) => (isSource ? undefined : store)),
    ];
    this.store = undefined;
    this.backings.clear();
    await Promise.all([...stores.map(closeQuietly), this.sources?.close()]);
  }
}

/** Whatever had to be kept has been flushed by now, so a failure to close loses nothing. */
async function closeQuietly(store: PageStore | Promise<PageStore> | undefined): Promise<void> {
  try {
    await (store instanceof Promise ? await store : store)?.close();
  } catch {
    // Nothing is left to do with it.
  }
}
