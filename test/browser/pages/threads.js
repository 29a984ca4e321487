import { MiB, attachDevice, createDevice } from 'resheap';
import { failureOf, inWorker, sleep, start, until } from './support.js';

const newFlags = () => new Int32Array(new SharedArrayBuffer(16));
const newTile = (device, size = MiB) => device.createCommittedResource({ heapType: 'host', size, resident: false });

export async function addToAll(shared, handle, passes) {
  const device = await attachDevice(shared);
  for (let pass = 0; pass < passes; pass++) {
    for (const { data } of device.open(handle).chunks({ access: 'write' })) {
      for (let i = 0; i < data.length; i += 1024) Atomics.add(data, i, 1);
    }
  }
  await device.close();
}

/** Returns the different totals that the workers left. */
export async function workersShare(workers, passes) {
  const device = await createDevice({ budget: 4 * MiB });
  const array = device.createPagedArray(Int32Array, 4 * MiB, { chunkLength: MiB / 8 });
  await Promise.all(Array.from({ length: workers }, () => inWorker('addToAll', device.share(), array.handle, passes)));
  const totals = new Set();
  for await (const { data } of array.chunksAsync({ access: 'read' }))
    for (let i = 0; i < data.length; i += 1024) totals.add(data[i]);
  device.validate();
  const { bytesPagedIn, threadsLost } = device.stats();
  await device.close();
  return { totals: [...totals], didPage: bytesPagedIn > 16 * MiB, threadsLost };
}

function churnOnce(device, common) {
  const own = device.createCommittedResource({ heapType: 'host', size: 4096 });
  own.map()[0] = 1;
  own.unmap();
  own.destroy();
  common.map();
  common.unmap();
  device.acquire({ read: [common] }).release();
}

export async function churn(shared, handle, flags) {
  const device = await attachDevice(shared);
  const common = device.open(handle);
  Atomics.add(flags, 0, 1);
  while (!Atomics.load(flags, 1)) churnOnce(device, common);
  await device.close();
}

export async function contend(rounds) {
  const device = await createDevice();
  const common = device.createCommittedResource({ heapType: 'host', size: MiB });
  const flags = newFlags();
  const workers = [0, 1, 2].map(() => inWorker('churn', device.share(), common.handle, flags));
  await until(() => Atomics.load(flags, 0) === workers.length);
  const failure = await failureOf(() => {
    for (let i = 0; i < rounds; i++) churnOnce(device, common);
  });
  Atomics.store(flags, 1, 1);
  await Promise.all(workers);
  device.validate();
  const { objectCount } = device.stats();
  await device.close();
  return { failure, objectCount };
}

export async function holdLease(shared, handle) {
  const device = await attachDevice(shared);
  const tile = device.open(handle);
  device.acquire({ write: [tile] }).view(tile)[0] = 7;
}

export async function acquireBlocking(shared, handle, flags) {
  const device = await attachDevice(shared);
  Atomics.store(flags, 0, 1);
  device.acquire({ write: [device.open(handle)] }).release();
  await device.close();
}

export async function deadLeaseHolder() {
  const device = await createDevice({ budget: MiB });
  const [held, wanted] = [newTile(device), newTile(device)];
  const holder = start('holdLease', device.share(), held.handle);
  await holder.result;
  const flags = newFlags();
  let isServed = false;
  const waiting = inWorker('acquireBlocking', device.share(), wanted.handle, flags).then(() => (isServed = true));
  await until(() => Atomics.load(flags, 0));
  await sleep(300);
  const wasServedEarly = isServed;
  holder.worker.terminate();
  await waiting;
  const [byte] = await held.mapAsync();
  device.validate();
  const { threadsLost } = device.stats();
  await device.close();
  return { wasServedEarly, byte, threadsLost };
}

/** With many objects, nearly all of this thread's time is spent holding the lock. */
export async function validateForever(shared, flags) {
  const device = await attachDevice(shared);
  for (;;) {
    device.validate();
    Atomics.store(flags, 2, 1);
  }
}

export async function deadLockHolder(pauseMs) {
  const device = await createDevice();
  const common = device.createCommittedResource({ heapType: 'host', size: MiB });
  for (let i = 0; i < 50_000; i++) newTile(device, 4096);
  const flags = newFlags();
  const survivor = inWorker('churn', device.share(), common.handle, flags);
  await until(() => Atomics.load(flags, 0));
  const holder = start('validateForever', device.share(), flags);
  await until(() => Atomics.load(flags, 2));
  holder.worker.terminate();
  await sleep(pauseMs);
  newTile(device);
  Atomics.store(flags, 1, 1);
  await survivor;
  await until(() => device.stats().threadsLost);
  device.validate();
  const { threadsLost } = device.stats();
  await device.close();
  return { threadsLost };
}

export async function ownDevice() {
  const device = await createDevice();
  return { shared: device.share(), handle: device.createBarrier(2).handle };
}

export async function waitAtBarrier({ shared, handle }, flags) {
  const barrier = (await attachDevice(shared)).open(handle);
  Atomics.store(flags, 0, 1);
  return failureOf(() => barrier.wait());
}

/** This thread never attaches, so no event loop is left to hear of the death but the guest's watcher. */
export async function deadOwner() {
  const owner = start('ownDevice');
  const flags = newFlags();
  const guest = inWorker('waitAtBarrier', await owner.result, flags);
  await until(() => Atomics.load(flags, 0));
  owner.worker.terminate();
  return guest;
}
