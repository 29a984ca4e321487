// A calling thread's side of arrays' sources.
import { MAX_THREADS, Service, Word, endsTables } from '../../../assembly/base/abi.js';
import { delay } from '../../base/event-loop.js';
import type { Binding } from '../binding.js';
import type { Driver, Sources } from '../driver.js';
import type { PageStore, UserStore } from '../platform/platform.js';
import { parseFailure } from '../stores/failure-text.js';
import { type Verb, importOpener, isPending, openWith } from '../stores/guard.js';
import type { Store } from '../stores/store.js';
import { type Definition, Origin } from './definition.js';
import { LATE_WRITE, isLiveHandle, lineName } from './lines.js';
import { moverFor } from './mover.js';
import { type Answer, Message, Peer, answerFor } from './peer.js';

const SLICE_MS = 50;
/** After this, a definition is sent when the service thread says that it listens, or this thread waits for it. */
const MAX_START_MS = 5000;
/** A thread that has been blocked in a call for so many slices is probably waiting for its own source. */
const STALL_SLICES = 20;
const REPEAT_SLICES = 4;
const ENDED = 'the thread that ran the source has ended';

interface Own {
  readonly definition: Definition;
  /** Of a source that stays on this thread. */
  readonly store?: Store;
  /** The service thread that was last sent it. */
  epoch?: number;
}

export class SourceClient implements Sources {
  /** The sources of the arrays that this thread has created. A new service thread is sent them again. */
  private readonly own = new Map<number, Own>();
  private readonly attached = new Map<number, PageStore>();
  private line?: Peer;
  private toldEpoch = 0;
  private blockedSlices = 0;

  constructor(
    private readonly binding: Binding,
    private readonly driver: Driver,
  ) {}

  /** The service thread must have been asked for. */
  define(handle: number, definition: Definition, store?: Store): void {
    const { binding } = this;
    const own = { definition, store };
    this.own.set(handle, own);
    this.connect();
    // From here on, this thread may block in the program's own code, or end.
    for (let waited = 0; binding.canBlock && !this.epoch && this.isServed && waited < MAX_START_MS; waited += SLICE_MS)
      this.nap(Word.Lines, binding.load(Word.Lines));
    this.tend();
    this.send(handle, own);
  }

  tend(isSlice?: boolean): void {
    const { epoch, line } = this;
    if (epoch && epoch !== this.toldEpoch) {
      this.toldEpoch = epoch;
      line!.failAll(ENDED);
      for (const [handle, own] of this.own) this.send(handle, own);
    }
    if (!isSlice || !line) return;
    if (!this.blockedSlices++) queueMicrotask(() => (this.blockedSlices = 0));
    if (!(this.blockedSlices % REPEAT_SLICES)) line.repeat();
    if (this.blockedSlices % STALL_SLICES) return;
    line.tell(Message.Stall, ['its source is a function on a thread that is blocked. Use async calls on that thread']);
  }

  open(handle: number, record: number, generation: number): UserStore {
    const { binding } = this;
    const mover = (verb: Verb) => (offset: number, bytes: Uint8Array) => {
      const store = this.attached.get(handle);
      if (!store) throw new Error(ENDED);
      if (verb === 'write' && binding.load(Word.LateWrites)) throw new Error(LATE_WRITE);
      return store[verb](offset, bytes);
    };
    const isSynced = (): boolean => !!binding.core.isSynced(record, generation);
    return {
      read: mover('read'),
      write: mover('write'),
      close() {},
      sync: () => void (isSynced() || this.flushNow(handle)),
      syncAsync: async () => void (isSynced() || (await this.ask(Message.Flush, handle))),
      mayMissFailure: () => true,
      lossOfName: () => undefined,
    };
  }

  /** Opens a source on this thread, with `open` or else with its module. */
  async attach(handle: number, open: unknown): Promise<void> {
    if (this.attached.has(handle)) return;
    const definition = this.own.get(handle)?.definition ?? (await this.ask<Definition>(Message.Lookup, handle));
    const [[origin, where, options], info] = definition;
    if (!open && origin !== Origin.Module) throw new Error('its source is not a module');
    const store = await openWith(open ?? (await importOpener(where[0])), options, { ...info, isBlocking: true });
    const close = (): void | Promise<void> => store.close?.();
    if (this.attached.has(handle)) return close();
    const blocking =
      (verb: Verb) =>
      (...args: Parameters<Store['read']>) => {
        const count = store[verb]!(...args);
        if (!isPending(count)) return count;
        count.then(undefined, () => {});
        throw new Error(`a source that is opened by attachSource must not return a promise from ${verb}`);
      };
    const checked = { read: blocking('read'), write: blocking('write'), borrows: store.borrows };
    this.attached.set(handle, { ...moverFor(checked, definition), close });
  }

