import { existsSync, readFileSync, renameSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { KiB, MiB } from 'resheap';
import { describe, expect, test } from 'vitest';
import { pageEverythingOut, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { firstDifference, pattern } from '../support/patterns.js';
import { inWorker, inWorkers, runProgram, temporaryDirectory } from '../support/workers.js';

test('ranges and chunk walks agree with a plain array', async () => {
  const device = await testDevice({ budget: 256 * KiB });
  const operation = fc.record({
    kind: fc.constantFrom('write', 'add', 'overwrite'),
    from: fc.nat(1000),
    to: fc.nat(1000),
  });
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 90_000 }),
      fc.integer({ min: 700, max: 20_000 }),
      fc.array(operation, { maxLength: 6 }),
      (length, chunkLength, operations) => {
        const array = device.createPagedArray(Uint32Array, length, { chunkLength });
        const model = new Uint32Array(length);
        for (const { kind, from, to } of operations) {
          const [begin, end] = [Math.min(from, to), Math.max(from, to)].map((share) =>
            Math.floor((length * share) / 1000),
          );
          const range = model.subarray(begin, end);
          range.forEach((value, i) => (range[i] = (kind === 'add' ? value : 0) + begin + i));
          if (kind === 'write') array.write(begin, range);
          else
            for (const chunk of array.chunks({ access: kind === 'add' ? 'write' : kind, begin, end }))
              chunk.data.forEach((value, i) => (chunk.data[i] = value + chunk.begin + i));
        }
        expect(
          firstDifference(new Uint8Array(array.read(0, new Uint32Array(length)).buffer), new Uint8Array(model.buffer)),
        ).toBe(-1);
        array.destroy();
      },
    ),
    { seed: 1, numRuns: 60 },
  );
  expect(device.stats().objectCount).toBe(0);
});

test('an array may be longer than 2^32', async () => {
  const device = await testDevice();
  const array = device.createPagedArray(Float32Array, 2 ** 33 + 5);
  await array.writeAsync(2 ** 32 - 1, Float32Array.of(1, 2));
  array.write(2 ** 33 + 4, Float32Array.of(3));
  pageEverythingOut(device);
  expect([...(await array.readAsync(2 ** 32 - 2, new Float32Array(4)))]).toEqual([0, 1, 2, 0]);
  for await (const { begin, data } of array.chunksAsync({ access: 'read', begin: 2 ** 33 + 3 }))
    expect([begin, ...data]).toEqual([2 ** 33 + 3, 0, 3]);
  expect.assertions(2);
});

test('leaving a loop early releases its chunk', async () => {
  const array = (await testDevice()).createPagedArray(Uint8Array, 4 * MiB, { name: 'grid' });
  const [first] = array.chunks();
  expect([first.index, array.chunk(0).name, array.chunk(0).residency.leaseCount]).toEqual([0, 'grid[0]', 0]);
});

test('workers walk their parts of a shared array', async () => {
  const device = await testDevice({ budget: 2 * MiB });
  const array = device.createPagedArray(Int32Array, 3_000_000);
  await inWorkers(
    3,
    device,
    (device, { handle, index }) => {
      for (let pass = 0; pass < 4; pass++) {
        for (const { begin, data } of device.open(handle).chunks({ begin: index * 1e6, end: (index + 1) * 1e6 })) {
          for (let i = 0; i < data.length; i++) data[i] += begin + i;
        }
      }
    },
    { handle: array.handle },
  );
  expect(array.read(0, new Int32Array(array.length)).findIndex((value, i) => value !== 4 * i)).toBe(-1);
});

test('bad arguments are named, and create nothing', async () => {
  const device = await testDevice({ maxObjects: 100 });
  const array = device.createPagedArray(Float32Array, 10);
  const calls = [
    [() => device.createPagedArray(Array, 10), /typed array/],
    [() => device.createPagedArray(Float32Array, 2 ** 50), /length/],
    [() => device.createPagedArray(Float32Array, 1000, { chunkLength: 1 }), /100 objects/],
    [() => device.createPagedArray(Float32Array, 10, { access: 'read' }), /file/],
    [() => array.write(0, new Float64Array(1)), /takes a Float32Array, not a Float64Array/],
    [() => array.read(8, new Float32Array(3)), /passes the end/],
    [() => array.chunks({ end: 11 }), /end/],
    [() => array.chunk(1), /index/],
  ];
  for (const [call, message] of calls) expect(call).toThrow(coded('E_INVALIDARG', message));
  expect(() => device.createPagedArray(Float32Array, 99, { chunkLength: 1 })).toThrow(
    coded('E_OUTOFMEMORY', /limit of 100/),
  );
  expect(device.stats().objectCount).toBe(2);
});

