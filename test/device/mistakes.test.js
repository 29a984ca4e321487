import { inspect } from 'node:util';
import {
  KiB,
  MiB,
  PAGE_SIZE,
  createDevice,
  createUploadRing,
  createVirtualBlock,
  getCopyableFootprints,
} from 'resheap';
import { describe, expect, it } from 'vitest';
import { hostBuffer, hostBuffers, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';

const TEXTURE = { dimension: 'texture2d', format: 'R8_UNORM', width: 8, height: 8 };
const arrayOf = (device, options) => device.createPagedArray(Float32Array, 1000, options);

describe('a misspelt key', () => {
  it.each([
    ['budjet', () => createDevice({ budjet: MiB })],
    ['dir', () => createDevice({ store: { type: 'file', dir: '.' } })],
    ['share', () => createVirtualBlock({ size: MiB, share: true })],
    ['maxbytes', async () => (await createVirtualBlock({ size: MiB })).defragment({ maxbytes: 4 })],
    ['label', () => createUploadRing({ size: MiB, label: 'ring' })],
    ['mipLevelCount', (device) => device.createReservedResource({ ...TEXTURE, mipLevelCount: 2 })],
    [
      'nam',
      (device) =>
        device.createPlacedResource(device.createHeap({ heapType: 'host', size: MiB }), 0, { size: 4, nam: 'a' }),
    ],
    ['align', (device) => device.createPool({ heapType: 'host' }).allocate({ size: 4, align: 512 })],
    ['abort', (device) => device.acquireAsync({ read: [] }, { abort: null })],
    ['residnet', (device) => hostBuffer(device, 4, { residnet: false })],
    ['denyBuffer', (device) => device.createHeap({ heapType: 'host', size: MiB, denyBuffer: true })],
    ['blockSize', (device) => device.createPool({ heapType: 'host', blockSize: MiB })],
    ['maxMove', (device) => device.createPool({ heapType: 'host' }).defragmentAsync({ timeout: 5, maxMove: 1 })],
    ['path', (device) => arrayOf(device, { path: 'heights.raw' })],
    ['start', (device) => arrayOf(device).chunks({ start: 5 })],
    ['acess', (device) => arrayOf(device).chunksAsync({ acess: 'read' })],
    ['timout', (device) => device.acquire({ read: [hostBuffer(device, 4)] }, { timout: 5 })],
    ['timeoutMs', (device) => device.createFence().waitAsync(1, { timeoutMs: 5 })],
    ['any', (device) => device.waitForFences([device.createFence()], [0], { any: true })],
    ['manul', (device) => device.createCommandQueue({ manul: true })],
    [
      'x',
      (device) =>
        device
          .createCommittedResource({ heapType: 'host', ...TEXTURE })
          .writeToSubresource(0, { x: 4 }, new Uint8Array(64), 8, 64),
    ],
  ])('is refused by name: %s', async (key, call) => {
    const device = await testDevice();
    await expect((async () => call(device))()).rejects.toEqual(
      coded('E_INVALIDARG', new RegExp(`may have \\{ .* \\}, not '${key}'`)),
    );
  });

  it('does not stop one description from serving every call', async () => {
    const device = await testDevice();
    const desc = { ...TEXTURE, heapType: 'host', name: 'icon', resident: false };
    expect(getCopyableFootprints(desc)).toEqual(getCopyableFootprints(device.createCommittedResource(desc).desc));
  });

  it('does not stop a sweep from taking wait options beside its own', async () => {
    const array = arrayOf(await testDevice(), { chunkLength: 100 });
    const options = { access: 'read', begin: 250, end: 400, timeout: 1000 };
    expect(Array.from(array.chunks(options), ({ begin }) => begin)).toEqual([250, 300]);
    expect(() => array.chunks({ ...options, signal: AbortSignal.abort() }).next()).toThrow(coded('E_ABORT'));
  });
});

describe('printing', () => {
  it('shows what an object is, even once it is destroyed', async () => {
    const device = await testDevice();
    const [tile, grid] = [hostBuffer(device, KiB, { name: 'tile' }), arrayOf(device)];
    tile.destroy();
    expect(JSON.parse(JSON.stringify([tile, grid]))).toEqual([
      { kind: 'buffer', name: 'tile', handle: tile.handle, size: KiB },
      { kind: 'paged array', name: '', handle: grid.handle, length: 1000 },
    ]);
    expect(inspect(tile, { breakLength: Infinity })).toBe(
      `{ kind: 'buffer', name: 'tile', handle: ${tile.handle}, size: 1024 }`,
    );
  });

  it('leaves memory out of a device and a lease', async () => {
    const device = await testDevice();
    for (const value of [device, device.acquire({ read: [hostBuffer(device, 4)] })]) {
      for (const print of [JSON.stringify, inspect]) expect(print(value).length).toBeLessThan(400);
    }
  });
});

describe('the error says what to do', () => {
  it('when an object is sent, or opened, in place of its handle', async () => {
    const device = await testDevice();
    const tile = hostBuffer(device, 4);
    for (const value of [device, tile])
      expect(() => structuredClone(value)).toThrow(/device\.share\(\) or object\.handle/);
    expect(() => device.open(tile)).toThrow(coded('E_INVALIDARG', /resource\.handle/));
  });

  it('when an await is missing', async () => {
    const device = await testDevice();
    expect(() => device.evict([Promise.resolve()])).toThrow(coded('E_INVALIDARG', /promise, which needs an await/));
  });

  it('when resident: false was forgotten', async () => {
    const device = await testDevice({ budget: MiB });
    hostBuffers(device, 2, MiB, { resident: true });
    expect(() => device.acquire({ read: [hostBuffer(device, 4)] })).toThrow(coded('E_OUTOFMEMORY', /resident: false/));
  });

  it('when the budget is less than a page', async () => {
    const device = await testDevice({ budget: PAGE_SIZE - 1 });
    expect(() => device.acquire({ read: [hostBuffer(device, 4)] })).toThrow(
      coded('E_OUTOFMEMORY', /budget of 0 B, in whole pages of 64 KiB/),
    );
    device.setBudget(PAGE_SIZE);
    device.acquire({ read: [hostBuffer(device, PAGE_SIZE)] }).release();
  });
});