  /** Resolves once the service thread has closed the sources of the arrays that are gone. */
  async settle(): Promise<void> {
    await Promise.allSettled([this.closeDead(), this.ask(Message.Close, 0)]);
  }

  closeDead(): Promise<unknown> {
    return this.closeWhere((handle) => !isLiveHandle(this.binding, handle));
  }

  async close(): Promise<void> {
    const { line } = this;
    this.line = undefined;
    line?.tell(Message.Stall, [ENDED]);
    line?.close();
    await this.closeWhere(() => true);
  }

  /** The service thread that listens to this thread, or 0. */
  private get epoch(): number {
    const lines = this.line ? this.binding.load(Word.Lines) : 0;
    return lines % MAX_THREADS >= this.binding.threadId ? Math.floor(lines / MAX_THREADS) : 0;
  }

  private get isServed(): boolean {
    const state: Service = this.binding.load(Word.Service);
    return (state === Service.Started || state === Service.Running) && !endsTables(this.binding.load(Word.Removal));
  }

  private closeWhere(isOver: (handle: number) => boolean): Promise<unknown> {
    const stores = [];
    for (const [handle, store] of this.attached) if (isOver(handle) && this.attached.delete(handle)) stores.push(store);
    for (const [handle, { store }] of this.own) if (isOver(handle) && this.own.delete(handle)) stores.push(store);
    return Promise.allSettled(stores.map(async (store) => store?.close?.()));
  }

  private send(handle: number, own: Own): void {
    const { epoch } = this;
    if (!epoch || own.epoch === epoch) return;
    const isStale = !!own.epoch;
    own.epoch = epoch;
    // The service thread keeps the first definition. A source that fails to open says so when it is used.
    const isWanted = (): boolean => isLiveHandle(this.binding, handle);
    this.line!.insist(Message.Define, [handle, own.definition, isStale], isWanted).catch(() => {});
  }

  private connect(): void {
    if (this.line) return;
    const { binding } = this;
    const { words, threadId } = binding;
    for (const word of [Word.LineName, Word.LineName + 4])
      Atomics.compareExchange(words, word >> 2, 0, 1 + Math.random() * (2 ** 31 - 2));
    const read: Answer = (message, args, signal) => {
      const store = this.own.get(args[0])?.store;
      if (!store) throw new Error(ENDED);
      return answerFor(store, message, args, signal).catch((error: unknown) => {
        this.driver.noteFailure(error);
        throw error;
      });
    };
    this.line = new Peer(lineName(binding, threadId), read, () => this.tend());
    for (let seen; (seen = binding.load(Word.LinesWanted)) < threadId;)
      Atomics.compareExchange(words, Word.LinesWanted >> 2, seen, threadId);
    binding.core.signal(Word.Work);
  }

  private nap(pointer: number, seen: number): void {
    if (pointer === Word.Lines && this.epoch) return;
    if (Atomics.wait(new Int32Array(this.binding.buffer, pointer, 1), 0, seen, SLICE_MS) !== 'timed-out') return;
    this.binding.checkThreads();
    this.binding.core.catchUp();
    this.tend(true);
  }

  private async ask<T>(message: Message, handle: number): Promise<T> {
    this.connect();
    // The timer also keeps the program alive.
    const watch = setInterval(() => this.isServed || this.line?.failAll(ENDED), SLICE_MS);
    try {
      while (!this.epoch) {
        if (!this.isServed || !this.line) throw new Error(ENDED);
        await delay(1);
      }
      this.tend();
      return await this.line!.ask(message, [handle]);
    } finally {
      clearInterval(watch);
    }
  }

  private flushNow(handle: number): void {
    const { binding } = this;
    const { core } = binding;
    if (!binding.canBlock) throw new Error('this thread may not wait for the source. Use flushAsync or close');
    this.connect();
    while (!this.epoch && this.isServed) this.nap(Word.Lines, binding.load(Word.Lines));
    this.tend();
    const { epoch } = this;
    const reply = new Int32Array(binding.buffer, core.scratch(), 1).fill(0);
    this.line!.tell(Message.Flush, [handle, core.tokenOfThread(binding.threadId), reply.byteOffset]);
    for (; !Atomics.load(reply, 0); this.nap(reply.byteOffset, 0))
      if (!this.isServed || this.epoch !== epoch) throw new Error(ENDED);
    if (reply[0] > 1) throw parseFailure(binding.readText(0, reply[0] - 1));
  }
}
