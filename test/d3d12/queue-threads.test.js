import { KiB, MiB } from 'resheap';
import { expect, it } from 'vitest';
import { differenceFromPattern } from '../support/patterns.js';
import { inWorkers, startWorker } from '../support/workers.js';
import { testQueue } from './queue-support.js';

it('queues of several threads copy correctly while their objects are paged and moved', async () => {
  const { device } = await testQueue({}, { budget: 3 * MiB, maxMemory: 8 * MiB });
  const differences = await inWorkers(
    4,
    device,
    (device, { index }, { seededRandom, pattern, differenceFromPattern, KiB }) => {
      const random = seededRandom(index);
      const [queue, list, fence, paged] = [
        device.createCommandQueue(),
        device.createCommandList(),
        device.createFence(),
        device.createFence(),
      ];
      const size = (130 + 90 * index) * KiB;
      const buffers = Array.from({ length: 8 }, () =>
        device.createCommittedResource({ heapType: 'default', size, resident: false }),
      );
      const seeds = buffers.map((buffer, seed) => (buffer.write(0, pattern(size, seed + 8 * index)), seed + 8 * index));
      for (let round = 1; round <= 400; round++) {
        const from = random.int(8),
          to = (from + 1 + random.int(7)) % 8,
          pair = [buffers[from], buffers[to]],
          way = random.int(3);
        if (round % 16 === 0) buffers[from].write(0, pattern(size, (seeds[from] = round)));
        list.copyResource(buffers[to], buffers[from]);
        list.close();
        seeds[to] = seeds[from];
        if (way === 1) device.makeResident(pair);
        if (way === 2) {
          device.enqueueMakeResident(pair, paged, round);
          queue.wait(paged, round);
        }
        queue.executeCommandLists([list], { makeResident: way === 0 });
        queue.signal(fence, round);
        list.reset();
        fence.wait(round, { timeout: 20_000 });
        if (way) device.evict(pair);
      }
      return buffers.map((buffer, position) => differenceFromPattern(buffer, seeds[position]));
    },
  );
  expect(differences.flat()).toEqual(Array(32).fill(-1));
  expect(device.queryVideoMemoryInfo().currentUsage).toBe(0);
});

it('work goes on when the thread that runs it is terminated', async () => {
  for (let attempt = 0; attempt < 6; attempt++) {
    const { device, queue, fence, record, buffer } = await testQueue({ manual: true }, { budget: 32 * MiB });
    const [source, middle, target] = [buffer(8 * MiB - KiB, 1), buffer(8 * MiB - KiB), buffer(8 * MiB - KiB)];
    queue.executeCommandLists([
      record((list) => {
        for (let i = 0; i < 400; i++) list.copyResource(middle, source);
        list.copyResource(target, middle);
      }),
    ]);
    queue.signal(fence, 1);
    const { worker, said } = startWorker(
      device,
      (device, handle, { say }) => {
        say('running');
        device.open(handle).step();
      },
      queue.handle,
    );
    await said;
    await new Promise((resolve) => setTimeout(resolve, 2 + attempt));
    await worker.terminate();
    queue.step(Infinity, { timeout: 20_000 });
    expect([fence.completedValue, differenceFromPattern(target, 1), middle.residency.leaseCount]).toEqual([1n, -1, 0]);
  }
});
