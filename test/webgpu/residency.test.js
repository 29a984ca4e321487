import { MiB } from 'resheap';
import { createGpuResidency } from 'resheap/webgpu';
import { describe, expect, test } from 'vitest';
import { hostBuffer, pageEverythingOut, testDevice, until } from '../support/devices.js';
import { dawn } from './dawn.js';
import { createRig, mix } from './rig.js';
import { UNIT, failure, gate, setUp, wordsOf } from './support.js';

const pause = () => new Promise((resolve) => setTimeout(resolve, 20));

describe.skipIf(!dawn)('makeResident and require', () => {
  test('count, and change nothing when they fail', async () => {
    const { gpu, buffers, isThere } = await setUp(2);
    const [a, b, c] = buffers(3);
    await gpu.makeResident([a, a, b]);
    gpu.evict([a]);
    await expect(gpu.makeResident([c])).rejects.toEqual(failure('E_OUTOFMEMORY', /65536 bytes short.*'b2'/));
    expect(() => gpu.evict([b, a, a])).toThrow(failure('E_INVALIDARG', /'b0', which is not resident/));
    gpu.evict([b]);
    await gpu.makeResident([c]);
    expect([a, b, c].map(isThere)).toEqual([true, false, true]);
    expect(() => gpu.bindingOf(b)).toThrow(failure('DXGI_ERROR_INVALID_CALL', /'b1', which is not on the GPU/));
  });

  test('hear of a failed load that a want has heard of first', async () => {
    const { device, gpu } = await setUp(4);
    const { promise, open } = gate();
    async function source(offset, target) {
      if (offset) throw new Error('no such brick');
      await promise;
      return target.length;
    }
    const array = device.createPagedArray(Uint8Array, 2 * UNIT, { source, chunkLength: UNIT });
    const resident = gpu.makeResident([array.chunk(0), array.chunk(1)]);
    const frame = gpu.beginFrame();
    await expect(until(() => frame.want(array.chunk(1)))).rejects.toEqual(failure('E_FAIL', /no such brick/));
    open();
    await expect(resident).rejects.toEqual(failure('E_FAIL', /no such brick/));
  });

  test('end when the device is closed', async () => {
    const { device, gpu, buffers, compute, stall } = await setUp(2);
    const [a, b, c] = buffers(3);
    stall();
    await compute(a, b);
    const resident = gpu.makeResident([c]).catch((error) => error);
    await device.close();
    expect(await resident).toEqual(failure('DXGI_ERROR_DEVICE_REMOVED', /wrote to buffer 'b0' is lost/));
    expect(await gpu.lost).toBe(await resident);
  });

  test('wait for a frame in flight, and fail at once for one that is open', async () => {
    const { gpu, rig, buffers, stall, isThere } = await setUp(2);
    const [a, b, c] = buffers(3);
    const first = gpu.beginFrame();
    await first.require({ read: [a, b] });
    const second = gpu.beginFrame();
    await expect(second.require({ read: [c] })).rejects.toEqual(failure('E_OUTOFMEMORY', /65536 bytes short/));
    const finish = stall();
    first.submit([]);
    await expect(second.require({ read: [c] }, { timeout: 5 })).rejects.toEqual(failure('DXGI_ERROR_WAIT_TIMEOUT'));
    await expect(second.require({ read: [c] }, { signal: AbortSignal.timeout(5) })).rejects.toEqual(failure('E_ABORT'));
    const required = second.require({ read: [c] });
    await pause();
    expect([a, b, c].map(isThere)).toEqual([true, true, false]);
    finish();
    await required;
    expect((await rig.wordsAt(gpu.bindingOf(c)))[0]).toBe(3);
  });

  test('join holes by moving what nothing holds, and evict nothing for it', async () => {
    const { gpu, rig, buffers } = await setUp(8);
    const all = buffers(8);
    await gpu.makeResident(all);
    all.sort((a, b) => gpu.bindingOf(a).offset - gpu.bindingOf(b).offset);
    const fixed = gpu.bindingOf(all[1]);
    gpu.evict([all[3], all[5], all[7]]);
    for (const index of [0, 2, 4, 6]) all[index].destroy();
    const [large] = buffers(1, 3 * UNIT);
    await gpu.makeResident([large]);
    expect(gpu.bindingOf(all[1])).toBe(fixed);
    expect(gpu.stats()).toMatchObject({ bytesMoved: 2 * UNIT, bytesUploaded: 11 * UNIT, resourceCount: 5 });
    for (const kept of [all[1], all[3], all[5], all[7], large]) {
      expect(await rig.wordsAt(gpu.bindingOf(kept))).toEqual(wordsOf(kept));
    }
  });

  test('fit a set of the whole budget, whatever GPUBuffers there were', async () => {
    const { gpu, buffers, rig } = await setUp((48 * MiB) / UNIT, {}, { budget: 128 * MiB });
    const small = buffers(6, 8 * MiB);
    for (const one of small) await gpu.makeResident([one]);
    expect(gpu.stats().bufferCount).toBe(3);
    gpu.evict(small);
    await gpu.makeResident([small[0], ...buffers(2, 20 * MiB)]);
    expect(rig.storageBytes).toBe(48 * MiB);
  });

  test('take buffers of odd sizes, and larger than the memory budget', async () => {
    const { gpu, rig, device, buffers, compute } = await setUp(64, {}, { budget: MiB });
    const odd = hostBuffer(device, 5);
    odd.write(0, Uint8Array.of(1, 0, 0, 0, 2));
    const [large] = buffers(1, 3 * MiB);
    const expected = mix(wordsOf(large), [1, 2]);
    await compute(large, odd);
    expect([...(await rig.wordsAt(gpu.bindingOf(odd)))]).toEqual([1, 2]);
    await gpu.close();
    expect(Buffer.compare(Buffer.from(wordsOf(large).buffer), Buffer.from(expected.buffer))).toBe(0);
  });
});

