import { KiB, MiB } from 'resheap';
import { describe, expect, it } from 'vitest';
import { pageEverythingOut, testDevice } from '../support/devices.js';
import { firstDifference, pattern } from '../support/patterns.js';
import { seededRandom } from '../support/random.js';
import { inWorker, startWorker } from '../support/workers.js';

const NOTHING = { begin: 0, end: 0 };

async function setUp(adapter = 'non-coherent-uma', more = {}) {
  const device = await testDevice({ adapter, ...more });
  const [queue, fence] = [device.createCommandQueue(), device.createFence()];
  const run = (record) => {
    const list = device.createCommandList();
    record(list);
    list.close();
    queue.executeCommandLists([list], { makeResident: true });
    const value = fence.completedValue + 1n;
    queue.signal(fence, value);
    fence.wait(value);
  };
  const buffer = (heapType, size, more) => device.createCommittedResource({ heapType, size, resident: false, ...more });
  const queueWrite = (target, offset, bytes) => {
    const source = buffer('default', bytes.length);
    source.write(0, bytes);
    run((list) => list.copyBufferRegion(target, offset, source, 0, bytes.length));
    source.destroy();
  };
  const queueRead = (source, offset, size) => {
    const target = buffer('default', size);
    run((list) => list.copyBufferRegion(target, 0, source, offset, size));
    const bytes = target.read(0, new Uint8Array(size));
    target.destroy();
    return bytes;
  };
  return { device, run, buffer, queueWrite, queueRead };
}

