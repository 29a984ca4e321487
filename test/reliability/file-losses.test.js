// A flush or close that returns means that the file has every write.
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { KiB, attachDevice, createDevice } from 'resheap';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Removal, Word } from '../../assembly/base/abi.ts';
import { pageEverythingOut, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { inWorker, runProgram, startWorker, temporaryDirectory } from '../support/workers.js';

const SIZE = 128 * KiB;
const EIO = Object.assign(new Error('EIO: i/o error, fsync'), { code: 'EIO' });

async function written() {
  const file = join(temporaryDirectory(), 'array.raw');
  const device = await testDevice();
  const array = device.createPagedArray(Uint8Array, SIZE, { file, access: 'read-write', chunkLength: 64 * KiB });
  array.write(5, Uint8Array.of(7));
  return { file, device, array };
}

function spyOn(name) {
  const spy = vi.spyOn(fs, name);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

/**
 * As on Linux, the next sync drops what was written, and is the only one to say so. An async one says so when `report`
 * is called.
 */
function failNextSync(method) {
  const drop = (descriptor) => fs.writeSync(descriptor, Buffer.alloc(SIZE), 0, SIZE, 0);
  return new Promise((resolve) => {
    spyOn(method).mockImplementationOnce((descriptor, done) => {
      drop(descriptor);
      if (!done) throw EIO;
      resolve({ report: () => done(EIO) });
    });
  });
}

describe('after a failed sync', () => {
  test('the next flush writes again what is in memory, on whichever thread', async () => {
    const { file, device, array } = await written();
    failNextSync('fsyncSync');
    expect(() => array.flush()).toThrow(coded('E_FAIL', /EIO/));
    await inWorker(device, (device, handle) => device.open(handle).flush(), array.handle);
    expect(fs.readFileSync(file)[5]).toBe(7);
  });

  test('so does the flush of another array on the file', async () => {
    const { file, device, array } = await written();
    const other = device.createPagedArray(Uint8Array, 1, { file, offset: SIZE - 1, access: 'read-write' });
    array.destroy();
    const neighbour = device.createPagedArray(Uint8Array, 10, { file, access: 'read-write' });
    neighbour.write(5, Uint8Array.of(9));
    pageEverythingOut(device);
    failNextSync('fsyncSync');
    expect(() => other.flush()).toThrow(coded('E_FAIL', /EIO/));
    other.flush();
    for (const call of ['flush', 'destroy']) expect(() => neighbour[call]()).toThrow(coded('E_FAIL', /bytes 0 to 10 /));
  });

  test.each(['flush', 'flushAsync'])('a %s is true though the failure has yet to be reported', async (call) => {
    const { file, array } = await written();
    const failing = failNextSync('fsync');
    const first = array.flushAsync();
    const { report } = await failing;
    const second = Promise.resolve(array[call]()).then(() => fs.readFileSync(file)[5]);
    await new Promise((resolve) => setTimeout(resolve, 20));
    report();
    await expect(first).rejects.toEqual(coded('E_FAIL', /EIO/));
    expect(await second).toBe(7);
  });

  test.each(['flush', 'flushAsync'])("a thread's first %s waits to hear of another's failure", async (call) => {
    const { device, array } = await written();
    pageEverythingOut(device);
    const failing = failNextSync('fsync');
    const first = array.flushAsync().catch((error) => error);
    const { report } = await failing;
    const { said, result } = startWorker(
      device,
      async (device, { handle, call }, { say }) => {
        say();
        return (async () => device.open(handle)[call]())().then(
          () => 'returned',
          (error) => error.message,
        );
      },
      { handle: array.handle, call },
    );
    await said;
    await new Promise((resolve) => setTimeout(resolve, 100));
    report();
    expect(await result).toMatch(/bytes 0 to 65536 /);
    expect(await first).toEqual(coded('E_FAIL', /bytes 0 to 65536 /));
    await expect(array.close()).rejects.toEqual(coded('E_FAIL', /bytes 0 to 65536 /));
  });

  test('writes that had left memory fail every flush, and the rest can be saved', async () => {
    const { file, device, array } = await written();
    pageEverythingOut(device);
    array.write(SIZE - 1, Uint8Array.of(8));
    failNextSync('fsyncSync');
    const loss = coded('E_FAIL', /bytes 0 to 65536 /);
    expect(() => array.flush()).toThrow(loss);
    await expect(array.flushAsync()).rejects.toEqual(loss);
    expect(array.read(SIZE - 1, new Uint8Array(1))[0]).toBe(8);
    await expect(device.close()).rejects.toEqual(loss);
    expect(device.removedReason).toBeDefined();
    expect([fs.readFileSync(file)[SIZE - 1], fs.readdirSync(dirname(file))]).toEqual([8, ['array.raw']]);
  });

  test('what an earlier flush made safe is not called lost', async () => {
    const { device, array } = await written();
    array.flush();
    pageEverythingOut(device);
    spyOn('fsyncSync').mockImplementationOnce(() => {
      throw EIO;
    });
    expect(() => array.flush()).toThrow(coded('E_FAIL', /Nothing is lost/));
    array.flush();
  });
});

describe.each([
  ['deleted', (file) => fs.rmSync(file)],
  ['replaced', (file) => (fs.writeFileSync(`${file}.new`, ''), fs.renameSync(`${file}.new`, file))],
])('a file that has been %s', (word, lose) => {
  const loss = coded('E_FAIL', new RegExp(`array.raw has been ${word}`));

  test('fails a close, which leaves the array to be saved, and then one that gives it up', async () => {
    const { file, device, array } = await written();
    lose(file);
    await expect(device.close()).rejects.toEqual(loss);
    expect(array.read(5, new Uint8Array(1))[0]).toBe(7);
    await expect(array.close()).rejects.toEqual(loss);
    expect(() => array.read(5, new Uint8Array(1))).toThrow(/destroyed/);
    await device.close();
  });

  test('fails a flush, but not the close of an array that had been flushed', async () => {
    const { file, array } = await written();
    array.flush();
    lose(file);
    expect(() => array.flush()).toThrow(loss);
    await array.close();
  });
});

test("a new file's directory is synced", async () => {
  const synced = [];
  spyOn('fsyncSync').mockImplementation((descriptor) => synced.push(fs.fstatSync(descriptor).ino));
  const { file } = await written();
  expect(synced).toContain(fs.statSync(dirname(file)).ino);
});

test('closing a device whose owner has been terminated flushes it', async () => {
  const file = join(temporaryDirectory(), 'array.raw');
  const { worker, said } = startWorker(
    undefined,
    async (_, file, { createDevice, say }) => {
      const device = await createDevice();
      const array = device.createPagedArray(Uint8Array, 2, { file, access: 'read-write' });
      array.write(0, Uint8Array.of(1));
      say([device.share(), array.handle]);
      await new Promise(() => setInterval(() => {}, 1000));
    },
    file,
  );
  const [shared, handle] = await said;
  const device = await attachDevice(shared);
  device.open(handle).write(1, Uint8Array.of(2));
  await worker.terminate();
  await device.close();
  expect([...fs.readFileSync(file), ...fs.readdirSync(dirname(file))]).toEqual([1, 2, 'array.raw']);
});

describe('closing a device whose tables are no longer whole', () => {
  async function corrupted() {
    const file = join(temporaryDirectory(), 'array.raw');
    const device = await createDevice();
    device
      .createPagedArray(Uint8Array, SIZE, { file, access: 'read-write', chunkLength: 100_000 })
      .write(99_999, Uint8Array.of(7, 8));
    // As the next thread to take the lock does, if it finds the tables corrupt.
    new Int32Array(device.share().memory.buffer)[Word.Removal / 4] = Removal.Corrupt;
    return { file, device };
  }

  test('saves what is in memory', async () => {
    const { file, device } = await corrupted();
    await device.close();
    expect([...fs.readFileSync(file).subarray(99_999, 100_001), ...fs.readdirSync(dirname(file))]).toEqual([
      7,
      8,
      'array.raw',
    ]);
  });

  test('rejects if it cannot', async () => {
    const { device } = await corrupted();
    failNextSync('fsyncSync');
    await expect(device.close()).rejects.toEqual(coded('DXGI_ERROR_DEVICE_REMOVED', /were lost/));
    await device.close();
  });
});

/** A program that runs `body` with `open()` making a two-byte array on the file, on its main thread or on a worker. */
async function runWithFile(body, isOnWorker) {
  const file = join(temporaryDirectory(), 'exit.raw');
  const source = `import('resheap').then(async ({ createDevice }) => {
    const device = await createDevice();
    const open = () => device.createPagedArray(Uint8Array, 2, { file: process.env.FILE, access: 'read-write' });
    ${body} })`;
  const launcher =
    "import { Worker } from 'node:worker_threads'; new Worker(process.env.SOURCE, { eval: true }).on('error', () => {});";
  const { code, stderr } = await runProgram(isOnWorker ? launcher : source, { FILE: file, SOURCE: source });
  return {
    code,
    stderr,
    bytes: fs.existsSync(file) && [...fs.readFileSync(file)],
    names: fs.readdirSync(dirname(file)),
  };
}

describe.each([false, true])('at exit (on a worker: %s)', (isOnWorker) => {
  const write = 'array.write(1, Uint8Array.of(9))';
  test.each([
    ['added just before', `const array = open(); process.on('exit', () => ${write}); process.exit();`],
    ['that exits itself', `const array = open(); process.prependListener('exit', () => (${write}, process.exit()));`],
    ['that opens the array', `process.on('exit', () => { const array = open(); ${write}; });`],
  ])('the write of a listener %s is in the file', async (_, body) => {
    expect(await runWithFile(body, isOnWorker)).toEqual({ code: 0, stderr: '', bytes: [0, 9], names: ['exit.raw'] });
  });
});

test('an exit that loses writes says so', async () => {
  const { code, stderr } = await runWithFile(
    "open().write(0, Uint8Array.of(1)); (await import('node:fs')).rmSync(process.env.FILE);",
  );
  expect([code, stderr]).toEqual([1, expect.stringContaining('has been deleted')]);
});

test("a thread's exit flush passes over an array that is destroyed meanwhile", async () => {
  const { stderr, bytes } =
    await runWithFile(`const array = open(), fs = (await import('node:fs')).default, { fsyncSync } = fs;
    array.write(0, Uint8Array.of(1));
    fs.fsyncSync = () => ((fs.fsyncSync = fsyncSync), array.destroy());`);
  expect([stderr, bytes]).toEqual(['', [1, 0]]);
});
