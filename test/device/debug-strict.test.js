import { execFileSync } from 'node:child_process';
import { KiB, MemoryError, createDevice } from 'resheap';
import { createGrid } from 'resheap/grid';
import { expect, it } from 'vitest';
import { testDevice } from '../support/devices.js';
import { rig } from './debug-support.js';

/** Runs lines of a module with a real stack, which the test runner would rewrite. */
const run = (...lines) =>
  execFileSync(process.execPath, ['--input-type=module', '-e', lines.join('\n')], { encoding: 'utf8' });

it.each([
  ['leaks', ['warning', 'error']],
  ['warnings', ['error', 'error']],
  [['wide-read-range'], ['error', 'warning']],
])('failOn %j makes those warnings errors', async (failOn, severities) => {
  const messages = [];
  const device = await createDevice({ debug: { failOn, onMessage: (message) => messages.push(message) } });
  const buffer = device.createCommittedResource({ heapType: 'readback', size: 16 });
  buffer.map();
  buffer.unmap(0, { begin: 0, end: 0 });
  await device.close();
  expect(messages.map(({ id }) => id)).toEqual(['wide-read-range', 'live-object']);
  expect(messages.map(({ severity }) => severity)).toEqual(severities);
});

it('a leaked grid is reported once, without the fence inside it', async () => {
  const messages = [];
  const device = await createDevice({ debug: ({ text }) => messages.push(text) });
  createGrid(device, Float32Array, [4, 4], { name: 'u' });
  await device.close();
  expect(messages).toEqual([expect.stringMatching(/array 'u'.* was alive/)]);
});

it('a leak fails close, which still closes', async () => {
  const device = await createDevice({ debug: { failOn: 'leaks' } });
  device.createFence({ name: 'lost' });
  await expect(device.close()).rejects.toThrow(/live-object.*'lost'.*created at .*debug-strict\.test\.js:\d+/);
  expect(() => device.createFence()).toThrow(/closed/);
});

it.each([{ failOn: 'leak' }, { failOn: ['read-before-fence'] }, { strict: true }, { onMessage: 1 }])(
  'refuses the option %j',
  async (debug) => {
    const error = await createDevice({ debug }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(MemoryError);
    expect(error.code).toBe('E_INVALIDARG');
  },
);

it('a leak points at the line that created it, on whichever thread', () => {
  const guest = `import('resheap').then(async ({ attachDevice }) => {
    const device = await attachDevice((await import('node:worker_threads')).workerData);
    (function inWorker() { device.createFence({ name: 'd' }); })();
  });`;
  const printed = run(
    "import { createDevice } from 'resheap'; import { Worker } from 'node:worker_threads';",
    'const device = await createDevice({ debug: (leak) => console.log(leak.objectName, leak.createdAt) });',
    "const pool = device.createPool({ heapType: 'host', name: 'a' });",
    "pool.allocate({ size: 1, name: 'b' });",
    "device.acquire({ read: [device.createPagedArray(Uint8Array, 9, { name: 'c' }).chunk(0)] });",
    `await new Promise((end) => new Worker(${JSON.stringify(guest)}, { eval: true, workerData: device.share() }).on('exit', end));`,
    'await device.close();',
  );
  for (const pattern of [/^a .*:3:/m, /^b .*:4:/m, /^c .*:5:/m, /^c\[0] .*:5:/m, /^d inWorker .*:3:/m])
    expect(printed).toMatch(pattern);
});

it("an error's stack reaches the caller's line, also after a wait", () => {
  const printed = run(
    "import { createDevice } from 'resheap'; const device = await createDevice();",
    "const buffer = device.createCommittedResource({ heapType: 'host', size: 1, resident: false });",
    'function evictTwice() { device.evict([buffer]); }',
    'async function waitInVain() { await device.createFence().waitAsync(1, { timeout: 1 }); }',
    'Error.stackTraceLimit = 3;',
    'try { evictTwice(); } catch ({ stack }) { console.log(stack, Error.stackTraceLimit); }',
    'await waitInVain().catch(({ stack }) => console.log(stack));',
  );
  expect(printed).toMatch(/at evictTwice .* 3\n.*timed out.*at async waitInVain/s);
});

it('a stray write to a placed resource names its heap', async () => {
  const { device, messages } = await rig();
  const heap = device.createHeap({ heapType: 'host', size: 64 * KiB, name: 'level' });
  const placed = device.createPlacedResource(heap, 0, { size: 16 });
  const view = placed.map();
  placed.unmap();
  view[0] = 1;
  device.validate();
  expect(messages).toMatchObject([{ id: 'write-after-unmap', text: expect.stringContaining("heap 'level'") }]);
});

it('device.copy takes a traced view at either end, and other calls say what to use', async () => {
  const device = await testDevice();
  const buffer = device.createCommittedResource({ heapType: 'upload', size: 4096 });
  const traced = buffer.mapTraced();
  const view = traced.view(Float32Array);
  const [source, target] = [Float32Array.from({ length: 512 }, (_, index) => index), new Float32Array(512)];
  device.copy(view.subarray(16), source);
  expect(traced.report()).toMatchObject({ fullLines: 32, uncachedReads: 0 });
  device.copy(view.subarray(32), view.subarray(16, 528));
  device.copy(target, view.subarray(32, 544));
  expect(target).toEqual(source);
  expect(() => device.copy(view.subarray(0, 511), source)).toThrow(/2048 bytes and a target of only 2044/);
  expect(() => buffer.write(0, view)).toThrow(/not a traced view: use its slice/);
});

it('a lease gives its views by access', async () => {
  const device = await testDevice();
  const [a, b, c] = [4, 8, 12].map((size) => device.createCommittedResource({ heapType: 'host', size }));
  for (const call of ['acquire', 'acquireAsync']) {
    const lease = await device[call]({ overwrite: [c], write: [b], read: [a] });
    expect(lease.views(Int32Array)).toEqual({
      read: [new Int32Array(1)],
      write: [new Int32Array(2), new Int32Array(3)],
    });
    lease.release();
  }
});
