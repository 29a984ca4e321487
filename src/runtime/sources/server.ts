// The service thread's side of arrays' sources: it is sent their definitions, and opens, flushes and closes them.
import { MAX_TEXT_LENGTH, MAX_THREADS, Word } from '../../../assembly/base/abi.js';
import type { Binding } from '../binding.js';
import type { Driver, Sources } from '../driver.js';
import type { PageStore } from '../platform/platform.js';
import { describeFailure } from '../stores/failure-text.js';
import { MIN_LOAD_TIMEOUT_MS, importOpener, openWith, within } from '../stores/guard.js';
import type { Store } from '../stores/store.js';
import { blobStore } from './blobs.js';
import { type Definition, Origin } from './definition.js';
import { type SyncFileHandle, handleStore } from './handles.js';
import { httpStore } from './http.js';
import { LATE_WRITE, isLiveHandle, lineName, postReply, recordOfHandle } from './lines.js';
import { moverFor } from './mover.js';
import { Message, Peer, hostedStore } from './peer.js';

/** `isStale`: an earlier service thread had it too, and may have taken writes with it. */
type Defined = readonly [definition: Definition, sender: Peer, isStale: boolean];

interface Opened extends PageStore {
  flush(): Promise<void>;
}

interface Entry {
  readonly defined: Promise<Defined>;
  define(defined: Defined): void;
  opened?: Promise<Opened>;
  workers?: Peer[];
}

async function dismiss(worker: Peer): Promise<void> {
  const opened = worker.insist(Message.Open, []).catch(() => {});
  const closed = opened.then(() => worker.ask(Message.Close, [])).catch(() => {});
  try {
    await within(MIN_LOAD_TIMEOUT_MS, 'closing the source', closed);
  } finally {
    worker.close();
  }
}

export class SourceServer implements Sources {
  private readonly lines: Peer[] = [];
  private readonly entries = new Map<number, Entry>();
  /** A file's next array may have to wait for its last one to let go. */
  private closing: Promise<unknown> = Promise.resolve();
  /** Tells this service thread from those before it. */
  private readonly epoch: number;

  constructor(
    private readonly binding: Binding,
    private readonly driver: Driver,
  ) {
    this.epoch = Math.floor(binding.load(Word.Lines) / MAX_THREADS) + 1;
    Atomics.store(binding.words, Word.LateWrites >> 2, 0);
    this.publish();
  }

  /** Opens the lines that threads have asked for. */
  tend(): void {
    const { binding, lines } = this;
    const known = lines.length;
    while (lines.length < binding.load(Word.LinesWanted)) {
      const id = lines.length + 1;
      lines.push(new Peer(lineName(binding, id), (message, args) => this.answer(id, message, args)));
    }
    if (lines.length === known) return;
    this.publish();
    for (const line of lines.slice(known)) line.tell(Message.Hello);
  }

  open(handle: number): Promise<Opened> {
    const entry = this.entryOf(handle);
    if (!entry.opened) {
      entry.opened = this.definitionOf(handle).then((defined) => this.start(handle, defined));
      // One that failed to open is tried afresh next time.
      entry.opened.catch(() => (entry.opened = undefined));
    }
    return entry.opened;
  }

  closeDead(): Promise<unknown> {
    return this.closeWhere((handle) => !isLiveHandle(this.binding, handle));
  }

  async close(): Promise<void> {
    await this.closeWhere(() => true);
    for (const line of this.lines) line.close();
  }

  private publish(): void {
    Atomics.store(this.binding.words, Word.Lines >> 2, this.epoch * MAX_THREADS + this.lines.length);
    Atomics.notify(this.binding.words, Word.Lines >> 2);
  }

  private closeWhere(isOver: (handle: number) => boolean): Promise<unknown> {
    for (const [handle, { opened, workers = [] }] of this.entries) {
      if (!isOver(handle)) continue;
      this.entries.delete(handle);
      // Whatever had to be kept has been flushed by now, so a failure to close loses nothing.
      const closed = workers.length ? workers.map(dismiss) : [opened?.then((store) => store.close())];
      this.closing = Promise.allSettled([this.closing, ...closed]).then(() => {});
    }
    return this.closing;
  }

