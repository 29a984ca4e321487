// Arrays over one file: within a device they see each other's writes, and between devices no two write the same bytes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { KiB, MiB } from 'resheap';
import { describe, expect, onTestFinished, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { firstDifference, pattern } from '../support/patterns.js';
import { seededRandom } from '../support/random.js';
import { inWorker, inWorkers, runProgram, startWorker, temporaryDirectory } from '../support/workers.js';

const SIZE = 600 * KiB;

function patternFile(size = SIZE) {
  const file = join(temporaryDirectory(), 'data.raw');
  fs.writeFileSync(file, pattern(size, 1));
  return file;
}

const writable = (device, file, length = SIZE, more = {}) =>
  device.createPagedArray(Uint8Array, length, { file, access: 'read-write', ...more });
const byteAt = (array, index) => array.read(index, new Uint8Array(1))[0];
const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

describe('within a device', () => {
  test.each([1, 2, 3, 4])('overlapping arrays agree with one plain array under random calls, seed %i', async (seed) => {
    const file = patternFile();
    const paths = [file, `${file}.symbolic`, join(temporaryDirectory(), 'hard')];
    fs.symlinkSync(file, paths[1]);
    fs.linkSync(file, paths[2]);
    const device = await testDevice({ budget: seed % 2 ? MiB : 8 * MiB });
    const random = seededRandom(seed);
    const { int: below, pick } = random;
    const expected = pattern(SIZE, 1);
    const [views, leases] = [[], []];
    let refusals = 0;

    function open() {
      const Type = pick([Uint8Array, Int16Array, Uint32Array]);
      const offset = pick([0, 0, below(SIZE / 2)]);
      const width = Type.BYTES_PER_ELEMENT;
      const length = Math.floor(((SIZE - offset) * pick([1, 1, 0.3])) / width);
      const options = {
        file: pick(paths),
        offset,
        access: pick(['read', 'read-write', 'read-write']),
        chunkLength: pick([9000, 16384, 50_000]),
      };
      views.push({ array: device.createPagedArray(Type, length, options), offset, width });
    }
    async function transfer({ array, offset, width }) {
      const begin = below(array.length);
      const data = new array.type(1 + below(Math.min(array.length - begin, pick([8, 200_000]))));
      const at = offset + begin * width;
      if (array.isReadOnly || random() < 0.5) {
        await array[pick(['read', 'readAsync'])](begin, data);
        expect(firstDifference(bytesOf(data), expected.subarray(at, at + data.byteLength))).toBe(-1);
      } else {
        bytesOf(data).set(pattern(data.byteLength, below(1000)));
        await array[pick(['write', 'writeAsync'])](begin, data);
        expected.set(bytesOf(data), at);
      }
    }
    function lease(view) {
      const { array, offset, width } = view;
      const index = below(array.chunkCount);
      const chunk = array.chunk(index);
      const at = offset + index * array.chunkLength * width;
      const access = array.isReadOnly ? 'read' : pick(['read', 'write', 'overwrite']);
      const rivals = leases.filter(
        (other) => other.view !== view && other.at < at + chunk.size && at < other.at + other.data.length,
      );
      const isPinned = chunk.residency.leaseCount || rivals.length || leases.some((other) => other.chunk === chunk);
      let held;
      try {
        held = device.acquire({ [access]: [chunk] });
      } catch (error) {
        refusals++;
        // Only chunks of different bounds are refused, here or where a lease is their guest.
        expect(leases.some((other) => other.at !== at || other.data.length !== chunk.size)).toBe(true);
        return expect(error).toEqual(coded('DXGI_ERROR_INVALID_CALL', /same bytes/));
      }
      if (access === 'overwrite' && !isPinned && held.view(chunk).every((byte) => !byte))
        expected.fill(0, at, at + chunk.size);
      leases.push({ view, chunk, held, access, at, data: held.view(chunk) });
    }

    for (let step = 0; step < 500; step++) {
      while (views.length < 4) open();
      const view = pick(views);
      const choice = random();
      if (choice < 0.5) await transfer(view);
      else if (choice < 0.7 && leases.length < 3) lease(view);
      else if (choice < 0.88) leases.splice(below(leases.length), 1)[0]?.held.release();
      else if (choice < 0.93) device.prefetch([view.array.chunk(below(view.array.chunkCount))]);
      else if (choice < 0.97 && !view.array.isReadOnly) {
        view.array.flush();
        const range = [view.offset, view.offset + view.array.length * view.width];
        expect(firstDifference(fs.readFileSync(file).subarray(...range), expected.subarray(...range))).toBe(-1);
      } else if (!leases.some((other) => other.view === view)) {
        try {
          view.array.destroy();
          views.splice(views.indexOf(view), 1);
        } catch (error) {
          expect(error).toEqual(coded('DXGI_ERROR_INVALID_CALL', /uses its memory/));
        }
      }
      for (const { access, at, data } of leases) {
        expect(firstDifference(data, expected.subarray(at, at + data.length))).toBe(-1);
        const index = below(data.length);
        if (access !== 'read') expected[at + index] = data[index] = below(256);
      }
    }
    expect(refusals).toBeGreaterThan(0);
    device.validate();
    await device.close();
    expect(firstDifference(fs.readFileSync(file), expected)).toBe(-1);
  });

  test('a sweep of a read-only array can write its results through another', async () => {
    const file = patternFile();
    const messages = [];
    const device = await testDevice({ budget: MiB, debug: ({ id }) => messages.push(id) });
    const reader = device.createPagedArray(Uint8Array, SIZE, { file, chunkLength: 70_000 });
    const writer = writable(device, file);
    for (const { begin, data } of reader.chunks({ access: 'read' }))
      writer.write(
        begin,
        data.map((value) => ~value),
      );
    writer.flush();
    expect(
      firstDifference(
        fs.readFileSync(file),
        pattern(SIZE, 1).map((value) => ~value),
      ),
    ).toBe(-1);
    expect(messages).toEqual([]);
  });

  test.each(['read', 'read-write'])('sweeps of a %s array and a writer of its bytes can be zipped', async (access) => {
    const file = patternFile(4 * MiB);
    const messages = [];
    const device = await testDevice({ budget: MiB, debug: ({ id }) => messages.push(id) });
    const reader = device.createPagedArray(Uint32Array, MiB, { file, access });
    const writer = writable(device, file, 4 * MiB);
    const invert = (from, to) => bytesOf(from).forEach((byte, at) => (to[at] = ~byte));
    for (const order of [1, -1]) {
      const sweeps = [reader.chunks({ access: 'read' }), writer.chunks()];
      for (let index = 0; index < writer.chunkCount; index++) {
        const turns = [];
        for (const side of order > 0 ? [0, 1] : [1, 0]) turns[side] = sweeps[side].next().value;
        invert(turns[0].data, turns[1].data);
      }
      for (const sweep of sweeps) sweep.return();
    }
    for (let index = 0; index < writer.chunkCount; index++) {
      const [from, to] = [reader.chunk(index), writer.chunk(index)];
      const lease = device.acquire({ read: [from], overwrite: [to] });
      invert(lease.view(from), lease.view(to));
      lease.release();
    }
    writer.flush();
    const expected = pattern(4 * MiB, 1).map((byte) => ~byte);
    expect(firstDifference(fs.readFileSync(file), expected)).toBe(-1);
    expect(messages).toEqual([]);
  });

  test('a lease outlives the array whose memory it shared', async () => {
    const file = patternFile();
    const device = await testDevice();
    const [a, b] = [writable(device, file), writable(device, file)];
    const [first, second] = [a, b].map((array) => device.acquire({ write: [array.chunk(0)] }));
    const view = second.view(b.chunk(0));
    first.view(a.chunk(0))[0] = 1;
    first.release();
    a.destroy();
    view[1] = view[0] + 1;
    second.release();
    b.flush();
    expect([...fs.readFileSync(file).subarray(0, 2)]).toEqual([1, 2]);
  });

  test('maps and residency are refused beside a writer, until it lets go', async () => {
    const file = patternFile();
    const device = await testDevice();
    const [a, b] = ['a', 'b'].map((name) => writable(device, file, SIZE, { name }));
    const refusal = coded('DXGI_ERROR_INVALID_CALL', /'b\[0]'.*'a\[0]'|'a\[0]'.*'b\[0]'/);
    device.acquire({ read: [a.chunk(0), b.chunk(0)] }).release();
    a.chunk(0).map()[3] = 7;
    expect(byteAt(b, 3)).toBe(7);
    expect(() => device.makeResident([b.chunk(0)])).toThrow(refusal);
    a.chunk(0).unmap();
    device.makeResident([b.chunk(0)]);
    expect(() => a.chunk(0).map()).toThrow(refusal);
    a.write(3, Uint8Array.of(8));
    b.destroy();
    expect(a.chunk(0).map()[3]).toBe(8);
  });

  test('workers lose no update, each through an array of its own', async () => {
    const file = join(temporaryDirectory(), 'counts.raw');
    const device = await testDevice({ budget: MiB });
    const total = device.createPagedArray(Int32Array, 8, { file, access: 'read-write' });
    await inWorkers(
      3,
      device,
      (device, { file, index }) => {
        const array = device.createPagedArray(Int32Array, 8 - index, { file, access: 'read-write' });
        for (let round = 0; round < 150; round++) {
          for (const { data } of array.chunks()) data[0]++;
          array.write(
            1 + index,
            array.read(1 + index, new Int32Array(1)).map((count) => count + 1),
          );
        }
        array.destroy();
      },
      { file },
    );
    expect([...total.read(0, new Int32Array(4))]).toEqual([450, 150, 150, 150]);
  });

  test.runIf(process.platform === 'linux')('they share a descriptor, which closes with the last', async () => {
    const file = patternFile();
    const device = await testDevice();
    const descriptors = () =>
      fs
        .readdirSync('/proc/self/fd')
        .filter((fd) => fs.statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false })?.ino === fs.statSync(file).ino);
    const arrays = Array.from({ length: 20 }, (_, index) =>
      writable(device, file, 10, { offset: index * 10, access: index % 2 ? 'read-write' : 'read' }),
    );
    expect(arrays.map((array) => byteAt(array, 0))).toEqual(arrays.map((_, index) => pattern(SIZE, 1)[index * 10]));
    expect(descriptors()).toHaveLength(1);
    for (const array of arrays) array.destroy();
    expect(descriptors()).toHaveLength(0);
  });
});

