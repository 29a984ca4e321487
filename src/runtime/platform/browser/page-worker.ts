// Without shared memory, the main thread reaches OPFS by posting pages to a worker, which answers in order.
import type { PageStore, WorkerRefused } from '../platform.js';

export type Order = readonly [verb: 'read' | 'write' | 'close', offset: number, page: Uint8Array<ArrayBuffer>];
type Answer = Uint8Array | Error;
export type Send = (...order: Order) => Promise<Uint8Array>;

/**
 * `spawn` starts the worker, and calls its argument if that is refused. Every order then fails with `WorkerRefused`.
 */
export function connectPageWorker(spawn: (onRefusal: (error: WorkerRefused) => void) => Worker | undefined): Send {
  const awaited: ((answer: Answer) => void)[] = [];
  let refusal: WorkerRefused | undefined;
  const worker = spawn((error) => {
    refusal = error;
    for (const settle of awaited.splice(0)) settle(error);
  });
  worker?.addEventListener('message', ({ data }: MessageEvent<Answer>) => awaited.shift()!(data));
  return (...order) =>
    new Promise((resolve, reject) => {
      if (refusal) throw refusal;
      awaited.push((answer) => (answer instanceof Uint8Array ? resolve(answer) : reject(answer)));
      worker!.postMessage(order, [order[2].buffer]);
    });
}

/** On the worker: returns the function that takes each order. */
export function servePages(store: PageStore): (order: Order) => void {
  let last = Promise.resolve();
  return ([verb, offset, page]) => {
    last = last
      .then(() => store[verb](offset, page))
      .then(
        () => postMessage(page, { transfer: [page.buffer] }),
        (error: Error) => postMessage(error),
      )
      .then(() => (verb === 'close' ? close() : undefined));
  };
}
