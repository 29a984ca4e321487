// Runs a seeded random sequence of calls on a device and on the reference model, and compares them after every step.
import assert from 'node:assert/strict';
import { KiB, MiB, createDevice } from 'resheap';
import { firstDifference } from '../support/patterns.js';
import { seededRandom } from '../support/random.js';
import { steeredStore } from '../support/stores/steered.js';
import { ReferenceModel } from './reference-model.js';

const PAGE = 64 * KiB;
const BUDGET = 2 * MiB;
const ADAPTERS = ['uma', 'discrete', 'non-coherent-uma', 'cache-coherent-uma'];
/** The model follows the segment that 'host' memory is in. */
const segmentOf = ({ adapter }) => (adapter === 'discrete' ? 'non-local' : 'local');
const STORES = [() => undefined, () => ({ type: 'memory', size: 256 * MiB }), () => steeredStore().store];

function operationsOn(device, model, random) {
  const noise = new Uint8Array(4 * MiB);
  for (let i = 0; i < noise.length; i++) noise[i] = random.int(256);
  /** Sometimes zeros, which the store treats apart. */
  const someBytes = (length) =>
    random() < 0.15 ? new Uint8Array(length) : noise.subarray(random.int(MiB)).subarray(0, length);
  const someSize = () => (random() < 0.3 ? PAGE * (1 + random.int(4)) : Math.ceil(2 ** (random() * 19.5)));
  const someRange = (size) => {
    const begin = random() < 0.3 ? 0 : random.int(size);
    return [begin, random() < 0.3 ? size : begin + random.int(size - begin + 1)];
  };
  const several = (list, most) =>
    list.length ? Array.from({ length: 1 + random.int(most) }, () => random.pick(list)) : [];
  const same = (actual, expected) => assert.equal(firstDifference(actual, expected), -1, 'wrong bytes');
  const scribble = (view, bytes) => {
    same(view, bytes);
    const [begin, end] = someRange(bytes.length);
    bytes.set(someBytes(end - begin), begin);
    device.copy(view.subarray(begin), bytes.subarray(begin, end));
  };
  /** The blocking call or its twin. Own leases would make an async request for room wait rather than fail. */
  const either = (name, isSure = true) => (isSure && random() < 0.4 ? `${name}Async` : name);
  const pageables = () => [...model.memories].filter((memory) => !memory.isReleased);
  const heaps = () => pageables().filter(({ object }) => !object.desc);

  /** Returns whether the call succeeded, which the model foresees unless pins fragment the memory. */
  async function attempt(shouldSucceed, call, code = 'E_OUTOFMEMORY') {
    try {
      await call();
    } catch (error) {
      if (!(shouldSucceed ? model.hasPins && /fragmented/.test(error.message) : error.code === code)) throw error;
      return false;
    }
    assert(shouldSucceed, 'a call should have failed');
    return true;
  }

  async function create(method, size, then) {
    const resident = random() < 0.3;
    if (model.memories.size > 24) return;
    await attempt(!resident || model.fitsWall([{ bytes: { length: size } }]), () => {
      const object = device[method]({
        heapType: random.pick(['host', 'readback', device.adapter === 'discrete' ? 'upload' : 'gpu-upload']),
        size,
        resident,
      });
      then(object, model.addMemory(object, resident));
    });
  }

  const leases = [];
  const release = (index) => {
    const [{ lease, members }] = leases.splice(index, 1);
    lease.release();
    for (const { buffer } of members) buffer.memory.leases--;
    for (const { buffer } of members) model.retire(buffer.memory);
  };

  const [queue, fence] = [device.createCommandQueue(), device.createFence()];
  let submitted = 0;
  function submit(record) {
    const list = device.createCommandList();
    record(list);
    list.close();
    queue.executeCommandLists([list]);
    queue.signal(fence, ++submitted);
    list.destroy();
    return fence[either('wait')](submitted);
  }
  /**
   * What a queue may read and write: resident buffers, but a readback one only as a target, and an upload one only as a
   * source.
   */
  const resident = (isSource) =>
    model.buffers.filter(
      ({ memory, object }) => memory.residency && object.heapProperties.type !== (isSource ? 'readback' : 'upload'),
    );
  const isCoherent = device.adapter !== 'non-coherent-uma';

  // These are used only through calls that leave nothing wanted, so they take no part in the model's usage.
  const pool = device.createPool({ heapType: 'host', heapSize: 256 * KiB, resident: false });
  const pooled = [];
  const array = {
    object: device.createPagedArray(Uint8Array, 3 * MiB, { chunkLength: 200_000 }),
    bytes: new Uint8Array(3 * MiB),
  };
  const large = {
    object: device.createCommittedResource({ heapType: 'default', size: 2.5 * MiB, resident: false }),
    bytes: new Uint8Array(2.5 * MiB),
  };
  const video = {
    object: device.createCommittedResource({ heapType: 'default', size: (0.7 * MiB) | 0, resident: false }),
    bytes: new Uint8Array((0.7 * MiB) | 0),
  };
  const SIDE = 600;
  const texture = device.createCommittedResource({
    heapType: 'host',
    dimension: 'texture2d',
    format: 'R8_UNORM',
    width: SIDE,
    height: SIDE,
    mipLevels: 1,
    layout: '64kb-standard-swizzle',
    resident: false,
  });
  const texels = new Uint8Array(SIDE * SIDE);
  const sparse = device.createReservedResource({ size: PAGE });

  const operations = {
    createBuffer: () =>
      create('createCommittedResource', someSize(), (object, memory) => model.addBuffer(object, memory)),
    createHeap: () => create('createHeap', PAGE * (1 + random.int(8)), () => {}),
    place() {
      const heap = random.pick(heaps());
      if (!heap || model.buffers.length > 40) return;
      const offset = PAGE * random.int(heap.bytes.length / PAGE);
      model.addBuffer(
        device.createPlacedResource(heap.object, offset, { size: 1 + random.int(heap.bytes.length - offset) }),
        heap,
        offset,
      );
    },
    async destroy(buffer) {
      device.open(buffer.object.handle).destroy();
      model.destroyBuffer(buffer);
      await attempt(
        false,
        () =>
          random.pick([
            () => buffer.object.map(),
            () => buffer.object.unmap(),
            () => device.acquire({ read: [buffer.object] }),
          ])(),
        'E_INVALIDARG',
      );
    },
    destroyHeap() {
      const heap = random.pick(heaps());
      if (!heap || random() < 0.5) return;
      heap.object.destroy();
      heap.isReleased = true;
      model.retire(heap);
    },
    map: (buffer) =>
      attempt(model.fitsWall([buffer.memory]), async () => {
        const view = await buffer.object[either('map')](
          0,
          isCoherent ? random.pick([null, { begin: 0, end: 0 }]) : null,
        );
        if (buffer.maps++) assert.equal(view.byteOffset, buffer.view.byteOffset);
        buffer.memory.maps++;
        scribble((buffer.view = view), buffer.bytes);
      }),
    async unmap(anyBuffer) {
      const mapped = model.buffers.filter(({ maps }) => maps);
      for (const buffer of mapped.length ? [random.pick(mapped), anyBuffer] : [anyBuffer]) {
        if (buffer.maps && !isCoherent) (buffer.object.map(), buffer.object.unmap());
        if (buffer.maps) scribble(buffer.view, buffer.bytes);
        if (!(await attempt(buffer.maps > 0, () => buffer.object.unmap(), 'E_INVALIDARG'))) continue;
        buffer.maps--;
        buffer.memory.maps--;
      }
    },
    mapTraced: (buffer) =>
      attempt(model.fitsWall([buffer.memory]), async () => {
        const traced = await buffer.object[either('mapTraced')]();
        const [begin, end] = someRange(buffer.bytes.length);
        same(traced.read(begin, new Uint8Array(end - begin)), buffer.bytes.subarray(begin, end));
        for (let stores = 0; stores < 20; stores++) {
          const at = random.int(buffer.bytes.length);
          traced.setUint8(at, (buffer.bytes[at] = random.int(256)));
        }
        buffer.object.unmap();
      }),
    async acquire() {
      const members = several(model.buffers, 3).map((buffer) => ({
        buffer,
        access: random.pick(['read', 'write', 'overwrite']),
      }));
      const set = { read: [], write: [], overwrite: [] };
      for (const { buffer, access } of members) set[access].push(buffer.object);
      await attempt(model.canLease(members.map(({ buffer }) => buffer.memory)), async () => {
        const lease = await device[either('acquire', !leases.length)](set);
        const overlaps = (a, b) =>
          a.memory === b.memory && a.offset < b.offset + b.bytes.length && b.offset < a.offset + a.bytes.length;
        for (const { buffer, access } of members) {
          const isLeased = leases.some((held) => held.members.some((other) => other.buffer === buffer));
          const isKept =
            buffer.maps ||
            isLeased ||
            members.some((other) => other.access !== 'overwrite' && overlaps(buffer, other.buffer));
          if (access === 'overwrite' && !isKept) buffer.bytes.fill(0);
        }
        for (const member of members) {
          member.buffer.memory.leases++;
          member.view = lease.view(member.buffer.object);
          same(member.view, member.buffer.bytes);
        }
        leases.push({ lease, members });
      });
    },
    release() {
      while (leases.length && random() < 0.8) {
        const index = random.int(leases.length);
        for (const { buffer, access, view } of leases[index].members)
          (access === 'read' ? same : scribble)(view, buffer.bytes);
        release(index);
      }
    },
    async transfer(buffer) {
      for (const { object, bytes } of [buffer, random.pick([array, large, video, ...pooled])]) {
        const [begin, end] = someRange(bytes.length);
        if (random() < 0.5) {
          same(await object[either('read')](begin, new Uint8Array(end - begin)), bytes.subarray(begin, end));
        } else {
          bytes.set(someBytes(end - begin), begin);
          await object[either('write')](begin, bytes.subarray(begin, end));
        }
      }
    },
    async walk() {
      const [begin, end] = someRange(array.bytes.length);
      if (!model.canLease([{ bytes: { length: 200_000 } }])) return;
      await attempt(true, () => {
        for (const chunk of array.object.chunks({ begin, end }))
          scribble(chunk.data, array.bytes.subarray(chunk.begin, chunk.end));
      });
    },
    async texels() {
      const [[left, right], [top, bottom]] = [someRange(SIDE), someRange(SIDE)];
      const rows = (bytes) =>
        Array.from({ length: bottom - top }, (_, row) => [
          texels.subarray((top + row) * SIDE + left).subarray(0, right - left),
          bytes.subarray(row * SIDE, row * SIDE + right - left),
        ]);
      const [box, isWrite] = [{ left, right, top, bottom, front: 0, back: 1 }, random() < 0.5];
      const bytes = isWrite ? someBytes(SIDE * SIDE) : new Uint8Array(SIDE * SIDE);
      await texture[either(isWrite ? 'writeToSubresource' : 'readFromSubresource')](0, box, bytes, SIDE);
      for (const [kept, given] of rows(bytes)) isWrite ? kept.set(given) : same(given, kept);
    },
    pool() {
      if (pooled.length > 12 || (pooled.length && random() < 0.4))
        pooled.splice(random.int(pooled.length), 1)[0].object.destroy();
      const object = pool.allocate(Math.ceil(2 ** (random() * 17.5)));
      pooled.push({ object, bytes: new Uint8Array(object.size) });
    },
    async defragment() {
      if (model.canLease([{ bytes: { length: 512 * KiB } }]) && !leases.length)
        await attempt(true, () => pool[either('defragment')]());
    },
    async makeResident() {
      const memories = several(pageables(), 3);
      if (
        await attempt(model.fitsWall(memories), () =>
          device[either('makeResident')](memories.map(({ object }) => object)),
        )
      ) {
        for (const memory of memories) memory.residency++;
      }
    },
    async evict() {
      for (let round = 0; round < 3; round++) {
        const memories = several(
          pageables().filter(({ residency }) => residency || random() < 0.05),
          2,
        );
        const hasCounts = memories.every(
          (memory) => memory.residency >= memories.filter((other) => other === memory).length,
        );
        if (await attempt(hasCounts, () => device.evict(memories.map(({ object }) => object)), 'E_INVALIDARG'))
          for (const memory of memories) memory.residency--;
      }
    },
    hint() {
      device.prefetch(several([...model.buffers, large], 4).map(({ object }) => object));
      device.setResidencyPriority(
        several(pageables(), 2).map(({ object }) => object),
        random.pick(['low', 'normal', 'normal', random.int(2 ** 32)]),
      );
    },
    async setBudget() {
      const budget = random.pick([0, random.int(BUDGET), BUDGET, BUDGET, BUDGET]);
      device.setBudget(budget, segmentOf(device));
      await device[either('trim')]();
      const videoBudget = device.adapter === 'discrete' ? BUDGET : 0;
      assert(
        device.stats().bytesInMemory <= Math.max(budget, model.usageWith()) + videoBudget,
        'evicted data is kept beyond the budget',
      );
    },
    async copyOnQueue() {
      const [source, target] = [random.pick(resident(true)), random.pick(resident(false))];
      if (!source || !target || source.memory === target.memory) return;
      const size = 1 + random.int(Math.min(source.bytes.length, target.bytes.length));
      const [from, to] = [source, target].map(({ bytes }) => random.int(bytes.length - size + 1));
      await submit((list) => list.copyBufferRegion(target.object, to, source.object, from, size));
      target.bytes.set(source.bytes.subarray(from, from + size), to);
    },
    async copyThroughTile() {
      const [source, heap] = [
        random.pick(resident(true)),
        random.pick(heaps().filter(({ residency, object }) => residency && object.heapProperties.type !== 'upload')),
      ];
      if (!source || !heap || source.memory === heap) return;
      const [heapOffset, size] = [random.int(heap.bytes.length / PAGE), Math.min(PAGE, source.bytes.length)];
      queue.updateTileMappings(sparse, { heap: heap.object, ranges: [{ heapOffset }] });
      await submit((list) => list.copyBufferRegion(sparse, 0, source.object, 0, size));
      heap.bytes.set(source.bytes.subarray(0, size), heapOffset * PAGE);
    },
  };

  function tearDown() {
    for (const { object, bytes } of [...model.buffers, ...pooled, array, large, video])
      same(object.read(0, new Uint8Array(bytes.length)), bytes);
    while (leases.length) release(0);
    for (const { object } of [...model.buffers, ...model.memories, array, large, video]) object.destroy();
    for (const object of [pool, texture, sparse, queue, fence]) object.destroy();
  }
  return { operations: Object.values(operations), tearDown };
}