describe.skipIf(!dawn)('want', () => {
  test('loads by priority and order, within the bytes of a frame', async () => {
    const { buffers, draw, gpu } = await setUp(8, { uploadBytesPerFrame: UNIT });
    const all = buffers(4);
    const options = [{ priority: 'low' }, { order: 2 }, { order: 1 }, { priority: 'high', order: 9 }];
    const seen = [];
    for (let frame = 0; frame < 5; frame++) {
      seen.push((await draw(all, (index) => options[index])).map((binding) => Number(!!binding)).join(''));
      await until(() => gpu.stats().bytesUploaded >= Math.min(frame + 1, 4) * UNIT);
    }
    expect(seen).toEqual(['0000', '0001', '0011', '0111', '1111']);
  });

  test("evicts by the device's priorities", async () => {
    const { device, buffers, draw, isThere } = await setUp(3);
    const all = buffers(4);
    device.setResidencyPriority([all[1]], 'low');
    for (const one of all) while (!(await draw([one]))[0]);
    expect(all.map(isThere)).toEqual([true, false, true, true]);
  });

  test('reports pressure, and does not thrash under it', async () => {
    const { gpu, buffers, draw } = await setUp(4);
    const all = buffers(6);
    while ((await draw(all)).filter(Boolean).length < 4);
    for (let frame = 0; frame < 5; frame++) await draw(all);
    expect(gpu.stats()).toMatchObject({ pressure: 1.5, missingBytes: 2 * UNIT, bytesUploaded: 4 * UNIT });
  });

  test('cancels a load that no frame wants, and reports one that fails', async () => {
    const { device, gpu, draw } = await setUp(4);
    const { promise, open } = gate();
    async function source(offset, target) {
      await promise;
      if (offset) throw new Error('no such brick');
      return target.length;
    }
    const array = device.createPagedArray(Uint8Array, 2 * UNIT, { source, chunkLength: UNIT });
    while (!gpu.stats().usedBytes) await draw([array.chunk(0)]);
    await draw([]);
    open();
    await draw([]);
    expect(gpu.stats()).toMatchObject({ cancelledLoads: 1, bytesUploaded: 0, usedBytes: 0 });
    await expect(async () => {
      for (;;) await draw([array.chunk(1)]);
    }).rejects.toEqual(failure('E_FAIL', /no such brick/));
    await expect(gpu.beginFrame().require({ write: [array.chunk(0)] })).rejects.toEqual(
      failure('E_INVALIDARG', /read-only/),
    );
  });

  test('says so when frames are never submitted', async () => {
    const { gpu, buffers } = await setUp(1);
    const [buffer] = buffers(1);
    const frames = Array.from({ length: 101 }, () => gpu.beginFrame());
    expect(() => frames.forEach((frame) => frame.want(buffer))).toThrow(
      failure('DXGI_ERROR_INVALID_CALL', /100 frames .* never ended.*frame.submit/),
    );
    frames[0].cancel();
    expect(frames[100].want(buffer)).toBeUndefined();
  });

  test('shows each frame what a buffer that stays mapped holds', async () => {
    const { rig, buffers, draw } = await setUp(1);
    const [buffer] = buffers(1);
    const words = buffer.mapAs(Uint32Array);
    while (!(await draw([buffer]))[0]);
    for (const value of [7, 8]) {
      words[0] = value;
      expect((await rig.wordsAt((await draw([buffer]))[0]))[0]).toBe(value);
    }
  });

  test('leaves alone the bytes that an open frame has', async () => {
    const { gpu, rig, buffers, draw } = await setUp(1);
    const [buffer] = buffers(1);
    const frame = gpu.beginFrame();
    await frame.require({ read: [buffer] });
    buffer.write(0, Uint32Array.of(9));
    expect(await draw([buffer])).toEqual([undefined]);
    await expect(gpu.makeResident([buffer])).rejects.toEqual(failure('DXGI_ERROR_WAS_STILL_DRAWING'));
    expect((await rig.wordsAt(frame.want(buffer)))[0]).toBe(1);
    frame.cancel();
    expect((await rig.wordsAt((await draw([buffer]))[0]))[0]).toBe(9);
  });
});

