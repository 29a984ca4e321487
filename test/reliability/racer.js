// One of several workers that use the same buffers at once, each in stripes of its own, and check every word of them.
import assert from 'node:assert/strict';
import { parentPort, workerData } from 'node:worker_threads';
import { attachDevice } from 'resheap';
import { seededRandom } from '../support/random.js';
import { Control, DOOMED, createPooledBuffer, createRacedBuffer } from './race-table.js';

const { shared, poolHandle, arrayHandle, handles, mappers, controls, lane, lanes, seed, budget, isVictim } = workerData;
const STRIPE_WORDS = 3000;
const random = seededRandom(seed);
let device = await attachDevice(shared);
/** The version that this worker last wrote to each buffer. A victim's predecessor may have left anything. */
const versions = new Map();
let lastVersion = 0;

const wordOf = (version, index) => (version ? Math.imul(version, 0x9e3779b1) + index + lane : 0) | 0;

function* stripesOf(buffer) {
  const words = buffer.size / 4;
  for (let begin = lane * STRIPE_WORDS; begin < words; begin += lanes * STRIPE_WORDS)
    yield [begin, Math.min(words, begin + STRIPE_WORDS)];
}

function check(buffer, words, how) {
  const version = versions.get(buffer.handle) ?? (isVictim ? undefined : 0);
  if (version === undefined) return;
  for (const [begin, end] of stripesOf(buffer)) {
    for (let i = begin; i < end; i++)
      if (words[i] !== wordOf(version, i))
        assert.fail(`${how} found ${words[i]}, not ${wordOf(version, i)}, at word ${i} of ${buffer}`);
  }
}

function renew(buffer, words) {
  const version = ++lastVersion;
  for (const [begin, end] of stripesOf(buffer)) for (let i = begin; i < end; i++) words[i] = wordOf(version, i);
  return version;
}

function update(buffer, words, how) {
  check(buffer, words, how);
  versions.set(buffer.handle, renew(buffer, words));
}

const openSlot = (slot = random.int(handles.length)) => device.open(Number(Atomics.load(handles, slot)));
const isPlaced = ({ name }) => name === 'placed' || name === 'pooled';
const openSome = () => Array.from({ length: 1 + random.int(2) }, () => openSlot());

async function lease(acquire) {
  const [write, read] = [openSome(), [openSlot()]];
  const held = await acquire({ read, write });
  try {
    check(read[0], held.view(read[0], Int32Array), 'a read lease');
    for (const buffer of write) update(buffer, held.view(buffer, Int32Array), 'a write lease');
  } finally {
    held.release();
  }
}

/** A buffer must not be destroyed under a mapped view or queued work, so their users keep destroyers away. */
async function withoutDestroyers(use) {
  const slot = random.int(handles.length);
  try {
    if (Atomics.add(mappers, slot, 1) < DOOMED) await use(openSlot(slot));
  } finally {
    Atomics.sub(mappers, slot, 1);
  }
}

const map = (mapBuffer) =>
  withoutDestroyers(async (buffer) => {
    const { buffer: memory, byteOffset } = await mapBuffer(buffer);
    update(buffer, new Int32Array(memory, byteOffset, buffer.size / 4), 'a map');
    buffer.unmap(0, { begin: 0, end: 0 });
  });

/** Others raise and lower the buffer's residency count meanwhile, and memory is compacted around it. */
async function copyOnQueue(buffer) {
  const isManaged = isPlaced(buffer) || random() < 0.3;
  const staging = device.createCommittedResource({ heapType: 'upload', size: buffer.size, resident: false });
  const [queue, list, fence] = [device.createCommandQueue(), device.createCommandList(), device.createFence()];
  try {
    const words = new Int32Array(buffer.size / 4);
    const version = renew(buffer, words);
    staging.write(0, words);
    for (const [begin, end] of stripesOf(buffer))
      list.copyBufferRegion(buffer, 4 * begin, staging, 4 * begin, 4 * (end - begin));
    list.close();
    if (!isManaged) device.makeResident([staging, buffer]);
    queue.executeCommandLists([list], { makeResident: isManaged });
    queue.signal(fence, 1);
    // A wait fails if a list finds no room, and the list is then tried again.
    while (fence.completedValue < 1) await tolerantly(() => fence[random.pick(['wait', 'waitAsync'])](1));
    if (!isManaged) device.evict([buffer]);
    versions.set(buffer.handle, version);
  } finally {
    for (const object of [staging, queue, list, fence]) object.destroy();
  }
}

async function transfer(read, write) {
  const buffer = openSlot();
  const words = new Int32Array(buffer.size / 4);
  check(buffer, await buffer[read](0, words), read);
  const version = renew(buffer, words);
  for (const [begin, end] of stripesOf(buffer)) await buffer[write](4 * begin, words.subarray(begin, end));
  versions.set(buffer.handle, version);
}

