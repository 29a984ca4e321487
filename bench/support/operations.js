// Every public operation, as a loop that runs anywhere. Each entry sets itself up and returns one step, which may be
// async.
import {
  KiB,
  MiB,
  createDevice,
  createUploadRing,
  createVirtualBlock,
  getCopyableFootprints,
  getResourceTiling,
} from 'resheap';
import { timed } from './measure.js';

const TEXTURE = { dimension: 'texture2d', format: 'R8G8B8A8_UNORM', width: 512, height: 512, mipLevels: 0 };
const TEXEL = { left: 3, right: 4, top: 3, bottom: 4, front: 0, back: 1 };

function operationsOn(device) {
  const buffer = (size = 64 * KiB, resident = false) =>
    device.createCommittedResource({ heapType: 'host', size, resident });
  const filled = (size) => {
    const created = buffer(size);
    created.write(0, new Uint8Array(size).fill(1));
    return created;
  };
  const texture = () => device.createCommittedResource({ heapType: 'host', ...TEXTURE });
  const heap = () => device.createHeap({ heapType: 'host', size: MiB });
  const array = () => device.createPagedArray(Float32Array, 4 * MiB);
  const queued = (record, queue = device.createCommandQueue(), fence = device.createFence()) => {
    let value = 0;
    return (wait = 'wait') => {
      record(queue, fence, ++value);
      return fence[wait](value);
    };
  };
  const listed = (record, options, list = device.createCommandList()) =>
    queued((queue, fence, value) => {
      if (value > 1) list.reset();
      record(list);
      list.close();
      queue.executeCommandLists([list], options);
      queue.signal(fence, value);
    });

  return {
    'create + destroy, buffer of 1 byte': () => () => buffer(1, true).destroy(),
    'create + destroy, evicted buffer of 64 GiB': () => () => buffer(65536 * MiB).destroy(),
    'create + destroy, texture with mips': () => () => texture().destroy(),
    'create + destroy, heap': () => () => heap().destroy(),
    'create + destroy, placed':
      (within = heap()) =>
      () =>
        device.createPlacedResource(within, 0, { size: 256 }).destroy(),
    'create + destroy, pooled':
      (pool = device.createPool({ heapType: 'host' })) =>
      () =>
        pool.allocate(256).destroy(),
    'create + destroy, reserved 8 GiB': () => () => device.createReservedResource({ size: 8192 * MiB }).destroy(),
    'create + destroy, paged array of 16 chunks': () => () => array().destroy(),
    'create + destroy, fence': () => () => device.createFence().destroy(),
    'create + destroy, command list': () => () => device.createCommandList().destroy(),
    'create + destroy, queue': () => () => device.createCommandQueue().destroy(),
    'create + map + destroy, 4 KiB': () => () => {
      const created = buffer(4 * KiB, true);
      created.map()[0] = 1;
      created.destroy();
    },
    'open a handle':
      ({ handle } = buffer()) =>
      () =>
        device.open(handle),
    'map + unmap':
      (mapped = buffer()) =>
      () =>
        mapped.unmap(void mapped.map()),
    'map + unmap, placed 1 MiB':
      (mapped = device.createPlacedResource(heap(), 0, { size: MiB })) =>
      () =>
        mapped.unmap(void mapped.map()),
    'map + unmap, texture':
      (mapped = texture()) =>
      () =>
        mapped.unmap(1, void mapped.mapOpaque(1)),
    'mapAsync + unmap':
      (mapped = buffer()) =>
      async () =>
        mapped.unmap(void (await mapped.mapAsync())),
    'mapTraced + unmap':
      (mapped = device.createCommittedResource({ heapType: 'upload', size: 256 })) =>
      () =>
        mapped.unmap(mapped.mapTraced().setUint32(0, 1)),
    'acquire + view + release':
      (held = buffer()) =>
      () => {
        const lease = device.acquire({ write: [held] });
        lease.view(held, Float32Array)[0]++;
        lease.release();
      },
    'acquireAsync + release':
      (set = { write: [buffer()] }) =>
      async () =>
        (await device.acquireAsync(set)).release(),
    'acquire + release, 1000 objects':
      (set = { read: Array.from({ length: 1000 }, () => buffer(16)) }) =>
      () =>
        device.acquire(set).release(),
    'acquire + release, overwrite 64 KiB':
      (set = { overwrite: [buffer()] }) =>
      () =>
        device.acquire(set).release(),
    'makeResident + evict':
      (set = [buffer()]) =>
      () =>
        device.evict(set, device.makeResident(set)),
    'makeResidentAsync + evict':
      (set = [buffer()]) =>
      async () =>
        device.evict(set, await device.makeResidentAsync(set)),
    'enqueueMakeResident + wait + evict': (set = [buffer()]) => {
      const wait = queued((_, fence, value) => device.enqueueMakeResident(set, fence, value));
      return () => device.evict(set, wait());
    },
    'prefetch, in memory':
      (set = [filled(KiB)]) =>
      () =>
        device.prefetch(set),
    setResidencyPriority:
      (set = [filled(KiB)]) =>
      (step) =>
        device.setResidencyPriority(set, step & 0xffff),
    'write 64 B':
      (target = filled(MiB), bytes = new Uint8Array(64)) =>
      (step) =>
        target.write(step & 1023, bytes),
    'writeAsync 64 B':
      (target = filled(MiB), bytes = new Uint8Array(64)) =>
      () =>
        target.writeAsync(64, bytes),
    'read 16 floats':
      (source = filled(MiB), floats = new Float32Array(16)) =>
      () =>
        source.read(64, floats),
    'write 16 MiB':
      (target = filled(16 * MiB), bytes = new Uint8Array(16 * MiB)) =>
      () =>
        target.write(0, bytes),
    'paged array, read 16 floats':
      (source = array(), floats = new Float32Array(16)) =>
      (step) =>
        source.read((step & 63) * 65_521, floats),
    'paged array, walk 16 chunks':
      (source = array()) =>
      () => [...source.chunks({ access: 'read' })],
    'writeToSubresource, 1 texel':
      (target = texture(), bytes = new Uint8Array(4)) =>
      () =>
        target.writeToSubresource(0, TEXEL, bytes),
    'readFromSubresource, 1 MiB':
      (source = texture(), bytes = new Uint8Array(MiB)) =>
      () =>
        source.readFromSubresource(0, null, bytes),
    'queue, copy 64 B':
      (from = buffer(64, true), to = buffer(64, true), run = listed((list) => list.copyResource(to, from))) =>
      () =>
        run(),
    'queue, copy 64 B, async':
      (from = buffer(64, true), to = buffer(64, true), run = listed((list) => list.copyResource(to, from))) =>
      () =>
        run('waitAsync'),
    'queue, 1000 copies of 64 B': (from = buffer(64 * KiB, true), to = buffer(64 * KiB, true)) => {
      const run = listed((list) => {
        for (let at = 0; at < 64_000; at += 64) list.copyBufferRegion(to, at, from, at, 64);
      });
      return () => run();
    },
    'queue, use with makeResident':
      (set = { read: [buffer()] }, run = listed((list) => list.use(set), { makeResident: true })) =>
      () =>
        run(),
    'queue, map 16 tiles': (sparse = device.createReservedResource({ size: MiB }), mappings = { heap: heap() }) => {
      const run = queued((queue, fence, value) =>
        queue.signal(fence, value, queue.updateTileMappings(sparse, mappings)),
      );
      return () => run();
    },
    'fence, signal + completedValue':
      (fence = device.createFence()) =>
      (step) =>
        fence.signal(step) ?? fence.completedValue,
    'barrier of one':
      (barrier = device.createBarrier(1)) =>
      () =>
        barrier.wait(),
    residency:
      (object = buffer()) =>
      () =>
        object.residency,
    queryVideoMemoryInfo: () => () => device.queryVideoMemoryInfo(),
    setBudget: () => (step) => device.setBudget(256 * MiB - (step & 1)),
    stats: () => () => device.stats(),
    'getCopyableFootprints, 10 mips': () => () => getCopyableFootprints(TEXTURE),
    getResourceAllocationInfo: () => () => device.getResourceAllocationInfo(TEXTURE),
    getResourceTiling: () => () => getResourceTiling(TEXTURE),
    'virtual block, allocate + free': async () => {
      const block = await createVirtualBlock({ size: MiB });
      return () => block.free(block.allocate(256, 256));
    },
    'upload ring, allocate + retire':
      (ring = createUploadRing({ size: MiB }), done = { completedValue: 1n, waitAsync: async () => {} }) =>
      () => {
        ring.allocate(256, 256);
        ring.retire(done, 1);
      },
  };
}

export const OPERATIONS = Object.keys(operationsOn());

/** Makes a device with `live` objects on it. `measure(name)` then gives that operation's ns. */
export async function operationTimer(live) {
  const device = await createDevice({ budget: 256 * MiB, maxObjects: 1_100_000 });
  const kept = Array.from({ length: live }, () =>
    device.createCommittedResource({ heapType: 'host', size: 256, resident: false }),
  );
  const timers = new Map();
  async function prepare(name) {
    const step = await operationsOn(device)[name]();
    const first = step(0);
    const isAsync = first instanceof Promise;
    await first;
    let last;
    const loop = isAsync
      ? async (count) => {
          for (let i = 1; i <= count; i++) last = await step(i);
        }
      : (count) => {
          for (let i = 1; i <= count; i++) last = step(i);
        };
    // Results are kept, so that no call can be optimised away, and a removed device would make any figure meaningless.
    return timed(loop, () => !device.removedReason && [last, kept]);
  }
  return {
    async measure(name) {
      if (!timers.has(name)) timers.set(name, await prepare(name));
      return timers.get(name)();
    },
    close: () => device.close(),
  };
}