describe.skipIf(!dawn)('what shaders wrote', () => {
  test('is never a silent winner or loser, even if the CPU wrote the same bytes and they were paged out', async () => {
    const { device, gpu, buffers, compute } = await setUp(4);
    const [a, b, source] = buffers(3);
    const expected = mix(wordsOf(b), wordsOf(source));
    for (const result of [a, b]) await compute(result, source);
    a.write(0, wordsOf(a));
    pageEverythingOut(device);
    const conflict = failure('DXGI_ERROR_INVALID_CALL', /Both a shader and the CPU have written to buffer 'b0'/);
    expect(() => gpu.beginFrame().want(a)).toThrow(conflict);
    await expect(gpu.close()).rejects.toEqual(conflict);
    expect([wordsOf(a)[0], wordsOf(b)]).toEqual([1, expected]);
    gpu.resolveConflict(a, 'gpu');
    await gpu.close();
    expect(wordsOf(a)[0]).toBe(6);
    expect(() => gpu.beginFrame()).toThrow(failure('DXGI_ERROR_INVALID_CALL', /closed/));
  });

  test('keeps no call waiting when a conflict is found while room is made', async () => {
    const { device, gpu, buffers } = await setUp(2);
    const [conflicted, other] = buffers(2);
    const { promise, open } = gate();
    const frame = gpu.beginFrame();
    const [written] = buffers(1);
    await frame.require({ write: [conflicted, written] });
    frame.submit([]);
    await until(() => !gpu.stats().framesInFlight);
    conflicted.write(0, Uint32Array.of(7));
    // The second buffer of the batch is slow to page in, and another call comes meanwhile.
    const { acquireAsync } = device;
    let isHeldUp = false;
    device.acquireAsync = async (set, options) => {
      if (set.read[0] === written) await ((isHeldUp = true), promise);
      return acquireAsync.call(device, set, options);
    };
    const resident = gpu.makeResident([other, ...buffers(1)]);
    await until(() => isHeldUp);
    await gpu.makeResident([]);
    open();
    await expect(resident).rejects.toEqual(failure('DXGI_ERROR_INVALID_CALL', /Both a shader and the CPU/));
  });

  test('is named when the GPU is lost, and a new residency starts from the resources', async () => {
    const { device, gpu, rig, buffers, compute, stall } = await setUp(3);
    const [kept, lost, source, other] = buffers(4);
    await compute(kept, source);
    await gpu.flush();
    stall();
    await compute(lost, source);
    const frame = gpu.beginFrame();
    await frame.require({ read: [kept] });
    const waiting = frame.require({ read: [other] });
    rig.gpuDevice.destroy();
    const loss = failure('DXGI_ERROR_DEVICE_REMOVED', /wrote to buffer 'b1' is lost/);
    await Promise.all([waiting, gpu.flush()].map((wait) => expect(wait).rejects.toEqual(loss)));
    expect((await gpu.lost).lostWrites).toEqual([lost]);
    await expect(gpu.close()).rejects.toEqual(loss);
    await gpu.close();

    const fresh = await createRig(dawn);
    const next = await createGpuResidency(device, fresh.gpuDevice, { budget: MiB });
    await next.makeResident([kept, lost]);
    for (const [resource, word] of [
      [kept, 6],
      [lost, 2],
    ])
      expect((await fresh.wordsAt(next.bindingOf(resource)))[0]).toBe(word);
    fresh.gpuDevice.destroy();
  });
});