function overwriteOwn() {
  const own = device.createCommittedResource({ heapType: 'host', size: 4 * (1 + random.int(50_000)), resident: false });
  try {
    const ones = new Int32Array(own.size / 4).fill(-1);
    own.write(0, ones);
    assert(
      own.read(0, new Int32Array(ones.length)).every((word) => word === -1),
      'a whole write was lost',
    );
    const held = device.acquire({ overwrite: [own] });
    const isZero = held.view(own, Int32Array).every((word) => word === 0);
    held.release();
    assert(isZero, 'an overwrite showed old bytes');
  } finally {
    own.destroy();
  }
}

/** A thread that waits for a fence runs whatever is queued. */
function runOthersQueues() {
  const fence = device.createFence();
  assert.throws(() => fence.wait(1, { timeout: isVictim ? 2 : 0 }), { code: /TIMEOUT|OUTOFMEMORY/ });
  fence.destroy();
}

/** Spends most of its time holding the lock, so that a kill lands there. */
function churn() {
  for (let round = 0; round < 300; round++) {
    const own = device.createCommittedResource({ heapType: 'host', size: 4, resident: false, name: 'churned' });
    device.setResidencyPriority([own], round);
    own.write(0, Uint8Array.of(1));
    own.destroy();
  }
}

/** A victim's maps and residency counts would outlive it, as they belong to the object, so it does only these. */
const ANYONE = [
  () => lease((set) => device.acquire(set)),
  () => lease((set) => device.acquire(set)),
  () => lease((set) => device.acquireAsync(set)),
  () => transfer('read', 'write'),
  () => transfer('readAsync', 'writeAsync'),
  () => device.prefetch(openSome()),
  overwriteOwn,
  () => device.open(poolHandle)[random.pick(['defragment', 'defragmentAsync'])](),
  () => random() < 0.1 && device.open(arrayHandle)[random.pick(['flush', 'flushAsync'])](),
  runOthersQueues,
];

const SURVIVORS = [
  ...ANYONE,
  () => map((buffer) => buffer.map()),
  () => map((buffer) => buffer.map()),
  () => map((buffer) => buffer.mapAsync()),
  () => withoutDestroyers(copyOnQueue),
  function mapAgainstDestroy() {
    const buffer = openSlot();
    buffer.mapOpaque();
    buffer.unmap();
  },
  function residency() {
    const buffer = openSlot();
    if (isPlaced(buffer)) return;
    device.makeResident([buffer]);
    device.evict([buffer]);
  },
  function replace() {
    const slot = random.int(handles.length);
    if (random() < 0.7 || Atomics.compareExchange(mappers, slot, 0, DOOMED)) return;
    const old = openSlot(slot);
    try {
      if (old.name !== 'raced' && old.name !== 'pooled') return;
      const fresh =
        old.name === 'raced' ? createRacedBuffer(device, random) : createPooledBuffer(device.open(poolHandle), random);
      Atomics.store(handles, slot, BigInt(fresh.handle));
      old.destroy();
    } finally {
      Atomics.sub(mappers, slot, DOOMED);
    }
  },
  async function rarely() {
    const choice = random.int(30);
    if (choice < 6)
      device.setBudget(choice ? budget : random.int(budget), device.adapter === 'discrete' ? 'non-local' : 'local');
    if (choice === 6) device.validate();
    if (choice !== 7) return;
    await device.close();
    device = await attachDevice(shared);
  },
];

/** What other workers may cause: a buffer destroyed under a call, or the budget or memory taken up by maps. */
const isExpected = ({ code, message }) =>
  (code === 'E_INVALIDARG' && /destroyed/.test(message)) ||
  (code === 'E_OUTOFMEMORY' && /^(acquire|map|makeResident|defragment|wait)/.test(message));

async function tolerantly(operation) {
  try {
    await operation();
    Atomics.add(controls, Control.Operations, 1);
  } catch (error) {
    if (!isExpected(error)) throw error;
  }
}

parentPort.postMessage('started');
while (!Atomics.load(controls, Control.Stops))
  await tolerantly(isVictim && seed % 2 ? churn : random.pick(isVictim ? ANYONE : SURVIVORS));
for (const slot of handles.keys()) {
  await tolerantly(() => {
    const buffer = openSlot(slot);
    check(buffer, buffer.read(0, new Int32Array(buffer.size / 4)), 'the last read');
  });
}
await device.close();
// Node can deadlock when a thread that has made this much garbage ends by running out of work (nodejs/node#54918).
process.exit();
