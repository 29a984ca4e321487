// A constant buffer that stays mapped, with a slot for each of three frames in flight. The CPU runs ahead of the queue,
// and waits only before it writes to a slot again.
import assert from 'node:assert/strict';
import { createDevice } from 'resheap';

const FRAMES = 300;
const IN_FLIGHT = 3;
const SLOT_BYTES = 256;
const SLOT_FLOATS = SLOT_BYTES / 4;
const constantsOf = (frame) => new Float32Array(SLOT_FLOATS).fill(frame);

const device = await createDevice();
const constants = device.createCommittedResource({
  heapType: 'upload',
  size: IN_FLIGHT * SLOT_BYTES,
  name: 'constants',
});
const seen = device.createCommittedResource({
  heapType: 'readback',
  size: FRAMES * SLOT_BYTES,
  name: 'what each frame saw',
});
const views = device.createDescriptorHeap({ count: IN_FLIGHT, name: 'constant views' });
for (let slot = 0; slot < IN_FLIGHT; slot++)
  views.setView(slot, { gpuAddress: constants.gpuAddress + slot * SLOT_BYTES, size: SLOT_BYTES });

const queue = device.createCommandQueue();
const list = device.createCommandList();
const finishedFrames = device.createFence();
const mapped = constants.mapAs(Float32Array, 0, { begin: 0, end: 0 });

for (let frame = 0; frame < FRAMES; frame++) {
  const slot = frame % IN_FLIGHT;
  // Without this wait, the slot could change under the frame that last had it.
  if (frame >= IN_FLIGHT) finishedFrames.wait(frame - IN_FLIGHT + 1);
  mapped.set(constantsOf(frame), slot * SLOT_FLOATS);

  list.use({ read: [{ heap: views, index: slot }] });
  list.copyBufferRegion(seen, frame * SLOT_BYTES, constants, slot * SLOT_BYTES, SLOT_BYTES);
  list.close();
  queue.executeCommandLists([list]);
  queue.signal(finishedFrames, frame + 1);
  list.reset();
}
finishedFrames.wait(FRAMES);
constants.unmap();

for (let frame = 0; frame < FRAMES; frame++)
  assert.deepEqual(seen.read(frame * SLOT_BYTES, new Float32Array(SLOT_FLOATS)), constantsOf(frame));
console.log(`Each of ${FRAMES} frames saw its own constants, through ${IN_FLIGHT} slots of one mapping.`);

for (const object of [constants, seen, views, list, queue, finishedFrames]) object.destroy();
await device.close();
