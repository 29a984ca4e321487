import { readdirSync, readlinkSync, statSync, statfsSync, writeFileSync } from 'node:fs';
import { GiB, KiB, MiB, createDevice } from 'resheap';
import { describe, expect, test } from 'vitest';
import { hostBuffer, hostBuffers, pageEverythingOut, testDevice, until } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { differenceFromPattern, firstDifference, pattern } from '../support/patterns.js';
import { Slot, steeredStore } from '../support/stores/steered.js';
import { inWorker, inWorkers, runProgram, temporaryDirectory } from '../support/workers.js';

const STORES = {
  'the default file': () => undefined,
  'a file in a chosen directory': () => ({ type: 'file', directory: temporaryDirectory() }),
  'shared buffers': () => ({ type: 'memory', size: 5 * GiB }),
  "the user's own, synchronous": () => steeredStore({ isAsync: false }).store,
  "the user's own, asynchronous": () => steeredStore().store,
};

test.each(Object.keys(STORES))('%s serves blocking calls, async calls and workers', async (name) => {
  const device = await testDevice({ budget: 2 * MiB, store: STORES[name]() });
  const buffers = hostBuffers(device, 9, 700 * KiB);
  buffers.forEach((buffer, seed) => buffer.write(0, pattern(buffer.size, seed)));
  const check = (device, handles, { differenceFromPattern }) =>
    handles.map((handle, seed) => differenceFromPattern(device.open(handle), seed));
  expect(
    await inWorker(
      device,
      check,
      buffers.map(({ handle }) => handle),
    ),
  ).toEqual(Array(9).fill(-1));
  await device.makeResidentAsync(buffers.slice(0, 4));
  for (const [seed, buffer] of buffers.entries())
    expect(firstDifference(await buffer.mapAsync(), pattern(buffer.size, seed))).toBe(-1);
  expect(device.stats().bytesPagedIn).toBeGreaterThan(9 * 700 * KiB);
});

test.each(['memory', 'file'])('a %s store is charged for the pages written, and says when it is full', async (type) => {
  const device = await testDevice({ budget: 0, store: { type, size: MiB + 64 * KiB } });
  const huge = hostBuffer(device, 5 * GiB);
  huge.write(4 * GiB - 5000, pattern(MiB, 1));
  expect(firstDifference(huge.read(4 * GiB - 5000, new Uint8Array(MiB)), pattern(MiB, 1))).toBe(-1);
  const extra = hostBuffer(device, KiB, { name: 'extra' });
  extra.write(0, pattern(KiB, 2));
  expect(() => device.trim()).toThrow(coded('E_OUTOFMEMORY', /'extra'.*larger size/));
  huge.destroy();
  device.trim();
  expect(differenceFromPattern(extra, 2)).toBe(-1);
});

test("a slow file's calls overlap in the thread pool, and may be short or fail there", async () => {
  const preload = `${temporaryDirectory()}/slow.cjs`;
  writeFileSync(
    preload,
    `const fs = require('node:fs'), { readSync, read } = fs;
    let calls = 0, inFlight = 0, most = 0;
    fs.readSync = (...args) => (Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2), readSync(...args));
    fs.read = (file, bytes, at, length, position, done) => {
      most = Math.max(most, ++inFlight);
      const finish = (...result) => (inFlight--, done(...result));
      if (++calls === 9) setTimeout(finish, 3, Object.assign(new Error('bad sector'), { code: 'EIO' }));
      else setTimeout(read, 3 + (calls % 4), file, bytes, at, Math.min(length, 40000), position, finish);
    };
    module.exports = () => ({ read: (_, target) => target.fill(most).length });`,
  );
  const device = await testDevice({ budget: 4 * MiB });
  const array = device.createPagedArray(Uint8Array, 8 * MiB, { chunkLength: 64 * KiB });
  const contents = pattern(array.length, 1);
  array.write(0, contents);
  pageEverythingOut(device);
  // Loading a source is the way onto the service thread, whose `fs` it then slows.
  const probe = () =>
    device.createPagedArray(Uint8Array, 1, { source: { url: preload } }).read(0, new Uint8Array(1))[0];
  probe();
  const read = () => array.readAsync(0, new Uint8Array(array.length));
  await expect(read()).rejects.toEqual(coded('E_FAIL', /bad sector/));
  expect(firstDifference(await read(), contents)).toBe(-1);
  expect(probe()).toBeGreaterThan(4);
});

