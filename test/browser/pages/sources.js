import { MiB, createDevice } from 'resheap';
import { failureOf, sleep, until } from './support.js';

const LENGTH = (3 * MiB) / 4 + 100;
const values = (seed = 0) => Int32Array.from({ length: LENGTH }, (_, i) => i + seed);

async function fileHandle(name) {
  return (await navigator.storage.getDirectory()).getFileHandle(name, { create: true });
}

const SOURCES = {
  blob: () => new File([values()], 'values'),
  function: () => (offset, target) => {
    target.set(new Uint8Array(values().buffer, offset, target.length));
    return target.length;
  },
  handle: () => fileHandle('kept'),
  worker: () => ({ worker: () => new Worker('/source-worker.js', { type: 'module' }), options: new Blob([values()]) }),
};

async function countWrong(array, seed, isSync) {
  const target = new Int32Array(LENGTH);
  return (await array[isSync ? 'read' : 'readAsync'](0, target)).filter((value, i) => value !== i + seed).length;
}

export async function readSource(kind, { seed = 0, isSync = false } = {}) {
  const device = await createDevice({ budget: MiB });
  const array = device.createPagedArray(Int32Array, LENGTH, { source: await SOURCES[kind]() });
  return countWrong(array, seed, isSync).finally(() => device.close());
}

/** Without isolation, the thread whose calls fail is also the one whose reads are under way. */
export async function failBesideRead() {
  const device = await createDevice({ budget: 4 * MiB });
  let [reads, finish] = [0];
  const gate = new Promise((resolve) => (finish = resolve));
  const source = async (_, target) => (reads++, await gate, target.fill(7).length);
  const array = device.createPagedArray(Uint8Array, 9, { source });
  const reading = array.readAsync(0, new Uint8Array(1));
  await until(() => reads);
  const { code } = await failureOf(() => device.acquire({ read: [array.chunk(0)] }));
  await sleep(100);
  finish();
  const [byte] = await reading;
  device.validate();
  return { code, byte, reads };
}

/** Writes the file through one array after another. The last is flushed, and left open. */
export async function writeHandle(seed, isSync = false) {
  const device = await createDevice({ budget: MiB });
  const source = await SOURCES.handle();
  const open = () => device.createPagedArray(Int32Array, LENGTH, { source, access: 'read-write' });
  const first = open();
  await first.writeAsync(0, values(1));
  let wrong = await countWrong(first, 1, isSync);
  await first.close();
  const second = open();
  wrong += await countWrong(second, 1, isSync);
  await second[isSync ? 'write' : 'writeAsync'](0, values(seed));
  await second[isSync ? 'flush' : 'flushAsync']();
  return wrong;
}

export async function readUrl(url, begin) {
  const device = await createDevice({ budget: MiB });
  const array = device.createPagedArray(Uint8Array, begin + 4, { source: url });
  const bytes = await array.readAsync(begin, new Uint8Array(4)).finally(() => device.close());
  return String.fromCharCode(...bytes);
}
