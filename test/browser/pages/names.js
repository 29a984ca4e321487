import { KiB, createDevice } from 'resheap';

/** Crosses each border at which shortened names must agree: the debug layer's, the core's and that of plain data. */
export async function crossBundles() {
  const ids = [];
  const device = await createDevice({ debug: ({ id }) => ids.push(id) });
  const upload = device.createCommittedResource({ heapType: 'upload', size: 4 * KiB, name: 'vertices' });
  upload.map(0, { begin: 0, end: 0 }).fill(1, 0, 48);
  upload.unmap(0, { begin: 0, end: 36 });
  const target = device.createCommittedResource({ heapType: 'readback', size: 4 * KiB });
  const [queue, list, fence] = [device.createCommandQueue(), device.createCommandList(), device.createFence()];
  list.copyBufferRegion(target, 0, upload, 0, 32);
  list.close();
  queue.executeCommandLists([list]);
  queue.signal(fence, 1);
  await fence.waitAsync(1);
  const copied = target.read(0, new Uint8Array(1))[0];
  const data = JSON.stringify([device.stats(), device.dump(), device.features, upload.desc, upload.residency, upload]);
  for (const object of [upload, target, queue, list, fence]) object.destroy();
  await device.close();
  return { ids, copied, shortKeys: data.match(/"\$\w+":/g) };
}
