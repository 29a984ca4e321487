import { attachDevice, createDevice } from 'resheap';
import { failureOf, inWorker } from './support.js';

const hostBuffer = (device, name) => device.createCommittedResource({ heapType: 'host', size: 4096, name });

/** Plants one bug of each family. */
export async function plantBugs() {
  const messages = [];
  const device = await createDevice({ debug: (message) => messages.push(message) });
  const [buffer, fence] = [hostBuffer(device, 'suspect'), device.createFence()];
  buffer.map().fill(1, 0, 48);
  buffer.unmap(0, { begin: 0, end: 36 });
  const list = device.createCommandList();
  list.use({ write: [buffer] });
  list.close();
  for (const value of [1, 2]) {
    const queue = device.createCommandQueue();
    if (value === 2) buffer.read(0, new Uint8Array(1));
    queue.executeCommandLists([list]);
    queue.signal(fence, value);
    queue.destroy();
  }
  await fence.waitAsync(1);
  for (const object of [list, fence]) object.destroy();
  await device.close();
  return messages.map(({ id, callSite, createdAt }) => ({ id, line: createdAt ?? callSite }));
}

export async function leakAsGuest(shared) {
  const device = await attachDevice(shared);
  const buffer = hostBuffer(device, 'lost');
  const lease = device.acquire({ read: [buffer] });
  lease.view(buffer)[7] = 1;
  const failure = await failureOf(() => lease.release());
  await device.close();
  return failure;
}

export async function failOnLeaks() {
  const device = await createDevice({ debug: { failOn: 'leaks' } });
  return [await inWorker('leakAsGuest', device.share()), await failureOf(() => device.close())];
}

/** What a queue sees of a partly written line, before and after the drain, and the report on two ways to fill. */
export async function combineWrites() {
  const device = await createDevice();
  const [upload, target] = ['upload', 'readback'].map((heapType) =>
    device.createCommittedResource({ heapType, size: 4096 }),
  );
  const [queue, list] = [device.createCommandQueue({ manual: true }), device.createCommandList()];
  list.copyBufferRegion(target, 0, upload, 0, 4096);
  list.close();
  const whole = upload.mapTraced();
  queue.executeCommandLists([list]);
  queue.executeCommandLists([list]);
  whole.setUint8(0, 9);
  const seen = [];
  for (let turn = 0; turn < 2; turn++) {
    await queue.stepAsync();
    seen.push(target.read(0, new Uint8Array(1))[0]);
    whole.fence();
  }
  const [full, gappy] = [upload.mapTraced(), upload.mapTraced()];
  device.copy(full.view(), new Uint8Array(4096));
  full.fence();
  for (let offset = 0; offset < 4096; offset += 16) gappy.write(offset, new Uint8Array(12));
  gappy.fence();
  const advice = [full, gappy].map((mapping) => String(mapping.report().advice));
  await device.close();
  return { seen, advice };
}
