import { createDevice } from 'resheap';
import { expect, onTestFinished, test, vi } from 'vitest';

test('a blocked thread reads its source, although the channel dropped its first message', async () => {
  const device = await createDevice();
  onTestFinished(() => device.close());
  const send = vi.spyOn(BroadcastChannel.prototype, 'postMessage').mockImplementationOnce(() => {});
  onTestFinished(() => send.mockRestore());
  const array = device.createPagedArray(Uint8Array, 3, { source: new Blob([Uint8Array.of(1, 2, 3)]) });
  expect(send).toHaveBeenCalledOnce();
  expect([...array.read(0, new Uint8Array(3))]).toEqual([1, 2, 3]);
});
