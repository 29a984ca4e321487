import { MiB, createDevice } from 'resheap';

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
