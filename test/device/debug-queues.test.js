import { KiB, attachDevice } from 'resheap';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { NOTHING, rig } from './debug-support.js';

/** `write` runs on the queue 'copy', and `read` on 'main'. Both use bytes 1000 to 2000 unless told otherwise. */
async function twoQueues(options) {
  const tools = await rig(options);
  const { device, buffer, submit } = tools;
  const other = device.createCommandQueue({ name: 'copy' });
  const [source, shared] = [buffer('upload', 'source'), buffer('default', 'shared')];
  const write = (at = 1000, to = shared) =>
    submit((list) => list.copyBufferRegion(to, at, source, 0, 1000), undefined, other);
  const read = (from = shared) => submit((list) => list.use({ read: [{ resource: from, offset: 1000, size: 1000 }] }));
  return { ...tools, other, source, shared, write, read, gate: device.createFence({ name: 'gate' }) };
}

/** Steps in the order of the calls, such as `other.signal fence 1`. */
async function play(script) {
  const tools = await twoQueues();
  tools.third = tools.device.createCommandQueue();
  for (const step of script.split(', ')) {
    const [call, ...parts] = step.split(' ');
    const [object, method] = call.split('.');
    const parameters = parts.map((part) => tools[part] ?? Number(part));
    if (method) tools[object][method](...parameters);
    else tools[object](...parameters);
  }
  return tools;
}

/** For a rig whose messages are printed: it destroys nothing. */
const muteLeaks = () => void vi.spyOn(console, 'warn').mockImplementation(() => {});
beforeEach(() => void vi.restoreAllMocks());

describe('two queues', () => {
  it.each([
    'write, read',
    'read, write',
    'write, other.signal fence 1, read, queue.wait fence 1',
    'other.signal fence 1, write, queue.wait fence 1, read',
    'other.signal fence 1, write, other.signal fence 2, queue.wait fence 1, read',
    'other.signal fence 1, fence.wait 1, write, other.signal fence 2, queue.wait fence 1, read',
    'queue.wait fence 1, read, other.signal fence 1, write',
    'queue.wait gate 1, read, write, gate.signal 1',
    'queue.wait gate 1, read, write, third.signal gate 1',
  ])('race in: %s', async (script) => expect((await play(script)).ids()).toEqual(['missing-queue-wait']));

  it.each([
    'write 0, write 2000, read',
    'write, read source',
    'write, other.signal fence 1, queue.wait fence 1, read',
    'write, other.signal fence 5, queue.wait fence 3, read',
    'write, other.signal fence 1, fence.wait 1, read',
    'queue.wait fence 1, read, write, other.signal fence 1',
    'write, queue.wait fence 1, read, other.signal fence 1',
    'queue.wait gate 1, read, write, other.signal fence 1, third.wait fence 1, third.signal gate 1',
    'queue.wait gate 1, read, write, other.signal fence 1, fence.wait 1, gate.signal 1',
    'write, other.signal fence 1, queue.wait fence 1, read, queue.signal gate 1, other.wait gate 1, write',
  ])('do not race in: %s', async (script) => expect((await play(script)).ids()).toEqual([]));

  it('are both named, with the wait that is missing', async () => {
    const { messages } = await play('write 1500, other.signal fence 4, read');
    expect(messages).toMatchObject([{ severity: 'error', objectName: 'shared', offset: 1500, fenceValue: 4n }]);
    expect(messages[0].text).toMatch(/queue 'main' reads .* queue 'copy' writes.* fence 'frames' to reach 4/);
  });

  it('race through resources that alias, and the heap is named', async () => {
    const { device, write, read, messages } = await twoQueues();
    const heap = device.createHeap({ heapType: 'default', size: 64 * KiB, name: 'level' });
    const [first, second] = [0, 0].map((offset) => device.createPlacedResource(heap, offset, { size: 4000 }));
    write(1000, first);
    read(second);
    expect(messages).toMatchObject([{ id: 'missing-queue-wait', text: expect.stringContaining("heap 'level'") }]);
    expect(() => device.evict([first])).toThrow(/heap 'level'/);
  });

  it('refuse the submission, which then passes behind a wait', async () => {
    muteLeaks();
    const { write, read, other, queue, fence } = await twoQueues({ debug: true });
    write();
    expect(read).toThrow(/missing-queue-wait/);
    other.signal(fence, 1);
    queue.wait(fence, 1);
    expect(read).not.toThrow();
  });
});

