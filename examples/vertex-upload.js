// Uploads vertex data the Direct3D 12 way: Map an upload buffer, copy, Unmap, and have a queue move it to video memory.
import assert from 'node:assert/strict';
import { createDevice } from 'resheap';

const NOTHING = { begin: 0, end: 0 };
// x, y, z, r, g, b
const triangle = Float32Array.of(0, 0.5, 0, 1, 0, 0, 0.5, -0.5, 0, 0, 1, 0, -0.5, -0.5, 0, 0, 0, 1);
const size = triangle.byteLength;

const device = await createDevice({ adapter: 'discrete' });
const upload = device.createCommittedResource({ heapType: 'upload', size, name: 'staging' });
const vertices = device.createCommittedResource({ heapType: 'default', size, name: 'vertices' });
const readback = device.createCommittedResource({ heapType: 'readback', size, name: 'readback' });

// An empty read range says that the CPU will only write.
upload.mapAs(Float32Array, 0, NOTHING).set(triangle);
upload.unmap();

const queue = device.createCommandQueue();
const list = device.createCommandList();
const fence = device.createFence();
list.copyBufferRegion(vertices, 0, upload, 0, size);
list.use({ read: [vertices] }); // where a draw would be
list.copyResource(readback, vertices);
list.close();
queue.executeCommandLists([list]);
queue.signal(fence, 1);

// Map never waits for a queue: only the fence says that the copy is done.
await fence.waitAsync(1);
assert.deepEqual([...readback.mapAs(Float32Array, 0, { begin: 0, end: size })], [...triangle]);
readback.unmap(0, NOTHING);
console.log(
  `Uploaded ${triangle.length / 6} vertices to GPU address 0x${vertices.gpuAddress.toString(16)}, and read them back.`,
);

for (const object of [upload, vertices, readback, list, queue, fence]) object.destroy();
await device.close();
