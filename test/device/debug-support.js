import { KiB, MiB, createDevice } from 'resheap';
import { onTestFinished } from 'vitest';

export const NOTHING = { begin: 0, end: 0 };

/** A debug device with the messages that it has raised on this thread, a manual or automatic queue, and shorthands. */
export async function rig({ manual = false, ...options } = {}) {
  const messages = [];
  const device = await createDevice({ budget: 8 * MiB, debug: (message) => messages.push(message), ...options });
  onTestFinished(() =>
    device.close().catch((error) => {
      if (!error.debugMessage) throw error;
    }),
  );
  const queue = device.createCommandQueue({ manual, name: 'main' });
  const fence = device.createFence({ name: 'frames' });
  const buffer = (heapType, name = 'suspect', size = 256 * KiB, more) =>
    device.createCommittedResource({ heapType, name, size, ...more });
  const submit = (record, executeOptions, to = queue) => {
    const list = device.createCommandList();
    record(list);
    list.close();
    to.executeCommandLists([list], executeOptions);
    list.destroy();
  };
  /** Queues a copy of bytes 1000 to 2000, and then a signal. */
  const copy = (target, source, value = 7) => {
    submit((list) => list.copyBufferRegion(target, 1000, source, 1000, 1000));
    queue.signal(fence, value);
  };
  return { device, messages, queue, fence, buffer, submit, copy, ids: () => messages.map(({ id }) => id) };
}