async function steered() {
  const { controls, store } = steeredStore();
  const device = await testDevice({ budget: 2 * MiB, store });
  const buffers = hostBuffers(device, 3, MiB);
  buffers.forEach((buffer, seed) => buffer.write(0, pattern(MiB, seed)));
  pageEverythingOut(device);
  return { device, buffers, controls };
}

test("threads that want one object cause one read, and its I/O stalls nobody's hits", async () => {
  const {
    device,
    buffers: [cold, warm],
    controls,
  } = await steered();
  device.acquire({ read: [warm] }).release();
  Atomics.store(controls, Slot.IsHeld, 1);
  const arrived = new Int32Array(new SharedArrayBuffer(4));
  const readers = inWorkers(
    3,
    device,
    (device, { handle, arrived }, { differenceFromPattern }) => {
      Atomics.add(arrived, 0, 1);
      device.acquire({ read: [device.open(handle)] }).release();
      return differenceFromPattern(device.open(handle), 0);
    },
    { handle: cold.handle, arrived },
  );
  await until(() => arrived[0] === 3 && controls[Slot.Reads] === 2);
  device.acquire({ write: [warm] }).release();
  expect(firstDifference(warm.map(), pattern(MiB, 1))).toBe(-1);
  Atomics.store(controls, Slot.IsHeld, 0);
  expect(await readers).toEqual([-1, -1, -1]);
  expect(controls[Slot.Reads]).toBe(2);
});

test('a call that waits for the store can time out or be aborted, and changes nothing', async () => {
  const {
    device,
    buffers: [a],
    controls,
  } = await steered();
  Atomics.store(controls, Slot.IsHeld, 1);
  expect(() => device.acquire({ read: [a] }, { timeout: 5 })).toThrow(coded('DXGI_ERROR_WAIT_TIMEOUT', /store/));
  await expect(device.makeResidentAsync([a], { timeout: 5 })).rejects.toEqual(coded('DXGI_ERROR_WAIT_TIMEOUT'));
  await expect(a.mapAsync(0, null, { signal: AbortSignal.timeout(5) })).rejects.toEqual(coded('E_ABORT'));
  expect(a.residency).toMatchObject({ residencyCount: 0, mapCount: 0, leaseCount: 0 });
  Atomics.store(controls, Slot.IsHeld, 0);
  expect(differenceFromPattern(a, 0)).toBe(-1);
});

test("a failed prefetch surfaces at the object's next use, once", async () => {
  const {
    device,
    buffers: [a],
    controls,
  } = await steered();
  Atomics.store(controls, Slot.FailsReads, 1);
  device.prefetch([a]);
  await until(() => device.stats().storeFailures);
  Atomics.store(controls, Slot.FailsReads, 0);
  expect(() => a.map()).toThrow(
    expect.objectContaining({
      code: 'E_FAIL',
      cause: expect.objectContaining({ code: 'EIO', message: 'the disk is on fire' }),
    }),
  );
  expect(differenceFromPattern(a, 0)).toBe(-1);
});

test.each([
  ['a flipped bit', 'page[12345] ^= 16'],
  ['a flipped bit in a last odd byte', 'page[page.length - 1] ^= page.length % 2'],
  ['a stale page', 'if (pages.has(offset)) return'],
])("%s in the user's store is an error", async (_, damage) => {
  const url = `data:text/javascript,const pages = new Map();
    const each = (move) => (offset, bytes) => { for (let at = 0; at < bytes.length; at += 65536) move(offset + at, bytes.subarray(at, at + 65536)); return bytes.length; };
    export default () => ({ read: each((offset, page) => page.set(pages.get(offset))), write: each((offset, page) => { ${encodeURIComponent(damage)}; pages.set(offset, page); }) })`;
  const device = await testDevice({ store: { type: 'module', url } });
  const buffer = hostBuffer(device, 100 * KiB + 1);
  for (const seed of [1, 2]) {
    buffer.write(0, pattern(buffer.size, seed));
    pageEverythingOut(device);
  }
  const cause = expect.objectContaining({ code: 'EBADMSG' });
  expect(() => buffer.map()).toThrow(expect.objectContaining({ code: 'E_FAIL', cause }));
});