describe('an array on a file', () => {
  const SIZE = 3 * MiB + 123;
  async function onFile(options) {
    const file = join(temporaryDirectory(), 'data.raw');
    writeFileSync(file, pattern(SIZE, 1));
    const device = await testDevice({ budget: MiB });
    return {
      device,
      file,
      array: device.createPagedArray(Uint8Array, SIZE - (options?.offset ?? 0), {
        file,
        chunkLength: 100_000,
        ...options,
      }),
    };
  }

  test('is read-only unless asked, and pages straight from the file', async () => {
    const { device, file, array } = await onFile({ offset: 7 });
    expect(firstDifference(array.read(0, new Uint8Array(SIZE - 7)), pattern(SIZE, 1).subarray(7))).toBe(-1);
    for (const change of [
      () => array.write(0, Uint8Array.of(1)),
      () => [...array.chunks({ access: 'write' })],
      () => array.chunk(0).map(),
    ]) {
      expect(change).toThrow(coded('E_INVALIDARG', /read-only/));
    }
    expect(device.stats()).toMatchObject({ bytesPagedOut: 0, bytesInStore: 0 });
    await array.close();
    expect(firstDifference(readFileSync(file), pattern(SIZE, 1))).toBe(-1);
  });

  test.each(['flush', 'flushAsync', 'close', 'destroy', 'closing the device'])(
    'reaches the file on %s, zeros included',
    async (how) => {
      const { device, file, array } = await onFile({ access: 'read-write' });
      const expected = pattern(SIZE, 2).fill(0, MiB);
      for (const { begin, end, data } of array.chunks({ access: 'overwrite' }))
        if (begin < MiB) data.set(expected.subarray(begin, end));
      expect(device.stats().bytesInStore).toBe(0);
      await (how in array ? array[how]() : device.close());
      expect(firstDifference(readFileSync(file), expected)).toBe(-1);
    },
  );

  test('flushes what a lease has written so far, and later what it writes after', async () => {
    const { device, file, array } = await onFile({ access: 'read-write' });
    const lease = device.acquire({ write: [array.chunk(0)] });
    const firstBytes = [200, 201].map((value) => {
      lease.view(array.chunk(0))[0] = value;
      if (value === 201) lease.release();
      array.flush();
      return readFileSync(file)[0];
    });
    expect(firstBytes).toEqual([200, 201]);
  });

  test('outlives its name, and the worker that created it', async () => {
    const { device, file, array } = await onFile({ access: 'read-write' });
    renameSync(file, `${file}.moved`);
    await inWorker(
      device,
      (device, handle, { pattern }) => device.open(handle).write(0, pattern(3 << 20, 2)),
      array.handle,
    );
    await array.close();
    const handle = await inWorker(
      device,
      (device, file) => device.createPagedArray(Uint8Array, 3 << 20, { file }).handle,
      `${file}.moved`,
    );
    expect(firstDifference(device.open(handle).read(0, new Uint8Array(3 * MiB)), pattern(3 * MiB, 2))).toBe(-1);
  });

  test.each(['', 'process.exit(0);'])('is created, and flushed at a normal exit %s', async (ending) => {
    const file = join(temporaryDirectory(), 'new.raw');
    const { code } = await runProgram(
      `import { createDevice } from 'resheap';
      const array = (await createDevice()).createPagedArray(Uint8Array, 5, { file: process.env.FILE, access: 'read-write' });
      array.write(1, Uint8Array.of(7, 8)); ${ending}`,
      { FILE: file },
    );
    expect([code, ...readFileSync(file)]).toEqual([0, 0, 7, 8, 0, 0]);
  });

  test("is flushed after the program's own exit listeners", async () => {
    const file = join(temporaryDirectory(), 'last.raw');
    const { code } = await runProgram(
      `import { createDevice } from 'resheap';
      const array = (await createDevice()).createPagedArray(Uint8Array, 1, { file: process.env.FILE, access: 'read-write' });
      process.on('exit', () => array.write(0, Uint8Array.of(9)));`,
      { FILE: file },
    );
    expect([code, ...readFileSync(file)]).toEqual([0, 9]);
  });

  test('is left as it was, missing, empty or full, by a creation that fails', async () => {
    const device = await testDevice({ maxObjects: 1024 });
    for (let count = 0; count < 1000; count++) device.createFence();
    const [missing, empty, full] = ['missing', 'empty', 'full'].map((name) => join(temporaryDirectory(), name));
    writeFileSync(empty, '');
    writeFileSync(full, pattern(100, 1));
    for (const file of [missing, empty, full]) {
      const options = { file, access: 'read-write', chunkLength: 1 };
      expect(() => device.createPagedArray(Uint8Array, 100, options)).toThrow(coded('E_OUTOFMEMORY', /live objects/));
    }
    expect([existsSync(missing), readFileSync(empty).length]).toEqual([false, 0]);
    expect(firstDifference(readFileSync(full), pattern(100, 1))).toBe(-1);
  });

  test('refuses a file that is missing or short, and leaves it alone', async () => {
    const { device, file } = await onFile();
    expect(() => device.createPagedArray(Uint8Array, 1, { file: `${file}.not` })).toThrow(
      coded('E_INVALIDARG', /ENOENT/),
    );
    expect(() => device.createPagedArray(Uint8Array, SIZE + 1, { file, access: 'read-write' })).toThrow(
      coded('E_INVALIDARG', /holds 3145851 bytes/),
    );
    expect([existsSync(`${file}.not`), readFileSync(file).length]).toEqual([false, SIZE]);
  });

  test('keeps its changes while the file is cut short, and flushes once it is whole again', async () => {
    const { device, file, array } = await onFile({ access: 'read-write' });
    array.write(2 * MiB, Uint8Array.of(0, 0, 0));
    truncateSync(file, MiB);
    expect(() => array.read(3 * MiB, new Uint8Array(1))).toThrow(coded('E_FAIL', /too short/));
    await expect(device.close()).rejects.toEqual(coded('E_FAIL', /cut/));
    writeFileSync(file, pattern(SIZE, 1));
    await device.close();
    expect(firstDifference(readFileSync(file), pattern(SIZE, 1).fill(0, 2 * MiB, 2 * MiB + 3))).toBe(-1);
  });
});
