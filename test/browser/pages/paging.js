import { MiB, createDevice } from 'resheap';
import { failureOf } from './support.js';

const BUDGET = 4 * MiB;
const valueAt = (index, seed) => Math.imul(index + 1, 2654435761) ^ seed;

function fill({ begin, data }, seed) {
  for (let i = 0; i < data.length; i++) data[i] = valueAt(begin + i, seed);
}

function countWrong({ begin, data }, seed) {
  let wrong = 0;
  for (let i = 0; i < data.length; i++) if (data[i] !== valueAt(begin + i, seed)) wrong++;
  return wrong;
}

/** This thread's device, and its array of several times the budget. */
let kept;

export async function write({ seed = 1, isSync = false, times = 6, ...options } = {}) {
  const device = await createDevice({ budget: BUDGET, ...options });
  // The last chunk ends within a page.
  const array = device.createPagedArray(Int32Array, (times * BUDGET) / 4 - 1000, { chunkLength: MiB / 8 });
  kept = { device, array, seed, isSync };
  if (isSync) for (const chunk of array.chunks({ access: 'write' })) fill(chunk, seed);
  else for await (const chunk of array.chunksAsync({ access: 'write' })) fill(chunk, seed);
}

export async function check() {
  const { device, array, seed, isSync } = kept;
  let wrong = 0;
  if (isSync) for (const chunk of array.chunks({ access: 'read' })) wrong += countWrong(chunk, seed);
  else for await (const chunk of array.chunksAsync({ access: 'read' })) wrong += countWrong(chunk, seed);
  device.validate();
  const { bytesPagedIn, peakBytesInMemory } = device.stats();
  return { wrong, didPage: bytesPagedIn >= array.length * 4 - BUDGET, keptBudget: peakBytesInMemory <= BUDGET };
}

/** Reads an early and a late chunk from the store, without waiting. */
export async function syncReads() {
  const { device, array } = kept;
  device.setBudget(0);
  await device.trimAsync();
  device.setBudget(BUDGET);
  const read = (begin) => failureOf(() => array.read(begin, new Int32Array(1)));
  return [await read(101 * array.chunkLength), await read(array.length - BUDGET)];
}

export const bytesBeyondBudget = () => kept.device.stats().bytesBeyondBudget;

export const close = () => kept.device.close();

export async function storeFiles() {
  return Array.fromAsync((await navigator.storage.getDirectory()).keys());
}

export async function roundTrip(options) {
  await write(options);
  const result = await check();
  const files = await storeFiles().catch(() => []);
  await close();
  return { ...result, fileCount: files.length };
}

/** Terminates the service thread twice, with most of the array in its file. */
export async function outliveService() {
  const workers = [];
  globalThis.Worker = class extends Worker {
    constructor(...values) {
      workers.push(super(...values));
    }
  };
  await write();
  const results = [];
  for (let kills = 0; kills < 2; kills++) {
    workers[kills].terminate();
    // Chromium lets a busy worker run on for a while.
    while (!workers[kills + 1]) await new Promise((resolve) => setTimeout(resolve, 10));
    results.push(await check());
  }
  const before = await storeFiles();
  await close();
  return { results, starts: workers.length, fileCounts: [before.length, (await storeFiles()).length] };
}

export const creationFailure = (options) => failureOf(async () => (await createDevice(options)).close());

export const shareFailure = () => failureOf(async () => (await createDevice()).share());

export async function withoutOpfs(options) {
  navigator.storage.getDirectory = () => Promise.reject(new DOMException('Storage is off.', 'SecurityError'));
  return roundTrip(options);
}

/** Calls that do not block, on objects in memory and in the store. */
export async function syncCalls() {
  const device = await createDevice({ budget: BUDGET });
  const tile = device.createCommittedResource({ heapType: 'host', size: MiB, resident: false });
  const touch = () => device.acquire({ write: [tile] }).release();
  const fresh = await failureOf(() => tile.write(0, Uint8Array.of(42)));
  const inMemory = await failureOf(touch);
  const pageOut = async () => {
    device.setBudget(0);
    await device.trimAsync();
    device.setBudget(BUDGET);
  };
  await pageOut();
  // Large enough that the store cannot answer within the moment for which the call spins.
  const large = device.createCommittedResource({ heapType: 'host', size: 64 * MiB });
  large.map().fill(1);
  large.unmap();
  device.evict([large]);
  await pageOut();
  const inStore = await failureOf(() => large.map());
  const [first] = await tile.mapAsync();
  await device.close();
  return { fresh, inMemory, inStore, first };
}

/** Writes until the store is full. Then checks all that was written, with a budget that needs no more room in it. */
export async function overfill() {
  const failure = await failureOf(() => write({ times: 8 }));
  const { device, array, seed } = kept;
  device.setBudget(16 * BUDGET);
  const chunks = [];
  for await (const chunk of array.chunksAsync({ access: 'read' })) {
    chunks.push(countWrong(chunk, seed) === 0 ? 'w' : chunk.data.every((value) => value === 0) ? '0' : '?');
  }
  return { failure, chunks: chunks.join('') };
}

/** In a worker without isolation, whose own file then reports counts that cannot be true. */
export async function withWriteCount(count) {
  globalThis.FileSystemSyncAccessHandle.prototype.write = () => count;
  return overfill();
}
