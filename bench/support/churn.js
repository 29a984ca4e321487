// The timed loops of the allocator suites. Each side has a loop of its own, so that no call site sees two allocators.
import assert from 'node:assert/strict';
import { MemPool } from '@thi.ng/malloc';
import { createVirtualBlock } from 'resheap';
import { BlockAllocator } from '../../node_modules/playcanvas/build/playcanvas/src/core/block-allocator.js';
import { timed } from './measure.js';
import { nativeFrom } from './native.js';
import { churnSteps, logUniform, roundUp } from './workloads.js';

/** The request of the headline rows. */
export const typicalRequest = (random) => [roundUp(logUniform(random, 256, 65536), 256), 256];

/** Describes a run. By default the block is a power of two, of at least 1 GiB, and at most half full. */
export function churn(live, request, { shared = false, fullness } = {}) {
  const steps = churnSteps(live, request);
  let bytes = 0;
  for (let slot = 0; slot < live; slot++) bytes += roundUp(steps[3 * slot + 1], steps[3 * slot + 2]);
  return {
    steps,
    live,
    shared,
    size: fullness ? roundUp(bytes / fullness, 256) : 2 ** Math.max(30, Math.ceil(Math.log2(bytes * 2))),
  };
}

/** Checks that the ranges do not overlap. */
function disjoint(offsets, sizes) {
  const ends = Float64Array.from(offsets, (offset, i) => offset + sizes[i]).sort();
  return Float64Array.from(offsets)
    .sort()
    .every((offset, i) => i === 0 || offset >= ends[i - 1]);
}

function churnBlock(block, slots, steps, at, count) {
  for (let i = 0; i < count; i++) {
    const slot = steps[at] | 0;
    block.free(slots[slot]);
    slots[slot] = block.allocate(steps[at + 1], steps[at + 2]);
    if ((at += 3) === steps.length) at = 0;
  }
  return at;
}

export async function resheapChurn({ steps, live, size, shared }, defer) {
  const block = await createVirtualBlock({ size, shared });
  const slots = Int32Array.from({ length: live }, (_, slot) =>
    block.allocate(steps[3 * slot + 1], steps[3 * slot + 2]),
  );
  defer(() => {
    assert(
      disjoint(
        Array.from(slots, (slot) => block.offsetOf(slot)),
        Array.from(slots, (slot) => block.sizeOf(slot)),
      ),
    );
    block.destroy();
  });
  let at = churnBlock(block, slots, steps, 0, live);
  const didLastStep = () =>
    block.sizeOf(slots[steps.at(at - 3)]) === steps.at(at - 2) && block.stats().allocationCount === live;
  return timed((count) => void (at = churnBlock(block, slots, steps, at, count)), didLastStep);
}

export const vmaChurn = ({ steps, live, size, shared }) =>
  nativeFrom(steps, 'vma', 'churn', size, live, ...(shared ? ['locked'] : []));

/** PlayCanvas has no alignment, so it counts in units of 256 bytes. */
export const createPlayCanvas = (bytes) => new BlockAllocator(bytes / 256);

export function playCanvasChurn({ steps, live, size }) {
  const allocator = createPlayCanvas(size);
  const slots = Array.from({ length: live }, (_, slot) => allocator.allocate(steps[3 * slot + 1] >> 8));
  let at = 0;
  return timed(
    (count) => {
      for (let i = 0; i < count; i++) {
        const slot = steps[at] | 0;
        allocator.free(slots[slot]);
        slots[slot] = allocator.allocate(steps[at + 1] >> 8);
        if ((at += 3) === steps.length) at = 0;
      }
    },
    () => slots[steps.at(at - 3)].size * 256 === steps.at(at - 2),
  );
}

/** It manages real memory, under 2 GiB, and aligns every block alike. */
export function thingChurn({ steps, live, size }) {
  const pool = new MemPool({ size: Math.min(size, 2 ** 31 - 256), align: 256 });
  const slots = Uint32Array.from({ length: live }, (_, slot) => pool.malloc(steps[3 * slot + 1]));
  let at = 0;
  return timed(
    (count) => {
      for (let i = 0; i < count; i++) {
        const slot = steps[at] | 0;
        pool.free(slots[slot]);
        slots[slot] = pool.malloc(steps[at + 1]);
        if ((at += 3) === steps.length) at = 0;
      }
    },
    () => !slots.includes(0),
  );
}