test("closing the device closes the user's store", async () => {
  const { device, controls } = await steered();
  await device.close();
  expect(controls[Slot.Closes]).toBe(1);
});

test('a store that cannot start fails the creation with its cause', async () => {
  const attempt = (store) => expect(createDevice({ store })).rejects;
  await attempt({ type: 'file', directory: `${temporaryDirectory()}/missing` }).toEqual(
    coded('E_INVALIDARG', /ENOENT/),
  );
  await attempt({ type: 'module', url: 'data:text/javascript,export default () => ({})' }).toEqual(
    coded('E_FAIL', /read and write/),
  );
  await attempt({ type: 'module', url: 'data:text/javascript,throw new Error("no licence")' }).toEqual(
    coded('E_FAIL', /no licence/),
  );
  await attempt({ type: 'module', url: 'x.js', options: () => {} }).toEqual(coded('E_INVALIDARG', /structuredClone/));
  await attempt({ type: 'tape' }).toEqual(coded('E_INVALIDARG', /store.type/));
});

describe.skipIf(process.platform !== 'linux')('the store file', () => {
  const TMPFS = 0x01021994;
  const descriptorsIn = (directory) =>
    readdirSync('/proc/self/fd')
      .map((name) => `/proc/self/fd/${name}`)
      .filter((path) => statSync(path, { throwIfNoEntry: false }) && readlinkSync(path).startsWith(directory));

  test('is private, has no name, and holds what was evicted', async () => {
    const directory = temporaryDirectory();
    const device = await testDevice({ budget: 0, store: { type: 'file', directory } });
    hostBuffer(device, MiB).write(0, pattern(MiB, 1));
    const { mode, nlink, size } = statSync(descriptorsIn(directory)[0]);
    expect([mode & 0o777, nlink, size, readdirSync(directory)]).toEqual([0o600, 0, MiB, []]);
    await device.close();
    expect(descriptorsIn(directory)).toEqual([]);
  });

  test('grows by the pages written, however scattered, and uses the room of destroyed objects again', async () => {
    const directory = temporaryDirectory();
    const device = await testDevice({ budget: 4 * MiB, store: { type: 'file', directory } });
    for (const skew of [0, 300 * KiB]) {
      const array = device.createPagedArray(Uint8Array, 200 * MiB, { chunkLength: MiB });
      for (let i = 0; i < 200; i++) array.write(i * MiB + skew, Uint8Array.of(i + 1));
      pageEverythingOut(device);
      for (let i = 0; i < 200; i++) expect(array.read(i * MiB + skew, new Uint8Array(1))[0]).toBe(i + 1);
      expect([statSync(descriptorsIn(directory)[0]).size, device.stats().bytesInStore]).toEqual(
        Array(2).fill(200 * 64 * KiB),
      );
      array.destroy();
    }
  });

  test('is gone after kill -9', async () => {
    const directory = temporaryDirectory();
    const { signal, stdout } = await runProgram(
      `import { createDevice } from 'resheap';
      const device = await createDevice({ budget: 0 });
      device.createCommittedResource({ heapType: 'host', size: 99, resident: false }).write(0, new Uint8Array(99).fill(1));
      console.log(device.stats().bytesPagedOut);
      process.kill(process.pid, 'SIGKILL');`,
      { TMPDIR: directory },
    );
    expect([signal, stdout, readdirSync(directory)]).toEqual(['SIGKILL', '99\n', []]);
  });

  test.skipIf(process.platform !== 'linux' || statfsSync('/dev/shm').type !== TMPFS)(
    'goes to a disk when the temporary directory is RAM',
    async () => {
      const { stdout } = await runProgram(
        `import fs from 'node:fs'; import { createDevice } from 'resheap';
      await createDevice();
      const paths = fs.readdirSync('/proc/self/fd').map((name) => '/proc/self/fd/' + name).filter((path) => fs.existsSync(path));
      console.log(fs.statfsSync(paths.find((path) => fs.readlinkSync(path).includes('resheap-' + process.pid))).type);`,
        { TMPDIR: '/dev/shm' },
      );
      expect(Number(stdout)).toBeGreaterThan(0);
      expect(Number(stdout)).not.toBe(TMPFS);
    },
  );
});
