import { KiB } from 'resheap';
import { describe, expect, it } from 'vitest';
import { pageEverythingOut, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { pattern } from '../support/patterns.js';
import { seededRandom } from '../support/random.js';

const upload = (device, size = 4 * KiB, more) =>
  device.createCommittedResource({ heapType: 'upload', size, name: 'up', ...more });
const contents = (buffer) => buffer.read(0, new Uint8Array(buffer.size));

describe('a traced mapping', () => {
  it('gets and sets as a DataView does, across lines too', async () => {
    const buffer = upload(await testDevice());
    const [traced, plain] = [buffer.mapTraced(), new DataView(new ArrayBuffer(buffer.size))];
    const random = seededRandom(1);
    for (let i = 0; i < 3000; i++) {
      const type = random.pick([
        'Int8',
        'Uint8',
        'Int16',
        'Uint16',
        'Int32',
        'Uint32',
        'Float32',
        'Float64',
        'BigInt64',
        'BigUint64',
      ]);
      const value = (type.startsWith('Big') ? BigInt : Number)(random.int(2 ** 40) - 2 ** 39);
      const [to, from, order] = [random.int(500), random.int(500), random.pick([true, false, undefined])];
      for (const view of [traced, plain]) view[`set${type}`](to, value, order);
      if (i % 9 === 0) expect(traced[`get${type}`](from, order)).toBe(plain[`get${type}`](from, order));
    }
    buffer.unmap();
    expect(contents(buffer)).toEqual(new Uint8Array(plain.buffer));
  });

  it('WC-5 drains a line when it is full, displaced, fenced or read', async () => {
    const traced = upload(await testDevice()).mapTraced();
    traced.write(0, new Uint8Array(63));
    expect(traced.report()).toMatchObject({ fullLines: 0, partialLines: 0 });
    traced.setUint8(63, 1);
    for (let line = 1; line <= 9; line++) traced.setUint8(line * 64, 1);
    expect(traced.report()).toMatchObject({ fullLines: 1, partialLines: 1 });
    traced.fence();
    traced.setUint8(0, 7);
    expect(traced.report().partialLines).toBe(9);
    expect(traced.read(0, new Uint8Array(17))[0]).toBe(7);
    expect(traced.report()).toMatchObject({ partialLines: 10, uncachedReads: 2, fences: 2 });
  });

  it('counts the lines of a bulk write as it does those of single stores', async () => {
    const buffer = upload(await testDevice());
    const random = seededRandom(2);
    for (let i = 0; i < 100; i++) {
      const [offset, size] = [random.int(200), random.int(900)];
      const [bulk, single] = [buffer.mapTraced(), buffer.mapTraced()];
      bulk.write(offset, pattern(size, i));
      bulk.fence();
      expect(buffer.read(offset, new Uint8Array(size))).toEqual(pattern(size, i));
      for (let at = 0; at < size; at++) single.setUint8(offset + at, 0);
      single.fence();
      const { fullLines, partialLines } = single.report();
      expect(bulk.report()).toMatchObject({ fullLines, partialLines, stores: Math.ceil(size / 16) });
    }
  });

  it('runs typed-array code unchanged through its view, and sees += as a read', async () => {
    const buffer = upload(await testDevice(), 256);
    const fill = (floats) => {
      for (let i = 0; i <= floats.length; i++) floats[i] = i / 3;
      floats.fill(2, -8).set([5, 6], 3);
      floats
        .subarray(10, 20)
        .subarray(2)
        .reverse()
        .sort()
        .set(new Uint8Array([1, 2]));
      floats.copyWithin(30, 0, 4);
      return [
        floats.at(-1),
        floats[64],
        floats.slice(2, 6),
        floats.map((x) => x * 2),
        [...floats],
        floats.indexOf(6),
        floats.byteLength,
      ];
    };
    const traced = buffer.mapTraced();
    const [view, plain] = [traced.view(Float32Array), new Float32Array(64)];
    expect(fill(view)).toEqual(fill(plain));
    expect(buffer.read(0, new Float32Array(64))).toEqual(plain);
    const { uncachedReads } = traced.report();
    view[1] += 1;
    expect(traced.report().uncachedReads).toBe(uncachedReads + 1);
    expect(() => view.set([1, 2], 63)).toThrow(coded('E_INVALIDARG'));
  });

  it('WC-1 goes straight through on write-back pages, and says so', async () => {
    const traced = upload(await testDevice({ adapter: 'cache-coherent-uma' })).mapTraced();
    traced.setUint32(4, 9);
    expect(traced.getUint32(4)).toBe(9);
    expect(traced.report()).toMatchObject({ writeCombined: false, partialLines: 0, uncachedReads: 0, advice: [] });
    expect(traced.report().summary).toContain('straight through');
  });

  it('keeps the counts of many accessors apart', async () => {
    const device = await testDevice();
    const accessors = Array.from({ length: 70 }, () => upload(device).mapTraced());
    for (const round of [0, 1]) accessors.forEach((traced, i) => traced.write(round, new Uint8Array(16 * i)));
    expect(accessors.map((traced) => traced.report().stores)).toEqual(accessors.map((_, i) => 2 * i));
  });

  it('reaches a subresource of a placed texture', async () => {
    const device = await testDevice();
    const heap = device.createHeap({
      heapType: { cpuPage: 'write-combine', memoryPool: 'L0' },
      size: 256 * KiB,
      resident: false,
    });
    const texture = device.createPlacedResource(heap, 64 * KiB, {
      dimension: 'texture2d',
      format: 'R8_UNORM',
      width: 256,
      height: 256,
      depthOrArraySize: 2,
      mipLevels: 1,
      layout: '64kb-standard-swizzle',
    });
    const traced = await texture.mapTracedAsync(1);
    traced.setUint8(5, 42);
    texture.unmap(1);
    pageEverythingOut(device);
    expect([texture.map(0)[5], texture.map(1)[5], traced.report().partialLines]).toEqual([0, 42, 1]);
  });

  it('takes a profile and the options of a wait when it does not block', async () => {
    const buffer = upload(await testDevice());
    const { signal } = new AbortController();
    const traced = await buffer.mapTracedAsync(0, null, { profile: { buffers: 4 }, timeout: 5000, signal });
    expect(traced.report().profile.buffers).toBe(4);
    await expect(buffer.mapTracedAsync(0, null, { signal: AbortSignal.abort() })).rejects.toThrow(coded('E_ABORT'));
    await expect(buffer.mapTracedAsync(0, null, { profil: {} })).rejects.toThrow(coded('E_INVALIDARG'));
    expect(buffer.residency.mapCount).toBe(1);
  });

  it('refuses bad offsets', async () => {
    const traced = upload(await testDevice()).mapTraced();
    for (const offset of [-1, 0.5, NaN, '4', 4n, undefined, 4093, 2 ** 32]) {
      expect(() => traced.setUint32(offset, 1)).toThrow(coded('E_INVALIDARG'));
      expect(() => traced.getUint32(offset)).toThrow(coded('E_INVALIDARG'));
    }
    expect(traced.report()).toMatchObject({ stores: 0, uncachedReads: 0 });
  });

  it.each(['unmap', 'destroy'])("never touches its frame's next owner after %s", async (end) => {
    const device = await testDevice();
    const buffer = upload(device, 4 * KiB, { resident: false });
    const traced = buffer.mapTraced();
    traced.setUint8(0, 1);
    buffer[end]();
    pageEverythingOut(device);
    const next = upload(device);
    expect(() => traced.setUint8(1, 1)).toThrow(coded('E_INVALIDARG', /'up'/));
    traced.fence();
    expect(contents(next)).toEqual(new Uint8Array(next.size));
    if (end === 'unmap') expect([...contents(buffer).subarray(0, 2)]).toEqual([1, 0]);
  });

  it('keeps the order of traced and plain stores', async () => {
    const buffer = upload(await testDevice());
    const [traced, plain] = [buffer.mapTraced(), buffer.map()];
    traced.write(0, Uint8Array.of(1, 1));
    plain[0] = 2;
    traced.fence();
    expect([...plain.subarray(0, 2)]).toEqual([2, 1]);
  });
});