describe.skipIf(!dawn)('the budget', () => {
  test('is met again after it is lowered, while frames go on', async () => {
    const { gpu, rig, buffers, draw, compute } = await setUp(8);
    const all = buffers(8);
    await compute(all[0], all[1]);
    while (!(await draw(all)).every(Boolean));
    gpu.setBudget(3 * UNIT);
    while (rig.storageBytes > 3 * UNIT || (await draw(all)).filter(Boolean).length < 3) await draw(all);
    expect(wordsOf(all[0])[0]).toBe(5);
  });

  test('falls when the GPU is out of memory, and work goes on', async () => {
    const { gpu, rig, buffers } = await setUp(256);
    const { createBuffer } = rig.gpuDevice;
    const { popErrorScope } = rig.gpuDevice;
    rig.gpuDevice.createBuffer = (desc) => {
      const buffer = createBuffer(desc);
      if (rig.storageBytes <= 5 * UNIT) return buffer;
      rig.gpuDevice.popErrorScope = async () => {
        delete rig.gpuDevice.popErrorScope;
        await popErrorScope.call(rig.gpuDevice);
        return { message: 'out of memory' };
      };
      return buffer;
    };
    for (const buffer of buffers(8)) {
      await gpu.makeResident([buffer]);
      expect(await rig.wordsAt(gpu.bindingOf(buffer))).toEqual(wordsOf(buffer));
      gpu.evict([buffer]);
    }
    expect(gpu.stats()).toMatchObject({ budget: 4 * UNIT, outOfMemoryErrors: 6, evictions: 4 });
  });
});

test.skipIf(!dawn)('mistakes are refused by name', async () => {
  const { device, gpu, rig, buffers } = await setUp(4);
  const [buffer, dead] = buffers(2);
  await gpu.makeResident([dead]);
  dead.destroy();
  const heap = device.createHeap({ heapType: 'host', size: 2 * UNIT });
  const [whole, half] = [0, UNIT].map((at) => device.createPlacedResource(heap, at, { size: 2 * UNIT - at }));
  const foreign = hostBuffer(await testDevice(), UNIT);
  const frame = gpu.beginFrame();
  frame.want(whole);
  for (const [mistake, message] of [
    [() => frame.want(undefined), /takes buffers/],
    [() => frame.want(heap), /takes buffers.*heap/],
    [() => frame.want(dead), /destroyed/],
    [() => frame.want(foreign), /another device/],
    [() => frame.want(half), /overlaps/],
    [() => frame.want(device.createReservedResource({ size: UNIT })), /reserved/],
    [() => frame.want(hostBuffer(device, 512 * MiB)), /maxBufferSize/],
    [() => frame.want(buffer, { priority: 'urgent' }), /priority/],
    [() => frame.want(buffer, { order: NaN }), /order/],
    [() => frame.require([buffer]), /read, write/],
    [() => frame.submit([{}]), /finish/],
    [() => gpu.makeResident(buffer), /array/],
    [() => gpu.setBudget(-1), /budget/],
    [() => createGpuResidency(device, undefined, { budget: MiB }), /GPUDevice/],
    [() => createGpuResidency(device, rig.gpuDevice, {}), /budget/],
    [() => createGpuResidency(device, rig.gpuDevice, { budget: MiB, usage: 1 }), /MAP_READ/],
  ]) {
    await expect(async () => mistake(), `${mistake}`).rejects.toEqual(failure('E_INVALIDARG', message));
  }
  frame.submit([]);
  expect(() => frame.want(buffer)).toThrow(failure('DXGI_ERROR_INVALID_CALL', /has ended/));
});
