import type { Triple } from './extent.js';
import type { SubresourceLayout } from './storage.js';

/** The size of the core's `Surface` record (assembly/copy/surface.ts), in 32-bit words. */
export const SURFACE_WORDS = 12;

/**
 * Fills in the `Surface` at `words[index]`, for a box that starts at the block `origin` of a subresource.
 * `base` is the address of the resource's first byte, and `space` says what kind of address that is.
 */
export function writeSurface(
  words: Uint32Array | Int32Array, index: number, layout: SubresourceLayout, origin: Triple, base: number, space = 0,
): void {
  const address = base + layout.offset, masks = layout.tiles?.masks;
  words[index] = address;
  words[index + 1] = address / 2 ** 32;
  words[index + 2] = layout.slicePitch;
  words[index + 3] = layout.slicePitch / 2 ** 32;
  words[index + 4] = layout.rowPitch;
  words[index + 5] = space;
  for (let axis = 0; axis < 3; axis++) {
    words[index + 6 + axis] = masks ? masks[axis] : 0;
    words[index + 9 + axis] = axis ? origin[axis] : origin[0] * layout.elementSize;
  }
}