  private entryOf(handle: number): Entry {
    if (!this.entries.has(handle)) {
      let define!: Entry['define'];
      this.entries.set(handle, { defined: new Promise((resolve) => (define = resolve)), define });
    }
    return this.entries.get(handle)!;
  }

  private async definitionOf(handle: number): Promise<Defined> {
    return within(MIN_LOAD_TIMEOUT_MS, 'hearing from the thread that created the array', this.entryOf(handle).defined);
  }

  private async answer(threadId: number, message: Message, args: never[]): Promise<unknown> {
    const [handle] = args;
    if (message === Message.Close) return this.driver.closeDeadBackings();
    if (message === Message.Lookup) return (await this.definitionOf(handle))[0];
    if (message === Message.Define) {
      const definition: Definition = args[1];
      this.entryOf(handle).define([definition, this.lines[threadId - 1], args[2]]);
      // These are running already, and a handle's file is made at once.
      if (definition[0][0] >= Origin.Handle) await this.open(handle);
      return;
    }
    const flushed = this.open(handle).then((store) => store.flush());
    const [, token, pointer] = args;
    if (!token) return flushed;
    const failure = await flushed.then(() => '', describeFailure);
    // The scratch area of a thread that has died may be another's by now.
    if (this.binding.core.tokenOfThread(threadId) === token) postReply(this.binding, pointer, failure);
  }

  private async connect(handle: number, [[[origin, where, options], info], sender]: Defined): Promise<Store> {
    if (origin === Origin.Module) return openWith(await importOpener(where[0]), options, info);
    if (origin === Origin.Http) {
      const { binding } = this;
      return httpStore(where[0], options as Record<string, string>, (value, part) =>
        binding.core.isSameEdition(
          ...recordOfHandle(binding, handle),
          part,
          binding.writeText(value.slice(-MAX_TEXT_LENGTH)),
        ),
      );
    }
    if (origin === Origin.Blob) return blobStore(options as Blob);
    if (origin === Origin.Handle) return this.closeDead().then(() => handleStore(options as SyncFileHandle, info));
    if (origin === Origin.Caller) return hostedStore([sender], handle);
    const entry = this.entryOf(handle);
    entry.workers ??= where.map((name) => new Peer(name, () => {}));
    await Promise.all(entry.workers.map((peer) => peer.insist(Message.Open, [])));
    return hostedStore(entry.workers, handle);
  }

  private async start(handle: number, defined: Defined): Promise<Opened> {
    const { words } = this.binding;
    const [definition] = defined;
    const [, , timeoutMs] = definition;
    const loadMs = Math.max(timeoutMs, MIN_LOAD_TIMEOUT_MS);
    const store = await within(loadMs, 'opening the source', this.connect(handle, defined));
    let [, , isStale] = defined;
    // A write that timed out could land on a later one, and has nowhere else to go.
    let lateWrites = 0;
    const countLate = (change: number): void => {
      lateWrites += change;
      Atomics.add(words, Word.LateWrites >> 2, change);
    };
    const checkSettled = (): void => {
      if (lateWrites) throw new Error(LATE_WRITE);
    };
    const { read, write } = moverFor(store, definition, (late) => {
      countLate(1);
      void late.then(() => countLate(-1));
    });
    return {
      read,
      write: (...args) => (checkSettled(), write(...args)),
      async flush() {
        const cancel = new AbortController();
        const wasStale = isStale;
        isStale = false;
        if (wasStale && store.flush) throw new Error('the thread that ran the source ended before it was flushed');
        checkSettled();
        await within(timeoutMs, "the source's flush", store.flush?.({ signal: cancel.signal }), cancel);
      },
      close: () => within(timeoutMs, 'closing the source', store.close?.()),
    };
  }
}
