// Recording, executing and fencing a 64 KiB copy, and the speed of large copies on a queue.
import { KiB, MiB, createDevice, getCopyableFootprints } from 'resheap';
import { native, row, throughput, timed } from '../support/index.js';

/** `trip()` records `commands(list, target, source)`, submits them and returns the fence value to wait for. */
async function setUp(defer, size, commands, targetDesc = { heapType: 'readback', size }) {
  const device = await createDevice();
  defer(() => device.close());
  const [source, target] = [{ heapType: 'upload', size }, targetDesc].map((desc) =>
    device.createCommittedResource(desc),
  );
  const [queue, list, fence] = [device.createCommandQueue(), device.createCommandList(), device.createFence()];
  const bytes = source.map().fill(1);
  let value = 0;
  list.close();
  const trip = () => {
    bytes[0] = ++value;
    list.reset();
    commands(list, target, source);
    list.close();
    queue.executeCommandLists([list]);
    queue.signal(fence, value);
    return value;
  };
  const byte = new Uint8Array(1);
  const hasArrived = () =>
    (targetDesc.size ? target.read(0, byte) : target.readFromSubresource(0, { right: 1, bottom: 1 }, byte))[0] ===
    value % 256;
  return {
    device,
    sync: timed((count) => {
      while (count--) fence.wait(trip());
    }, hasArrived),
    async: timed(async (count) => {
      while (count--) await fence.waitAsync(trip());
    }, hasArrived),
  };
}

for (const way of ['sync', 'async']) {
  await row(`record, execute and fence a 64 KiB copy, ${way}`, { unit: 'ns', atLeast: 2 }, async (defer) => ({
    ours: (
      await setUp(defer, 64 * KiB, (list, target, source) => list.copyBufferRegion(target, 0, source, 0, 64 * KiB))
    )[way],
    'vkd3d (native)': native('vkd3d', 'copy'),
  }));
}

const LARGE = 16 * MiB;

await row('queue copy of 16 MiB', { unit: 'GB/s' }, async (defer) => {
  const { device, sync } = await setUp(defer, LARGE, (list, target, source) => list.copyResource(target, source));
  const [to, from] = [0, 1].map((byte) =>
    device.createCommittedResource({ heapType: 'host', size: LARGE }).map().fill(byte),
  );
  const copies = timed(
    (count) => {
      while (count--) device.copy(to, from);
    },
    () => to.at(-1) === 1,
  );
  return { ours: throughput(LARGE, sync), 'device.copy': throughput(LARGE, copies) };
});

for (const layout of ['unknown', '64kb-standard-swizzle']) {
  await row(`queue upload of a 4000x4000 texture, layout ${layout}`, { unit: 'GB/s' }, async (defer) => {
    const desc = {
      heapType: 'host',
      dimension: 'texture2d',
      format: 'R8_UNORM',
      width: 4000,
      height: 4000,
      mipLevels: 1,
      layout,
    };
    const {
      totalBytes,
      subresources: [footprint],
    } = getCopyableFootprints(desc);
    const { sync } = await setUp(
      defer,
      totalBytes,
      (list, target, resource) => list.copyTextureRegion(target, 0, 0, 0, { resource, footprint }),
      desc,
    );
    return { ours: throughput(desc.width * desc.height, sync) };
  });
}
