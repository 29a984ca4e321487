// Carries out the core's jobs on this thread.
import { FAILURE_TEXT_LENGTH, Transfer, TransferField } from '../../assembly/base/abi.js';
import type { Binding } from './binding.js';
import type { PageStore } from './platform/platform.js';
import type { ArrayDetail, OpenLocator, Locator } from './stores/locator.js';

/** What is left of a store's error when it crosses threads. */
interface FailureText {
  readonly name: string;
  readonly message: string;
  readonly code?: string;
}

interface Backing {
  readonly record: number;
  readonly generation: number;
  readonly offset: number;
  store: PageStore | Promise<PageStore>;
}

function describe(error: unknown): string {
  const { name = 'Error', message = error, code } = Object(error) as Partial<FailureText>;
  return [name, code ?? '', message].map(String).join('\0').slice(0, FAILURE_TEXT_LENGTH);
}

export function parseFailure(text: string): FailureText {
  const [name, code, ...message] = text.split('\0');
  return { name, message: message.join('\0'), code: code || undefined };
}

export class Driver {
  /** The last error that this thread's own I/O met, and its text. */
  lastFailure?: { readonly error: unknown; readonly text: string };
  private readonly backings = new Map<number, Backing>();

  constructor(
    private readonly binding: Binding,
    private readonly open: OpenLocator,
    private readonly locator: Locator,
    private store?: PageStore,
  ) {}

  /** Opens the device's store ahead of need, which one that opens asynchronously requires. */
  async openStore(): Promise<void> {
    this.store ??= await this.open(this.locator, true);
  }

  /**
   * Runs a job to its end. It never fails: the core takes a failure to the right caller. Only remote stores make it
   * async.
   */
  run(job: number): void | Promise<void> {
    const { core } = this.binding;
    try {
      for (let transfer; (transfer = core.nextTransfer(job)) !== Transfer.None;) {
        const pending =
          transfer === Transfer.Pause ? undefined : this.transfer(transfer === Transfer.Write ? 'write' : 'read');
        if (pending)
          return pending.then(
            () => this.run(job),
            (error) => this.fail(job, error),
          );
      }
    } catch (error) {
      return this.fail(job, error);
    }
    core.finishJob(job, 0);
  }

  /** Carries out the transfer that the core has just described. */
  transfer(verb: 'read' | 'write'): void | Promise<void> {
    const { buffer, results } = this.binding;
    const bytes = new Uint8Array(buffer, results[TransferField.Pointer], results[TransferField.Length]);
    const offset = results[TransferField.Offset];
    if (!results[TransferField.Record])
      return (this.store ??= this.open(this.locator, true) as PageStore)[verb](offset, bytes);
    const { store, offset: base } = this.backingOf(results[TransferField.Record], results[TransferField.Generation]);
    return store instanceof Promise
      ? store.then((opened) => opened[verb](base + offset, bytes))
      : store[verb](base + offset, bytes);
  }

  private fail(job: number, error: unknown): void {
    const text = describe(error);
    this.lastFailure = { error, text };
    this.binding.core.finishJob(job, this.binding.writeText(text));
  }

  /** This thread's way to a paged array's backing: `store` if it has just opened that itself. */
  backingOf(record: number, generation: number, store?: PageStore): Backing {
    const handle = this.binding.handleOf(record, generation);
    let backing = this.backings.get(handle);
    if (backing) return backing;
    this.closeDeadBackings();
    const label = this.binding.labelOf(record, generation);
    if (!label) throw new Error('the array has been destroyed');
    const detail = JSON.parse(label.detail) as ArrayDetail;
    backing = { record, generation, offset: detail.offset, store: store ?? this.open(detail.backing!, false) };
    this.backings.set(handle, backing);
    // One that failed to open is tried afresh next time.
    if (backing.store instanceof Promise) backing.store.catch(() => this.backings.delete(handle));
    return backing;
  }

  closeDeadBackings(): void {
    for (const [handle, { record, generation, store }] of this.backings) {
      if (this.binding.core.isAlive(record, generation)) continue;
      this.backings.delete(handle);
      void closeQuietly(store);
    }
  }

  async close(): Promise<void> {
    const stores = [this.store, ...[...this.backings.values()].map((backing) => backing.store)];
    this.store = undefined;
    this.backings.clear();
    await Promise.all(stores.map(closeQuietly));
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
