// What must work wherever Node's API is offered. It is CommonJS so that Jest can load it as it is.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');
const { MessageChannel, Worker } = require('node:worker_threads');

const MiB = 2 ** 20;
const LENGTH = 2 * MiB;

function start(task, data) {
  const worker = new Worker(join(__dirname, 'worker.mjs'), { workerData: { task, ...data } });
  return { worker, said: once(worker, 'message').then(([message]) => message) };
}

function assertCounts(values, offset = 0) {
  assert.equal(values.length, LENGTH);
  assert.equal(
    values.findIndex((value, index) => value !== index + offset),
    -1,
  );
}

const counting = () => Int32Array.from({ length: LENGTH }, (_, index) => index);

/** Returns the scenarios for one thread, and those with workers. Each has a device whose arrays must page. */
module.exports = ({ attachDevice, createDevice }, directory) => {
  const FILE_STORE = { type: 'file', directory };
  const MEMORY_STORE = { type: 'memory', size: 64 * MiB };
  const withDevice = (store, scenario, options) => async () => {
    const device = await createDevice({ budget: 2 * MiB, store, ...options });
    const file = join(directory, `${Math.random().toString(36).slice(2)}.raw`);
    await scenario(device, file).finally(() => device.close());
  };

  async function pageAsync(device) {
    const array = device.createPagedArray(Int32Array, LENGTH);
    await array.writeAsync(0, counting());
    assertCounts(await array.readAsync(0, new Int32Array(LENGTH)));
    assertCounts(array.read(0, new Int32Array(LENGTH)));
    assert.ok(device.stats().bytesPagedIn > 0);
    array.destroy();
  }

  async function addOnWorkers(device, array) {
    array.write(0, counting());
    const data = { shared: device.share(), handle: array.handle, barrier: device.createBarrier(2).handle };
    await Promise.all([0, 1].map((part) => start('add', { ...data, part }).said));
    assertCounts(array.read(0, new Int32Array(LENGTH)), 3);
  }
  const addInStore = (device) => addOnWorkers(device, device.createPagedArray(Int32Array, LENGTH));
  const assertFile = (file, offset) =>
    assertCounts(new Int32Array(new Uint8Array(fs.readFileSync(file)).buffer), offset);

  const alone = {
    'async paging to a file': withDevice(FILE_STORE, pageAsync),
    'async paging to memory': withDevice(MEMORY_STORE, pageAsync),
    'the debug layer': withDevice(FILE_STORE, pageAsync, { debug: true }),
    'a file array': withDevice(FILE_STORE, async (device, file) => {
      const array = device.createPagedArray(Int32Array, LENGTH, { file, access: 'read-write' });
      array.write(0, counting());
      array.flush();
      assertFile(file);
      await array.writeAsync(
        0,
        counting().map((value) => value + 1),
      );
      await array.close();
      assertFile(file, 1);
      const reader = device.createPagedArray(Int32Array, LENGTH, { file: pathToFileURL(file) });
      let chunks = 0;
      for await (const { begin, data } of reader.chunksAsync()) chunks += data[0] === begin + 1;
      assert.equal(chunks, LENGTH / reader.chunkLength);
    }),
    streams: withDevice(FILE_STORE, async (device) => {
      const [from, to] = [0, 1].map(() => device.createPagedArray(Int32Array, LENGTH));
      from.write(0, counting());
      await from.readable().pipeTo(to.writable());
      assertCounts(to.read(0, new Int32Array(LENGTH)));
    }),
    'a queue': withDevice(FILE_STORE, async (device) => {
      const [queue, fence] = [device.createCommandQueue(), device.createFence()];
      queue.signal(fence, 1);
      await fence.waitAsync(1);
      queue.signal(fence, 2);
      fence.wait(2);
    }),
    'attaching to a clone': withDevice(FILE_STORE, async (device) => {
      const { port1, port2 } = new MessageChannel();
      port1.postMessage(device.share());
      const [shared] = await once(port2, 'message');
      port1.close();
      await (await attachDevice(shared)).close();
    }),
  };

  const threaded = {
    'workers on a file store': withDevice(FILE_STORE, addInStore),
    'workers on a memory store': withDevice(MEMORY_STORE, addInStore),
    'workers on a file array': withDevice(FILE_STORE, async (device, file) => {
      const array = device.createPagedArray(Int32Array, LENGTH, { file, access: 'read-write' });
      await addOnWorkers(device, array);
      await array.close();
      assertFile(file, 3);
    }),
    'a source module': withDevice(FILE_STORE, async (device) => {
      const source = { url: pathToFileURL(join(__dirname, 'source.mjs')), options: { byte: 7 } };
      assert.equal(device.createPagedArray(Uint8Array, 9, { source }).read(8, new Uint8Array(1))[0], 7);
    }),
    "a worker's device": async () => {
      const { worker, said } = start('own', { store: FILE_STORE, length: LENGTH });
      const { shared, handle } = await said;
      const device = await attachDevice(shared);
      assertCounts(device.open(handle).read(0, new Int32Array(LENGTH)));
      await device.close();
      await worker.terminate();
    },
    'a terminated lease holder': withDevice(FILE_STORE, async (device) => {
      const [held, wanted] = [0, 1].map(() => device.createPagedArray(Uint8Array, 2 * MiB, { chunkLength: 2 * MiB }));
      const { worker, said } = start('hold', { shared: device.share(), handle: held.handle });
      await said;
      const acquire = (timeout) => device.acquire({ write: [wanted.chunk(0)] }, { timeout }).release();
      // While it lives, however silent, its lease stands.
      assert.throws(() => acquire(400), { code: 'DXGI_ERROR_WAIT_TIMEOUT' });
      void worker.terminate();
      acquire(20_000);
      assert.equal(held.read(2 * MiB - 1, new Uint8Array(1))[0], 9);
      device.validate();
    }),
  };

  /** For where threads cannot work. */
  const refusals = {
    'attaching is refused': withDevice(FILE_STORE, async (device) => {
      await assert.rejects(start('hold', { shared: device.share() }).said, /cannot be shared: .*worker's end/);
    }),
    'sharing is refused': () =>
      assert.rejects(start('own', { store: FILE_STORE, length: LENGTH }).said, /cannot be shared: .*worker's end/),
    'a source module is refused': withDevice(FILE_STORE, async (device) => {
      const array = device.createPagedArray(Uint8Array, 9, { source: { url: join(__dirname, 'source.mjs') } });
      assert.throws(() => array.read(0, new Uint8Array(1)), /needs the service thread/);
      await assert.rejects(array.readAsync(0, new Uint8Array(1)), /needs the service thread/);
    }),
  };
  return { alone, threaded, refusals };
};
