// Uploads a texture's whole mip chain through a buffer, and reads it back. getCopyableFootprints says where each row
// goes.
import assert from 'node:assert/strict';
import { createDevice, getCopyableFootprints } from 'resheap';

const NOTHING = { begin: 0, end: 0 };
const rowOf = (mip, y, width) => Uint32Array.from({ length: width }, (_, x) => (mip << 24) | (y << 12) | x);

const device = await createDevice();
const texture = device.createCommittedResource({
  heapType: 'default',
  dimension: 'texture2d',
  format: 'R8G8B8A8_UNORM',
  width: 300,
  height: 200,
  mipLevels: 0,
  name: 'albedo',
});
const { totalBytes, subresources: footprints } = getCopyableFootprints(texture.desc);
const upload = device.createCommittedResource({ heapType: 'upload', size: totalBytes, name: 'staging' });
const readback = device.createCommittedResource({ heapType: 'readback', size: totalBytes, name: 'readback' });

/** Rows are padded to multiples of 256 bytes, so they go one by one. */
function forEachRow(texels, visit) {
  footprints.forEach(({ offset, rowPitch, width, numRows }, mip) => {
    for (let y = 0; y < numRows; y++)
      visit(texels.subarray((offset + y * rowPitch) / 4).subarray(0, width), rowOf(mip, y, width));
  });
}

forEachRow(upload.mapAs(Uint32Array, 0, NOTHING), (row, wanted) => row.set(wanted));
upload.unmap();

const queue = device.createCommandQueue({ type: 'copy' });
const list = device.createCommandList({ type: 'copy' });
const fence = device.createFence();
footprints.forEach((footprint, subresource) => {
  list.copyTextureRegion({ resource: texture, subresource }, 0, 0, 0, { resource: upload, footprint });
  list.copyTextureRegion({ resource: readback, footprint }, 0, 0, 0, { resource: texture, subresource });
});
list.close();
queue.executeCommandLists([list]);
queue.signal(fence, 1);
fence.wait(1);

forEachRow(readback.mapAs(Uint32Array, 0, { begin: 0, end: totalBytes }), (row, wanted) =>
  assert.deepEqual(row, wanted),
);
readback.unmap(0, NOTHING);
console.log(`${footprints.length} mips went up and came back through ${totalBytes} bytes of staging.`);

for (const object of [texture, upload, readback, list, queue, fence]) object.destroy();
await device.close();