describe('between devices', () => {
  const TAKEN = coded('E_INVALIDARG', /another device.*open for writing/);
  const WRITER = `import { createDevice } from 'resheap';
    const { FILE, OFFSET, LENGTH } = process.env;
    const device = await createDevice();
    try {
      device.createPagedArray(Uint8Array, +LENGTH, { file: FILE, offset: +OFFSET, access: 'read-write' }).write(0, new Uint8Array(+LENGTH).fill(7));
      console.log('open');
    } catch (error) {
      console.log(error.code);
    }
    process.stdin.resume();`;

  /** A process that keeps bytes open for writing until its input ends. */
  async function startWriter(file, offset, length, env) {
    const options = {
      cwd: new URL('../..', import.meta.url),
      env: { ...process.env, FILE: file, OFFSET: offset, LENGTH: length, ...env },
    };
    const child = spawn(process.execPath, ['--input-type=module', '-e', WRITER], options);
    onTestFinished(() => void child.kill());
    const said = String((await once(child.stdout, 'data'))[0]).trim();
    return { said, end: (signal) => (signal ? child.kill(signal) : child.stdin.end(), once(child, 'exit')) };
  }

  test('only the same bytes are refused, only for writing, and only until they are closed', async () => {
    const file = patternFile();
    const link = join(temporaryDirectory(), 'hard');
    fs.linkSync(file, link);
    const [first, second] = [await testDevice(), await testDevice()];
    const array = writable(first, file, 100);
    for (const path of [file, link]) expect(() => writable(second, path, 10, { offset: 99 })).toThrow(TAKEN);
    writable(second, link, 10, { offset: 100 }).write(0, Uint8Array.of(2));
    array.write(99, Uint8Array.of(1));
    array.flush();
    expect(byteAt(second.createPagedArray(Uint8Array, 100, { file }), 99)).toBe(1);
    await inWorker(first, (device, handle) => device.open(handle).destroy(), array.handle);
    writable(second, file, 10).write(0, Uint8Array.of(3));
    await second.close();
    expect([0, 99, 100].map((index) => fs.readFileSync(file)[index])).toEqual([3, 1, 2]);
    expect([file, link].flatMap((path) => fs.readdirSync(dirname(path)))).toEqual(['data.raw', 'hard']);
  });

  test('of processes that start at once, one gets the same bytes, and all get their own', async () => {
    const file = patternFile(300);
    const writers = await Promise.all([0, 50, 200].map((offset) => startWriter(file, offset, 100)));
    expect(writers.map(({ said }) => said).sort()).toEqual(['E_INVALIDARG', 'open', 'open']);
    await Promise.all(writers.map(({ end }) => end()));
    expect([99, 299].map((index) => fs.readFileSync(file)[index])).toEqual([7, 7]);
    expect(fs.readdirSync(dirname(file))).toEqual(['data.raw']);
  });

  test('a process with another temporary directory is seen, and blocks nothing once killed', async () => {
    const file = patternFile();
    const device = await testDevice();
    const writer = await startWriter(file, 0, 100, { TMPDIR: temporaryDirectory() });
    expect(() => writable(device, file)).toThrow(TAKEN);
    await writer.end('SIGKILL');
    writable(device, file).destroy();
    expect(fs.readdirSync(dirname(file))).toEqual(['data.raw']);
  });

  /** Changes one part of the name under which the only writer has put its claim beside the file. */
  function disguiseWriter(file, position, value) {
    const board = join(
      dirname(file),
      fs.readdirSync(dirname(file)).find((name) => name.startsWith('.')),
    );
    const [name] = fs.readdirSync(board);
    const disguised = join(board, name.split('_').with(position, value).join('_'));
    fs.renameSync(join(board, name), disguised);
    return disguised;
  }

  test.runIf(process.platform === 'linux')('a killed process whose id is used again blocks nothing', async () => {
    const file = patternFile();
    await (await startWriter(file, 0, 100, { TMPDIR: temporaryDirectory() })).end('SIGKILL');
    disguiseWriter(file, 1, process.ppid);
    writable(await testDevice(), file).destroy();
    expect(fs.readdirSync(dirname(file))).toEqual(['data.raw']);
  });

  test('a claim from another container holds for as long as it is touched', async () => {
    const file = patternFile();
    const device = await testDevice();
    await (await startWriter(file, 0, 100, { TMPDIR: temporaryDirectory() })).end('SIGKILL');
    const { worker, said } = startWorker(
      undefined,
      async (_, directory, { say }) => {
        const { utimesSync } = process.getBuiltinModule('node:fs');
        say(void setInterval(() => utimesSync(directory, new Date(), new Date()), 10));
      },
      disguiseWriter(file, 0, '0123456789ab'),
    );
    await said;
    expect(() => writable(device, file)).toThrow(TAKEN);
    await worker.terminate();
    writable(device, file).destroy();
    expect(fs.readdirSync(dirname(file))).toEqual(['data.raw']);
  });

  test('the device of a terminated worker blocks nothing, here or in another process', async () => {
    const file = patternFile();
    const device = await testDevice();
    const { worker, said } = startWorker(
      undefined,
      async (_, file, { createDevice, say }) => {
        (await createDevice()).createPagedArray(Uint8Array, 1, { file, access: 'read-write' });
        say();
        await new Promise(() => setInterval(() => {}, 1000));
      },
      file,
    );
    await said;
    expect(() => writable(device, file)).toThrow(TAKEN);
    await worker.terminate();
    const { code } = await runProgram(
      `import { createDevice } from 'resheap';
      (await createDevice()).createPagedArray(Uint8Array, 1, { file: process.env.FILE, access: 'read-write' });`,
      { FILE: file },
    );
    expect(code).toBe(0);
    writable(device, file).destroy();
  });
});