it('setView is reported only for a view that queued work goes through', async () => {
  const { device, buffer, submit, queue, fence, messages } = await rig();
  const [heap, resource] = [device.createDescriptorHeap({ count: 8, name: 'table' }), buffer('default')];
  heap.setView(2, resource);
  submit((list) => list.use({ read: [{ heap, index: 2 }] }));
  queue.signal(fence, 1);
  for (const index of [1, 3, 2]) heap.setView(index, resource);
  heap.getView(2);
  fence.wait(1);
  heap.setView(2, null);
  expect(messages).toMatchObject([
    { id: 'set-view-under-queued-work', objectName: 'table', offset: 2, fenceValue: 1n },
  ]);
  expect(messages[0].text).toContain("queue 'main'");
});

describe('a copy of a box', () => {
  const IMAGE = { dimension: 'texture2d', format: 'R8_UNORM', width: 256, height: 256 };
  const boxOf = (left, top, right, bottom) => ({ left, top, front: 0, right, bottom, back: 1 });

  async function stage(layout) {
    const tools = await rig();
    const staging = tools.buffer('upload', 'staging');
    const texture = tools.device.createCommittedResource({ heapType: 'host', ...IMAGE, layout });
    const footprint = { offset: 0, format: IMAGE.format, width: 256, height: 256, depth: 1, rowPitch: 256 };
    const upload = (box, queue) =>
      tools.submit(
        (list) => list.copyTextureRegion(texture, box.left, box.top, 0, { resource: staging, footprint }, box),
        undefined,
        queue,
      );
    return { ...tools, staging, texture, upload };
  }

  it.each([
    ['below', 256 * 100, 0],
    ['beside', 256 * 50 + 128, 0],
    ['in', 256 * 50 + 127, 1],
  ])('and a write %s it', async (_, offset, count) => {
    for (const isView of [false, true]) {
      const { staging, upload, ids } = await stage();
      upload(boxOf(0, 0, 128, 100));
      if (isView) {
        staging.map(0, NOTHING).fill(1, offset, offset + 128);
        staging.unmap();
      } else staging.write(offset, new Uint8Array(128).fill(1));
      expect(ids()).toEqual(Array(count).fill('write-under-queued-read'));
    }
  });

  it.each(['unknown', '64kb-standard-swizzle'])(
    'meets only boxes that it touches, in the layout %s',
    async (layout) => {
      const { device, texture, upload, ids } = await stage(layout);
      const other = device.createCommandQueue();
      upload(boxOf(0, 0, 100, 100));
      upload(boxOf(100, 0, 200, 100), other);
      texture.readFromSubresource(0, boxOf(200, 0, 256, 100), new Uint8Array(5600));
      expect(ids()).toEqual([]);
      texture.readFromSubresource(0, boxOf(199, 0, 255, 100), new Uint8Array(5600));
      upload(boxOf(99, 99, 100, 100), other);
      expect(ids()).toEqual(['read-before-fence', 'missing-queue-wait']);
    },
  );
});

describe('a wait that nothing can end', () => {
  it('throws without the debug layer too, and changes nothing', async () => {
    const device = await testDevice();
    const [queue, fence] = [device.createCommandQueue({ manual: true }), device.createFence({ name: 'frames' })];
    expect(() => fence.wait(1)).toThrow(/wait for ever for fence 'frames' to reach 1/);
    queue.signal(fence, 1);
    expect(() => device.waitForFences([fence, fence], [0, 1])).toThrow(coded('DXGI_ERROR_INVALID_CALL'));
    expect(() => fence.wait(1, { timeout: 1 })).toThrow(coded('DXGI_ERROR_WAIT_TIMEOUT'));
    const waiting = fence.waitAsync(1);
    queue.step();
    await waiting;
    expect(fence.completedValue).toBe(1n);
  });

  it('is explained by the layer', async () => {
    const { device, queue, fence } = await rig({ manual: true });
    queue.signal(fence, 1);
    expect(() => fence.wait(1)).toThrow(/queue 'main', which is manual/);
    expect(() => fence.wait(2)).toThrow(/No queue has been told to signal 2/);
    const held = device.createCommandQueue({ name: 'held' });
    held.wait(device.createFence(), 1);
    held.signal(fence, 2);
    expect(() => fence.wait(2)).toThrow(/queue 'held', which is held by a wait/);
  });

  it('is a warning after a while, where another task or a new worker could still end it', async () => {
    muteLeaks();
    const { device, fence } = await rig({ debug: { failOn: ['stalled-wait'] } });
    await attachDevice(device.share());
    const now = performance.now.bind(performance);
    vi.spyOn(performance, 'now').mockImplementation(() => now() * 100);
    expect(() => fence.wait(1)).toThrow(/stalled-wait.*signal 1 on fence 'frames'/);
    await expect(fence.waitAsync(1)).rejects.toThrow(/stalled-wait/);
  });
});