describe('the CPU cache', () => {
  it.each(['uma', 'cache-coherent-uma', 'discrete'])('is snooped on %s', async (adapter) => {
    const { buffer, queueWrite } = await setUp(adapter);
    const target = buffer('readback', 4);
    const view = target.map(0, NOTHING);
    queueWrite(target, 0, Uint8Array.of(1, 2, 3, 4));
    expect([...view]).toEqual([1, 2, 3, 4]);
  });

  it.each(['readback', 'host'])(
    "MAP-16 hides the queue's writes to %s memory until a read range covers them",
    async (heapType) => {
      const { device, buffer, queueWrite } = await setUp();
      const target = buffer(heapType, 4);
      const view = target.map();
      queueWrite(target, 0, Uint8Array.of(1, 2, 3, 4));
      expect([...target.map(0, NOTHING)]).toEqual([0, 0, 0, 0]);
      await target.mapAsync(0, { begin: 1, end: 3 });
      expect([...view]).toEqual([0, 2, 3, 0]);
      await inWorker(device, (device, handle) => void device.open(handle).map(), target.handle);
      expect([...view]).toEqual([1, 2, 3, 4]);
    },
  );

  it('keeps readback memory stale between maps, and through paging', async () => {
    const { device, buffer, queueWrite, queueRead } = await setUp();
    const target = buffer('readback', 2);
    queueWrite(target, 0, Uint8Array.of(1, 2));
    pageEverythingOut(device);
    expect([...queueRead(target, 0, 2)]).toEqual([1, 2]);
    expect([...target.map(0, { begin: 1, end: 2 })]).toEqual([0, 2]);
  });

  it('keeps a write-only map that restores the bytes from before the queue wrote', async () => {
    const { buffer, queueWrite, queueRead } = await setUp();
    const counter = buffer('host', 4);
    counter.map();
    queueWrite(counter, 0, Uint8Array.of(1, 2, 3, 4));
    counter.unmap();
    counter.map(0, NOTHING).fill(0);
    expect([...queueRead(counter, 0, 4)]).toEqual([0, 0, 0, 0]);
  });

  it('lets a lease that is held see the queue', async () => {
    const { device, buffer, queueWrite } = await setUp();
    const target = buffer('readback', 200 * KiB);
    const lease = device.acquire({ read: [target] });
    queueWrite(target, 0, pattern(target.size, 1));
    expect(firstDifference(lease.view(target), pattern(target.size, 1))).toBe(-1);
  });

  it('goes stale for each subresource of a texture', async () => {
    const { device, run } = await setUp();
    const [target, source] = ['host', 'default'].map((heapType) =>
      device.createCommittedResource({
        heapType,
        dimension: 'texture2d',
        format: 'R8_UNORM',
        width: 256,
        height: 256,
        depthOrArraySize: 2,
        mipLevels: 1,
        layout: '64kb-standard-swizzle',
      }),
    );
    source.write(0, new Uint8Array(source.size).fill(7));
    const views = [target.map(0), target.map(1)];
    run((list) => list.copyResource(target, source));
    target.map(1);
    expect(views.map((view) => [...new Set(view)])).toEqual([[0], [7]]);
    expect([...new Set(target.readFromSubresource(0, null, new Uint8Array(64 * KiB)))]).toEqual([7]);
  });

  it('gives zeros to the next allocation of a pool', async () => {
    const { device, queueWrite } = await setUp();
    const pool = device.createPool({ heapType: 'readback' });
    const [kept, first] = [pool.allocate(256), pool.allocate(256)];
    queueWrite(first, 0, pattern(256, 1));
    first.destroy();
    expect([pool.allocate(256).map(), kept.map()]).toEqual([new Uint8Array(256), new Uint8Array(256)]);
  });

  it('loses nothing when more is written than it holds', async () => {
    const { buffer, queueWrite } = await setUp(undefined, { maxObjects: 100, budget: 32 * MiB });
    const target = buffer('readback', 6 * MiB);
    queueWrite(target, 0, pattern(target.size, 1));
    expect(target.map(0, NOTHING).at(-1)).toBe(pattern(target.size, 1).at(-1));
    expect(firstDifference(target.map(), pattern(target.size, 1))).toBe(-1);
  });

  it("loses no store of a thread that writes between the queue's bytes while others map", async () => {
    const { device, buffer, queueWrite } = await setUp();
    const target = buffer('host', 8);
    const view = target.map();
    const flag = new Int32Array(new SharedArrayBuffer(4));
    const { said, result } = startWorker(
      device,
      (device, { handle, flag }, { say }) => {
        const view = device.open(handle).map();
        let [count, lost] = [0, 0];
        for (say(); !Atomics.load(flag, 0); count++) lost += Atomics.add(view, 3, 1) !== (count & 255);
        return [count & 255, lost];
      },
      { handle: target.handle, flag },
    );
    await said;
    for (let i = 1; i < 1000; i++) {
      queueWrite(target, 4, Uint8Array.of(i));
      expect(target.map()[4]).toBe(i & 255);
    }
    Atomics.store(flag, 0, 1);
    expect(await result).toEqual([target.map() && view[3], 0]);
  });

  it.each([1, 2, 3, 4, 5, 6])('follows a model of both views, seed %i', async (seed) => {
    const { device, buffer, queueWrite, queueRead } = await setUp();
    const random = seededRandom(seed);
    const size = 130 * KiB + 3;
    const heapType = seed % 2 ? 'host' : 'readback';
    const heap = device.createHeap({ heapType, size: 448 * KiB, resident: false });
    const resources = [
      buffer(heapType, size),
      ...[0, 192].map((at) => device.createPlacedResource(heap, at * KiB, { size })),
    ];
    const models = resources.map((resource) => ({
      resource,
      maps: 0,
      truth: new Uint8Array(size),
      cached: new Uint8Array(size),
    }));
    for (let step = 0; step < 500; step++) {
      const model = random.pick(models);
      const { resource, truth, cached } = model;
      const begin = random.int(3) ? random.int(size) : 0;
      const end = Math.min(size, begin + 1 + random.int(random.pick([20, 2 * size])));
      const refresh = (from = begin, to = end) => cached.set(truth.subarray(from, to), from);
      const store = (bytes) => [truth, cached].forEach((copy) => copy.set(bytes, begin));
      const map = (range) => {
        model.view = resource.map(0, range);
        if (!model.maps++ && heapType === 'host') refresh(0, size);
        else refresh(range.begin, range.end);
      };
      // Storing what the stale bytes show is the hardest case for the calls that can tell.
      const bytes = random.int(2) ? pattern(end - begin, step) : cached.slice(begin, end);
      random.pick([
        () => map({ begin, end }),
        () => map(NOTHING),
        ...Array(3).fill(() => model.maps && model.maps-- && resource.unmap(0, NOTHING)),
        ...Array(3).fill(() => {
          queueWrite(resource, begin, bytes);
          truth.set(bytes, begin);
        }),
        () => expect(firstDifference(queueRead(resource, begin, end - begin), truth.subarray(begin, end))).toBe(-1),
        () => {
          if (!model.maps) return;
          const changed = cached.slice(begin, end).map((byte) => byte + 1 + (step % 255));
          model.view.set(changed, begin);
          store(changed);
        },
        () => {
          resource.write(begin, bytes);
          store(bytes);
        },
        () => {
          if (!model.maps) return;
          resource.mapTraced(0, NOTHING).write(begin, bytes);
          resource.unmap();
          store(bytes);
        },
        () => {
          expect(firstDifference(resource.read(begin, new Uint8Array(end - begin)), truth.subarray(begin, end))).toBe(
            -1,
          );
          refresh();
        },
        () => {
          const isMapped = models.some(
            (other) => other.maps && (other === model || (other !== models[0] && model !== models[0])),
          );
          const overwrites = !isMapped && step % 2;
          const lease = device.acquire({ [overwrites ? 'overwrite' : 'read']: [resource] });
          if (overwrites) truth.fill(0);
          expect(firstDifference(lease.view(resource), truth)).toBe(-1);
          lease.release();
          refresh(0, size);
        },
        () => pageEverythingOut(device),
      ])();
      for (const { maps, view, cached } of models)
        if (maps) expect(firstDifference(view, cached), `step ${step}`).toBe(-1);
      if (step % 20 === 0) device.validate();
    }
    for (const { resource, truth } of models) expect(firstDifference(resource.map(), truth)).toBe(-1);
  });
});
