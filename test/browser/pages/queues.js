import { MiB, createDevice } from 'resheap';

/** Returns the last byte of a copy of nines. */
async function copy(options, finish) {
  const device = await createDevice(options);
  const [source, target] = ['upload', 'readback'].map((heapType) =>
    device.createCommittedResource({ heapType, size: 4 * MiB }),
  );
  source.write(0, new Uint8Array(source.size).fill(9));
  const [queue, list, fence] = [device.createCommandQueue(), device.createCommandList(), device.createFence()];
  list.copyBufferRegion(target, 0, source, 0, source.size);
  list.close();
  queue.executeCommandLists([list]);
  queue.signal(fence, 1);
  await finish(fence);
  const last = target.map().at(-1);
  await device.close();
  return last;
}

export const awaitCopy = () => copy({}, (fence) => fence.waitAsync(1));

/** No worker can start while this thread spins. */
export const pollCopy = (options) =>
  copy(options, (fence) => {
    for (const deadline = performance.now() + 5000; fence.completedValue < 1n;) {
      if (performance.now() > deadline) throw new Error('The queue never ran.');
    }
  });
