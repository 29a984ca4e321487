import { once } from 'node:events';
import { openAsBlob, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { inspect } from 'node:util';
import { Worker } from 'node:worker_threads';
import { KiB, MiB } from 'resheap';
import { describe, expect, onTestFinished, test } from 'vitest';
import { pageEverythingOut, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { firstDifference, pattern } from '../support/patterns.js';
import { Slot, sharedBytes, url } from '../support/stores/shared-bytes.js';
import { inWorker, runProgram, temporaryDirectory } from '../support/workers.js';

const SIZE = 3 * MiB + 1234;
const CONTENTS = pattern(SIZE, 1);
const chunkLength = 300 * KiB;
const worker = () => new Worker(new URL(url), { workerData: 'serves a source' });
const arrayOn = (device, source, more) => device.createPagedArray(Uint8Array, SIZE, { source, chunkLength, ...more });
const contentsOf = (array) => array.read(0, new Uint8Array(array.length));
const contentsOfAsync = (array) => array.readAsync(0, new Uint8Array(array.length));

/** Holds sevens. If `crashes` is 1, its first read takes the service thread down. */
function crashingArray(device, crashes) {
  const url = `data:text/javascript,export default (crashes) => ({ read(_, target) {
    if (!Atomics.exchange(crashes, 0, 0)) return target.fill(7).length;
    return new Promise(() => setTimeout(() => { throw 1; })); } })`;
  return arrayOn(device, { url, options: new Int32Array(new SharedArrayBuffer(4)).fill(crashes) });
}

/** `meddle` may answer a request itself, and says so. */
async function fileServer(meddle = () => false) {
  const state = { etag: '"1"', requests: [] };
  const server = createServer((request, response) => {
    if (meddle(response, state.requests.push(request))) return;
    const [first, last] = request.headers.range.match(/\d+/g).map(Number);
    response.writeHead(206, { ETag: state.etag, 'Content-Range': `bytes ${first}-${last}/${SIZE}` });
    response.end(CONTENTS.subarray(first, last + 1));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(state, { host: `127.0.0.1:${server.address().port}` });
}

test.each([
  ['a Blob', () => new Blob([CONTENTS])],
  ['a File', () => new File([CONTENTS], 'bytes')],
  ['a module', () => ({ url, options: sharedBytes(CONTENTS) })],
  ['workers', () => ({ worker, threads: 2, options: sharedBytes(CONTENTS) })],
])('%s serves blocking calls, async calls and workers', async (_, source) => {
  const device = await testDevice({ budget: MiB });
  const array = arrayOn(device, source());
  expect(firstDifference(contentsOf(array), CONTENTS)).toBe(-1);
  expect(firstDifference(await contentsOfAsync(array), CONTENTS)).toBe(-1);
  const read = (device, handle) => device.open(handle).read(5000, new Uint8Array(2 ** 21));
  expect(firstDifference(await inWorker(device, read, array.handle), CONTENTS.subarray(5000, 5000 + 2 * MiB))).toBe(-1);
});

test("a worker's array takes large options, works while the owner blocks, and outlives the worker", async () => {
  const device = await testDevice({ budget: MiB });
  const handle = new Float64Array(new SharedArrayBuffer(16));
  const done = new Int32Array(handle.buffer, 8);
  const url = `data:text/javascript,export default ({ blob }) => ({ async read(offset, target) {
    target.set(new Uint8Array(await blob.slice(offset, offset + target.length).arrayBuffer())); return target.length; } })`;
  const create = (device, { url, handle, bytes }) => {
    const source = { url, options: { blob: new Blob([bytes]), note: 'x'.repeat(1e5) } };
    const array = device.createPagedArray(Uint8Array, bytes.length, { source });
    handle[0] = array.handle;
    Atomics.store(new Int32Array(handle.buffer), 2, 1 + array.read(77, new Uint8Array(1))[0]);
    Atomics.notify(new Int32Array(handle.buffer), 2);
  };
  const ended = inWorker(device, create, { url, handle, bytes: CONTENTS });
  Atomics.wait(done, 0, 0, 20_000);
  expect(done[0]).toBe(1 + CONTENTS[77]);
  await ended;
  expect(firstDifference(contentsOf(device.open(handle[0])), CONTENTS)).toBe(-1);
});

describe('a source on the calling thread', () => {
  const read = async (offset, target) => (target.set(CONTENTS.subarray(offset, offset + target.length)), target.length);

  test('serves async calls, and tells a blocking one to be async', async () => {
    const array = arrayOn(await testDevice({ budget: MiB }), read);
    expect(() => contentsOf(array)).toThrow(coded('E_FAIL', /Use async calls/));
    expect(firstDifference(await contentsOfAsync(array), CONTENTS)).toBe(-1);
  });

  test('has its own error as the cause', async () => {
    const error = new RangeError('no such tile');
    const array = arrayOn(await testDevice(), () => Promise.reject(error));
    expect((await contentsOfAsync(array).catch((failure) => failure)).cause).toBe(error);
  });

  test.each([
    ['as it is', (blob) => blob],
    ['sliced', (blob) => blob.slice(0, blob.size)],
    ['in a File', (blob) => new File([blob], 'bytes')],
    ['behind bytes in memory', (blob) => new Blob([CONTENTS.subarray(0, -9), blob.slice(blob.size - 9)])],
  ])('may be a blob from openAsBlob, %s', async (_, derive) => {
    const path = `${temporaryDirectory()}/bytes`;
    writeFileSync(path, CONTENTS);
    const array = arrayOn(await testDevice(), derive(await openAsBlob(path)));
    expect(firstDifference(await contentsOfAsync(array), CONTENTS)).toBe(-1);
  });
});

describe('a source that is written', () => {
  const FORMS = { module: { url }, worker: { worker } };
  const cases = Object.keys(FORMS).flatMap((form) => [0, MiB].map((budget) => [form, budget]));

  test.each(cases)('as a %s under a budget of %i, gets whole chunks, its flush and its close', async (form, budget) => {
    const device = await testDevice({ budget });
    const options = sharedBytes(pattern(SIZE + 7, 2), { delayMs: 0, borrows: !budget });
    const expected = options.cached.slice();
    const array = arrayOn(
      device,
      { ...FORMS[form], options, wholeChunks: true },
      { access: 'read-write', offset: 7, chunkLength: 1100 * KiB },
    );
    const write = (at, length) => {
      array.write(at, CONTENTS.subarray(0, length));
      expected.set(CONTENTS.subarray(0, length), 7 + at);
    };
    write(1000 * KiB, 300 * KiB);
    array.flush();
    expect(firstDifference(options.durable, expected)).toBe(-1);
    write(SIZE - 10, 10);
    await array.close();
    expect(firstDifference(options.durable, expected)).toBe(-1);
    expect([Slot.PartCalls, Slot.Flushes, Slot.Closes].map((slot) => options.counts[slot])).toEqual([0, 2, 1]);
  });

  test('is written again after a flush that failed, whose error keeps its causes', async () => {
    const device = await testDevice();
    const options = sharedBytes(new Uint8Array(SIZE));
    const array = arrayOn(device, { url, options }, { access: 'read-write' });
    array.write(0, CONTENTS);
    options.counts[Slot.FailsFlush] = 1;
    const cause = expect.objectContaining({ cause: expect.objectContaining({ code: 'EIO', message: 'bad sector' }) });
    expect(() => array.flush()).toThrow(expect.objectContaining({ code: 'E_FAIL', cause }));
    await device.close();
    expect(firstDifference(options.durable, CONTENTS)).toBe(-1);
  });

  test('takes no write while one that timed out may still land', async () => {
    const device = await testDevice({ storeTimeout: 20 });
    const url = `data:text/javascript,export default (gate) => ({ read: (_, target) => target.length,
      async write(_, [first, ...rest]) { await Atomics.waitAsync(gate, 0, 0).value; gate[1] = first; return 1 + rest.length; } })`;
    const gate = new Int32Array(new SharedArrayBuffer(8));
    const array = device.createPagedArray(Uint8Array, 9, { source: { url, options: gate }, access: 'read-write' });
    array.write(0, Uint8Array.of(1));
    expect(() => array.flush()).toThrow(coded('E_FAIL', /did not finish in 20 ms/));
    array.write(0, Uint8Array.of(2));
    expect(() => array.flush()).toThrow(coded('E_FAIL', /may still land/));
    Atomics.store(gate, 0, 1);
    Atomics.notify(gate, 0);
    await expect.poll(() => array.flushAsync().then(() => gate[1])).toBe(2);
  });

  test.each(['', 'process.exit()'])('is flushed when the program ends, by %j', async (ending) => {
    const path = `${temporaryDirectory()}/flushed`;
    const url = `data:text/javascript,import fs from 'node:fs/promises'; let kept; export default (path) => ({
      read: (_, target) => target.length, write: (_, source) => (kept = source).length, flush: () => fs.writeFile(path, kept) })`;
    await runProgram(`import { createDevice } from 'resheap';
      const source = ${JSON.stringify({ url, options: path })};
      (await createDevice()).createPagedArray(Uint8Array, 3, { source, access: 'read-write' }).write(1, Uint8Array.of(7));
      ${ending}`);
    expect([...readFileSync(path)]).toEqual([0, 7, 0]);
  });
});

describe('a URL', () => {
  test('is read through failures that pass', async () => {
    const { host } = await fileServer((response, number) => {
      if (number === 1) return response.writeHead(503).end();
      if (number === 3) return response.destroy();
      if (number === 5)
        return (response.writeHead(206, { 'Content-Length': 999 }).write('ab', () => response.destroy()), true);
    });
    const array = arrayOn(await testDevice(), new URL(`http://${host}/bytes`));
    expect(firstDifference(await contentsOfAsync(array), CONTENTS)).toBe(-1);
  });

  test.each([0, 1])('never mixes two versions, across %i restarts of the service thread', async (restarts) => {
    const server = await fileServer();
    const device = await testDevice();
    const array = arrayOn(device, `http://${server.host}/bytes`);
    const unchanged = arrayOn(device, `http://${(await fileServer()).host}/bytes`);
    for (const one of [array, unchanged]) await one.readAsync(0, new Uint8Array(1));
    await crashingArray(device, restarts).readAsync(0, new Uint8Array(1));
    expect(firstDifference(await contentsOfAsync(unchanged), CONTENTS)).toBe(-1);
    server.etag = '"2"';
    await expect(contentsOfAsync(array)).rejects.toEqual(coded('E_FAIL', /has changed/));
  });

  test.each([200, 403, 404])('that answers %i fails at once, and shows no credential', async (status) => {
    const { host, requests } = await fileServer((response) => response.writeHead(status).end(CONTENTS));
    const device = await testDevice();
    const array = arrayOn(device, {
      http: `http://me:secret@${host}/bytes?key=secret`,
      headers: { 'X-Key': 'secret' },
    });
    const error = await array.readAsync(0, new Uint8Array(1)).catch((failure) => failure);
    expect(error).toEqual(coded('E_FAIL', new RegExp(`${host}/bytes .* ${status}`)));
    expect(requests.map(({ headers }) => [headers.authorization, headers['x-key']])).toEqual([
      [`Basic ${btoa('me:secret')}`, 'secret'],
    ]);
    expect(inspect([error, array, device, device.dump()], { depth: 9 })).not.toContain('secret');
    expect(Buffer.from(device.memory.buffer).indexOf('secret', 0, 'utf16le')).toBe(-1);
  });
});

test('a source is opened again by the service thread that follows one which it took down', async () => {
  const device = await testDevice();
  const array = crashingArray(device, 1);
  expect([...(await array.readAsync(0, new Uint8Array(1)))]).toEqual([7]);
  pageEverythingOut(device);
  expect([...array.read(0, new Uint8Array(1))]).toEqual([7]);
});

test('a worker that fails to load says why', async () => {
  const array = arrayOn(await testDevice(), { worker: () => new Worker('throw new Error("typo")', { eval: true }) });
  for (const attempt of [1, 2])
    await expect(contentsOfAsync(array), `attempt ${attempt}`).rejects.toEqual(coded('E_FAIL', /typo/));
});

test('a bad source is refused', async () => {
  const device = await testDevice();
  for (const [source, message, more] of [
    ['bytes.bin', /http: or https:/],
    [{ http: 'http://127.0.0.1/', headers: { Key: 'a\nb' } }, /valid headers/],
    [7, /must be an object/],
    [{}, /source.url/],
    [{ read: 1 }, /must be a function/],
    [{ worker: () => 1 }, /returns a Worker/],
    [{ url, options: () => {} }, /structuredClone/],
    [{ url, wholeChunk: true }, /wholeChunk'/],
    [new Blob(['short']), /holds 5 bytes/],
    [new Blob([CONTENTS]), /only be read/, { access: 'read-write' }],
  ])
    expect(() => arrayOn(device, source, more)).toThrow(coded('E_INVALIDARG', message));
  expect(device.stats().objectCount).toBe(0);
});
