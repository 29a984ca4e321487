// A source in a worker of the user's.
import { platform } from '#platform';
import { openWith } from '../stores/guard.js';
import type { OpenSource, SourceInfo, Store } from '../stores/store.js';
import { Message, Peer, answerFor } from './peer.js';

/** What the worker is sent. */
export type Greeting = readonly [line: string, options: unknown, info: SourceInfo];

/**
 * Makes this worker the source of the array that it was started for, as `source: { worker }`. Call it before the
 * worker's first `await`. The worker ends when the source is closed.
 */
export function serveSource<Options>(open: OpenSource<Options>): void {
  platform.onGreeting((greeting, end) => {
    const [line, options, info] = greeting as Greeting;
    let opening: Promise<Store> | undefined;
    const forget = (error: unknown): never => {
      opening = undefined;
      throw error;
    };
    const peer = new Peer(line, async (message, args, signal) => {
      try {
        const store = await (opening ??= openWith(open, options, info).catch(forget));
        if (message !== Message.Open) return await answerFor(store, message, args, signal);
      } finally {
        if (message === Message.Close) setTimeout(end);
      }
    });
    peer.tell(Message.Hello);
  });
}
