// One end of a line between two threads, neither of which need be the other's parent.
//
// A channel drops what is sent before the other end listens, and a browser's listens only some time after it is opened.
// So the end that opens last sends `Hello`, and a conversation's first question is repeated until it is answered.
import { platform } from '#platform';
import { onAbort } from '../../base/abort.js';
import type { Channel } from '../platform/platform.js';
import { describeFailure, parseFailure } from '../stores/failure-text.js';
import type { Store } from '../stores/store.js';

/** Where a line serves several arrays, the arguments start with the array's handle. */
export const enum Message {
  Reply,
  Fail,
  Abort,
  /** The sender has just begun to listen. */
  Hello,
  /** The sender cannot answer what it has been asked. The argument says why. */
  Stall,
  Define,
  Lookup,
  Open,
  Read,
  Write,
  Flush,
  Close,
}

export type Answer = (message: Message, args: never[], signal: AbortSignal) => unknown;

/** A thread that stays blocked never hears the answer that would end its repeats. */
const MAX_BLIND_REPEATS = 8;

interface Question {
  settle(failure: unknown, value?: unknown): void;
  /** Set if it may be asked again. */
  repeat?: (isGreeted: boolean) => void;
}

export class Peer {
  /** The questions that have had no answer. */
  readonly asked = new Map<number, Question>();
  private readonly channel: Channel;
  private isOpen = true;
  private readonly answering = new Map<number, AbortController>();
  /** A thread that takes over a line must not take its predecessor's answers. */
  private lastId = Math.floor(Math.random() * 2 ** 50);

  constructor(name: string, answer: Answer, onHello?: () => void) {
    this.channel = platform.openChannel(name);
    this.channel.unref?.();
    this.channel.onmessage = ({ data }: MessageEvent<[Message, number, never[]]>): void => {
      const [message, id, args] = data;
      if (message === Message.Reply) this.asked.get(id)?.settle(undefined, args[0]);
      else if (message === Message.Fail) this.asked.get(id)?.settle(parseFailure(args[0]));
      else if (message === Message.Abort) this.answering.get(id)?.abort();
      else if (message === Message.Stall) this.failAll(args[0]);
      else if (message !== Message.Hello) void this.reply(id, (signal) => answer(message, args, signal));
      else {
        this.repeat(true);
        onHello?.();
      }
    };
  }

  tell(message: Message, args: unknown[] = [], id = 0): void {
    if (this.isOpen) this.channel.postMessage([message, id, args]);
  }

  /** An abort is passed on, and the answer still awaited. */
  ask<T>(message: Message, args: unknown[], signal?: AbortSignal): Promise<T> {
    const id = ++this.lastId;
    return new Promise((resolve, reject) => {
      this.tell(message, args, id);
      const unwatch = onAbort(signal, () => this.tell(Message.Abort, [], id));
      const settle: Question['settle'] = (failure, value) => {
        this.asked.delete(id);
        unwatch();
        if (failure) reject(failure);
        else resolve(value as T);
      };
      this.asked.set(id, { settle });
    });
  }

  /** Asks what does no harm if it arrives twice. Until it is answered, it is repeated for as long as it `isWanted`. */
  insist(message: Message, args: unknown[], isWanted = (): boolean => true): Promise<unknown> {
    const answered = this.ask(message, args);
    const id = this.lastId;
    const question = this.asked.get(id);
    let blindRepeats = 0;
    if (question) {
      question.repeat = (isGreeted) => {
        if (!isWanted()) question.settle(undefined);
        else if (isGreeted || blindRepeats++ < MAX_BLIND_REPEATS) this.tell(message, args, id);
      };
    }
    return answered;
  }

  /** A blocked thread hears neither greeting nor answer, so it calls this now and then. */
  repeat(isGreeted = false): void {
    for (const question of this.asked.values()) question.repeat?.(isGreeted);
  }

  failAll(why: string): void {
    for (const { settle } of this.asked.values()) settle(new Error(why));
  }

  close(): void {
    this.failAll('its thread has left the device');
    this.isOpen = false;
    this.channel.close();
  }

  private async reply(id: number, answer: (signal: AbortSignal) => unknown): Promise<void> {
    const cancel = new AbortController();
    this.answering.set(id, cancel);
    try {
      const value = await answer(cancel.signal);
      if (id) this.tell(Message.Reply, [value], id);
    } catch (error) {
      if (id) this.tell(Message.Fail, [describeFailure(error)], id);
    }
    this.answering.delete(id);
  }
}

/** Answers for a store on the thread that has it. The other end is `hostedStore`. */
export async function answerFor(store: Store, message: Message, args: never[], signal: AbortSignal): Promise<unknown> {
  const [, offset, bytesOrLength] = args;
  if (message === Message.Write) return store.write!(offset, bytesOrLength, { signal });
  if (message === Message.Flush) return void (await store.flush?.({ signal }));
  if (message === Message.Close) return void (await store.close?.());
  const target = new Uint8Array(bytesOrLength as number);
  return [await store.read(offset, target, { signal }), target];
}

/** A store that other threads have. Each call goes to the one with the least to do. */
export function hostedStore(peers: readonly Peer[], handle: number): Store {
  const idlest = (): Peer => peers.reduce((best, peer) => (peer.asked.size < best.asked.size ? peer : best));
  return {
    async read(offset, target, { signal }) {
      const [count, bytes] = await idlest().ask<[number, Uint8Array]>(
        Message.Read,
        [handle, offset, target.length],
        signal,
      );
      target.set(bytes);
      return bytes.length && count;
    },
    write: (offset, source, { signal }) => idlest().ask(Message.Write, [handle, offset, source], signal),
    flush: async ({ signal }) => void (await Promise.all(peers.map((peer) => peer.ask(Message.Flush, [], signal)))),
  };
}