function compare(device, model) {
  device.validate();
  assert.equal(device.queryVideoMemoryInfo(segmentOf(device)).currentUsage, model.usageWith());
  for (const { object, memory, maps } of model.buffers) {
    const { residencyCount, mapCount, leaseCount } = object.residency;
    assert.deepEqual([residencyCount, mapCount, leaseCount], [memory.residency, maps, memory.leases]);
  }
}

/** Returns the device's stats. */
export async function runModel(seed, steps) {
  const random = seededRandom(seed);
  const maxMemory = random.pick([BUDGET, 1.5 * BUDGET, 4 * BUDGET]);
  const [adapter, policy] = [ADAPTERS[seed % ADAPTERS.length], random.pick(['adaptive', 'adaptive', 'lru'])];
  const device = await createDevice({
    budget: BUDGET,
    maxMemory,
    adapter,
    policy,
    store: STORES[seed % STORES.length](),
  });
  const model = new ReferenceModel(BUDGET, maxMemory);
  let [step, operation] = [0];
  try {
    const { operations, tearDown } = operationsOn(device, model, random);
    for (; step < steps; step++) {
      operation = model.buffers.length ? random.pick(operations) : operations[0];
      await operation(random.pick(model.buffers));
      compare(device, model);
    }
    tearDown();
    device.createCommittedResource({ heapType: 'default', size: maxMemory }).destroy();
    // A destroyed object waits for any I/O of its own that is still in flight.
    for (let tries = 0; device.stats().objectCount && tries < 1000; tries++)
      await new Promise((resolve) => setTimeout(resolve, 1));
    const stats = device.stats();
    assert.deepEqual([stats.objectCount, stats.bytesInMemory, stats.bytesInStore], [0, 0, 0]);
    device.validate();
    return stats;
  } catch (cause) {
    throw new Error(`Seed ${seed} failed at step ${step}, in ${operation?.name}: ${cause.message}`, { cause });
  } finally {
    await device.close();
  }
}
