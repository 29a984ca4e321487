import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { KiB, MiB } from 'resheap';
import { describe, expect, it } from 'vitest';
import { hostBuffer, pageEverythingOut, statsOf, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { contentsOf, differenceFromPattern, firstDifference, pattern } from '../support/patterns.js';
import { seededRandom } from '../support/random.js';

const INVALID = coded('E_INVALIDARG');
const IMAGE = { dimension: 'texture2d', format: 'R8G8B8A8_UNORM', width: 16, height: 16 };
const hostPool = (device, more) => device.createPool({ heapType: 'host', heapSize: 256 * KiB, ...more });
const isZero = (resource) => firstDifference(contentsOf(resource), new Uint8Array(resource.size)) < 0;

function filled(pool, size, seed) {
  const buffer = pool.allocate(size);
  buffer.write(0, pattern(size, seed));
  return buffer;
}

/** Eight heaps, each a quarter full. */
function fragment(pool) {
  const all = Array.from({ length: 256 }, (_, seed) => ({ buffer: filled(pool, 8 * KiB, seed), seed }));
  return all.filter(({ buffer, seed }) => seed % 4 === 1 || buffer.destroy());
}

const damaged = (kept) => kept.filter(({ buffer, seed }) => differenceFromPattern(buffer, seed) >= 0);

describe('a pool', () => {
  it('packs small buffers at 256 bytes and small textures at 4 KiB, which map, lease and open like any other', async () => {
    const device = await testDevice();
    const pool = hostPool(device, { name: 'small' });
    const [first, second] = [pool.allocate(10), pool.allocate({ size: 10, name: 'second' })];
    expect(second.gpuAddress - first.gpuAddress).toBe(256);
    second.map().fill(3);
    second.unmap();
    expect([...device.acquire({ read: [first, second] }).view(second)]).toEqual(new Array(10).fill(3));
    const images = Array.from({ length: 40 }, () => pool.allocate(IMAGE));
    images[7].writeToSubresource(0, null, pattern(KiB, 1));
    expect(device.open(images[7].handle).readFromSubresource(0, null, new Uint8Array(KiB))).toEqual(pattern(KiB, 1));
    const aligned = pool.allocate({ size: 10, alignment: 64 * KiB });
    expect(aligned.gpuAddress % (64 * KiB)).toBe(0);
    for (const { handle, desc, name } of [second, aligned]) expect(device.open(handle)).toMatchObject({ desc, name });
    expect(device.open(pool.handle).stats()).toEqual({
      heapCount: 1,
      heapBytes: 256 * KiB,
      allocationCount: 43,
      allocatedBytes: 30 + 40 * KiB,
    });
  });

  it('creates heaps as it needs them, and destroys all that are empty but one', async () => {
    const device = await testDevice();
    const pool = hostPool(device);
    const buffers = Array.from({ length: 3000 }, () => pool.allocate(256));
    expect(pool.heaps.map(({ size }) => size)).toEqual([256 * KiB, 256 * KiB, 256 * KiB]);
    for (const buffer of buffers) buffer.destroy();
    expect(device.queryVideoMemoryInfo().currentUsage).toBe(256 * KiB);
  });

  it('gives a heap of its own to what is large, multisampled or asks for one', async () => {
    const pool = hostPool(await testDevice());
    const own = [128 * KiB + 1, { size: 1, dedicated: true }, { ...IMAGE, sampleCount: 4, alignment: 4 * MiB }].map(
      (request) => pool.allocate(request),
    );
    pool.allocate(1);
    expect(pool.heaps.map(({ size }) => size / KiB)).toEqual([192, 64, 64, 256]);
    for (const resource of own) resource.destroy();
    expect(pool.stats().heapCount).toBe(1);
  });

  it('stays within the budget if asked to, with a smaller last heap', async () => {
    const device = await testDevice({ budget: 384 * KiB });
    const pool = hostPool(device, { withinBudget: true, name: 'bounded' });
    for (let count = 0; count < 6; count++) pool.allocate(64 * KiB);
    expect(() => pool.allocate(1)).toThrow(coded('E_OUTOFMEMORY', /pool 'bounded' stays within the budget/));
    expect(pool.stats()).toMatchObject({ heapCount: 2, heapBytes: 384 * KiB, allocationCount: 6 });
    expect(hostPool(device).allocate(1).size).toBe(1);
  });

  it.each([
    ['small', 1000, false],
    ['large', 3 * MiB, false],
    ['paged-out', 100_000, true],
  ])("never shows an earlier %s allocation's bytes", async (_, size, pagesOut) => {
    const device = await testDevice();
    const pool = hostPool(device, { heapSize: 6 * MiB, resident: false });
    const neighbour = filled(pool, 100, 2),
      old = filled(pool, size, 1),
      { gpuAddress } = old;
    old.map();
    old.destroy();
    if (pagesOut) pageEverythingOut(device);
    const fresh = pool.allocate(size);
    pageEverythingOut(device);
    expect([fresh.gpuAddress, isZero(fresh), differenceFromPattern(neighbour, 2)]).toEqual([gpuAddress, true, -1]);
  });

  it('keeps the bytes of a destroyed allocation from others until its lease ends', async () => {
    const device = await testDevice();
    const pool = hostPool(device);
    const [leased, neighbour] = [filled(pool, 128 * KiB, 1), pool.allocate(128 * KiB)];
    const [lease, other] = [leased, neighbour].map((buffer) => device.acquire({ write: [buffer] }));
    const [view, { gpuAddress }] = [lease.view(leased), leased];
    leased.destroy();
    pool.allocate({ size: 128 * KiB }).write(0, pattern(128 * KiB, 2));
    expect(firstDifference(view, pattern(128 * KiB, 1))).toBe(-1);
    lease.release();
    const next = pool.allocate(128 * KiB);
    expect([next.gpuAddress, isZero(next)]).toEqual([gpuAddress, true]);
    other.release();
  });

  it('reuses no range while the heap is pinned as a whole', async () => {
    const device = await testDevice();
    const pool = hostPool(device);
    const old = pool.allocate(KiB),
      { gpuAddress } = old;
    device.acquire({ write: pool.heaps });
    old.destroy();
    expect(pool.allocate(KiB).gpuAddress).not.toBe(gpuAddress);
  });

  it('takes its heaps and allocations with it, as a heap of it takes its own', async () => {
    const device = await testDevice();
    const pool = hostPool(device);
    const [first, , third] = [0, 1, 2].map(() => pool.allocate(128 * KiB));
    pool.heaps[0].destroy();
    expect(() => first.map()).toThrow(coded('E_INVALIDARG', /destroyed/));
    third.map();
    pool.destroy();
    for (const call of [
      () => third.map(),
      () => pool.allocate(1),
      () => pool.allocate(MiB),
      () => pool.stats(),
      () => pool.defragment(),
    ]) {
      expect(call).toThrow(coded('E_INVALIDARG', /destroyed/));
    }
    expect(device.stats()).toMatchObject({ objectCount: 0, bytesInMemory: 0 });
  });

  it('refuses bad input, and is unchanged by a failure', async () => {
    const device = await testDevice({ maxMemory: 8 * MiB, maxObjects: 2 });
    for (const more of [
      { heapSize: 0 },
      { heapSize: 9 * MiB },
      { resident: 0 },
      { withinBudget: 'yes' },
      { heapType: 'fast' },
    ]) {
      expect(() => hostPool(device, more)).toThrow(INVALID);
    }
    const pool = hostPool(device, { heapType: 'upload' });
    for (const request of [
      0,
      -1,
      1.5,
      NaN,
      '1',
      null,
      undefined,
      {},
      IMAGE,
      { size: 1, dedicated: 1 },
      { size: 1, name: 1 },
    ]) {
      expect(() => pool.allocate(request)).toThrow(INVALID);
    }
    expect(() => pool.allocate(9 * MiB)).toThrow(coded('E_OUTOFMEMORY'));
    expect(() => pool.allocate(1)).toThrow(coded('E_OUTOFMEMORY', /live objects/));
    expect(device.stats().objectCount).toBe(1);
    for (const options of [null, { maxBytes: 0 }, { maxMoves: NaN }])
      expect(() => pool.defragment(options)).toThrow(INVALID);
  });

  it('lets nothing else be placed in its heaps', async () => {
    const device = await testDevice();
    const pool = hostPool(device);
    pool.allocate(1);
    expect(() => device.createPlacedResource(pool.heaps[0], 0, { size: 1 })).toThrow(coded('E_INVALIDARG', /pool/));
  });
});

describe('defragmenting a pool', () => {
  it('frees the heaps that it can empty, and every resource keeps its bytes', async () => {
    const pool = hostPool(await testDevice());
    const kept = fragment(pool);
    expect(pool.defragment()).toMatchObject({ heapsFreed: 6, bytesFreed: 6 * 256 * KiB, done: true });
    expect(damaged(kept)).toEqual([]);
    expect(pool.defragment()).toEqual({ moves: 0, bytesMoved: 0, heapsFreed: 0, bytesFreed: 0, done: true });
  });

  it.each([
    [{ maxBytes: 20 * KiB }, 2],
    [{ maxBytes: 1 }, 1],
    [{ maxMoves: 5 }, 5],
  ])('keeps each pass within %o', async (limits, most) => {
    const pool = hostPool(await testDevice());
    const kept = fragment(pool),
      passes = [];
    while (!passes.at(-1)?.done && passes.length < 200) passes.push(pool.defragment(limits));
    expect(Math.max(...passes.map(({ moves }) => moves))).toBe(most);
    expect([pool.stats().heapCount, damaged(kept)]).toEqual([2, []]);
  });

  it('moves nothing that is mapped or leased', async () => {
    const device = await testDevice();
    const pool = hostPool(device);
    const kept = fragment(pool);
    const pinned = [kept.at(-1).buffer, kept.at(-9).buffer];
    const addresses = pinned.map(({ gpuAddress }) => gpuAddress);
    pinned[0].map();
    device.acquire({ read: [pinned[1]] });
    expect(pool.defragment().heapsFreed).toBeGreaterThan(3);
    expect([pinned.map(({ gpuAddress }) => gpuAddress), damaged(kept)]).toEqual([addresses, []]);
  });

  it('leaves recorded copies working, and moves nothing resident into an evicted heap', async () => {
    const device = await testDevice();
    const pool = hostPool(device);
    const kept = fragment(pool),
      { buffer, seed } = kept.at(-1);
    const [queue, list, fence] = [device.createCommandQueue(), device.createCommandList(), device.createFence()];
    const target = hostBuffer(device, buffer.size, { resident: true }),
      { gpuAddress } = buffer;
    list.copyBufferRegion(target, 0, buffer, 0, buffer.size);
    list.close();
    device.evict([pool.heaps[0]]);
    pool.defragment();
    queue.executeCommandLists([list]);
    queue.signal(fence, 1);
    fence.wait(1);
    expect([buffer.gpuAddress !== gpuAddress, differenceFromPattern(target, seed)]).toEqual([true, -1]);
  });

  it('pages evicted heaps in, two at a time', async () => {
    const device = await testDevice({ budget: 512 * KiB });
    const pool = hostPool(device, { resident: false });
    const kept = fragment(pool);
    expect(await pool.defragmentAsync()).toMatchObject({ heapsFreed: 6, done: true });
    pageEverythingOut(device);
    expect(damaged(kept)).toEqual([]);
  });

  it('fails with every byte kept if two heaps do not fit the budget', async () => {
    const pool = hostPool(await testDevice({ budget: 256 * KiB }), { resident: false });
    const kept = fragment(pool);
    expect(() => pool.defragment()).toThrow(coded('E_OUTOFMEMORY', /^defragment needs/));
    expect(damaged(kept)).toEqual([]);
  });

  it('lets a lease that was waiting find its resource in the new place', async () => {
    const device = await testDevice({ budget: MiB });
    const pool = hostPool(device);
    pool.allocate(KiB).destroy();
    const [gap, buffer] = [pool.allocate(KiB), filled(pool, KiB, 1)];
    const blocker = device.acquire({ read: [hostBuffer(device, 768 * KiB)] });
    const waiting = device.acquireAsync({ read: [buffer, hostBuffer(device, 768 * KiB)] });
    gap.destroy();
    expect(pool.defragment().moves).toBe(1);
    filled(pool, KiB, 2);
    blocker.release();
    expect(firstDifference((await waiting).view(buffer), pattern(KiB, 1))).toBe(-1);
  });

  it('never loses a byte or an alignment in a random life', async () => {
    const device = await testDevice({ budget: MiB });
    const pool = hostPool(device, { resident: false });
    const random = seededRandom(1),
      live = [];
    for (let seed = 0; seed < 1500; seed++) {
      if (random() < (seed % 500 < 300 ? 0.75 : 0.2)) {
        const alignment = random() < 0.05 ? 64 * KiB : 0;
        const buffer = pool.allocate({ size: Math.ceil(2 ** (random() * 17.2)), alignment });
        expect(isZero(buffer)).toBe(true);
        buffer.write(0, pattern(buffer.size, seed));
        live.push({ buffer, seed, alignment: alignment || 256 });
      } else {
        live.splice(random.int(live.length), 1)[0]?.buffer.destroy();
      }
      if (seed % 25) continue;
      pool.defragment({ maxBytes: 1 + random.int(MiB) });
      device.validate();
      expect(live.filter(({ buffer, alignment }) => buffer.gpuAddress % alignment)).toEqual([]);
      if (seed % 100 === 0) expect(damaged(live)).toEqual([]);
    }
    expect(damaged(live)).toEqual([]);
    for (const { buffer } of live) buffer.destroy();
    pool.defragment();
    expect(device.stats().objectCount).toBe(1);
  });

  it('runs beside threads that allocate, map, lease and copy', async () => {
    const device = await testDevice();
    const pool = hostPool(device, { heapSize: 64 * KiB });
    let running = 2,
      moves = 0;
    const exits = Promise.all(
      [1, 2].map((seed) => {
        const worker = new Worker(new URL('pool-worker.js', import.meta.url), {
          workerData: { shared: device.share(), handle: pool.handle, seed },
        });
        return once(worker, 'exit').finally(() => running--);
      }),
    );
    for (; running; await setImmediate()) moves += pool.defragment({ maxMoves: 20 }).moves;
    expect(await exits).toEqual([[0], [0]]);
    expect(moves).toBeGreaterThan(100);
    expect(pool.stats()).toMatchObject({ allocationCount: 0, allocatedBytes: 0 });
  }, 60_000);
});

describe('a large pool', () => {
  it('pages only the allocations that are used, and still lends queues their whole heap', async () => {
    const device = await testDevice();
    const pool = hostPool(device, { heapSize: MiB, resident: false });
    const all = Array.from({ length: 16 }, (_, seed) => filled(pool, 64 * KiB, seed));
    pageEverythingOut(device);
    const { bytesPagedIn, bytesPagedOut, reads } = statsOf(device, () => {
      device.acquire({ read: all.slice(2, 5), overwrite: [all[7]] }).release();
      expect(firstDifference(all[9].map(), pattern(64 * KiB, 9))).toBe(-1);
      all[9].unmap();
      pageEverythingOut(device);
    });
    expect([bytesPagedIn, bytesPagedOut, reads]).toEqual([256 * KiB, 64 * KiB, 2]);
    const lease = device.acquire({ read: [all[0]] });
    const [queue, list] = [device.createCommandQueue({ manual: true }), device.createCommandList()];
    const target = hostBuffer(device, 64 * KiB, { resident: true });
    list.copyResource(target, all[12]);
    list.close();
    queue.executeCommandLists([list]);
    queue.step(Infinity);
    lease.release();
    expect(differenceFromPattern(target, 12)).toBe(-1);
    expect(all[0].residency.residencyCount).toBe(0);
    expect(all.map(isZero)).toEqual(all.map((_, index) => index === 7));
  });

  it('puts each allocation in the oldest heap with room', async () => {
    const device = await testDevice();
    const pool = hostPool(device, { heapSize: 64 * KiB, resident: false });
    const all = Array.from({ length: 400 }, () => pool.allocate(16 * KiB));
    const freed = [301, 17, 150, 399, 2].map((index) => [index, all[index].gpuAddress, all[index].destroy()]);
    pool.allocate(32 * KiB);
    for (const [, address] of freed.sort(([a], [b]) => a - b)) expect(pool.allocate(16 * KiB).gpuAddress).toBe(address);
  });
});
