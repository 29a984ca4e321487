import { SurfaceWord } from '../../../assembly/base/copy/abi.js';
import type { Triple } from './extent.js';
import type { SubresourceLayout } from './storage.js';

export const SURFACE_WORDS = SurfaceWord.Count;

/**
 * Fills in the `Surface` at `words[index]`, for a box that starts at the block `origin` of a subresource.
 * `base` is the address of the resource's first byte, and `space` says what kind of address that is.
 */
export function writeSurface(
  words: Uint32Array | Int32Array,
  index: number,
  layout: SubresourceLayout,
  origin: Triple,
  base: number,
  space = 0,
): void {
  const address = base + layout.offset,
    masks = layout.tiles?.masks;
  words[index + SurfaceWord.Address] = address;
  words[index + SurfaceWord.AddressHigh] = address / 2 ** 32;
  words[index + SurfaceWord.SlicePitch] = layout.slicePitch;
  words[index + SurfaceWord.SlicePitchHigh] = layout.slicePitch / 2 ** 32;
  words[index + SurfaceWord.RowPitch] = layout.rowPitch;
  words[index + SurfaceWord.Space] = space;
  for (let axis = 0; axis < 3; axis++) {
    words[index + SurfaceWord.Masks + axis] = masks ? masks[axis] : 0;
    words[index + SurfaceWord.Origin + axis] = axis ? origin[axis] : origin[0] * layout.elementSize;
  }
}
