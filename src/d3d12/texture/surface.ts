import { SurfaceWord } from '../../../assembly/d3d12/texels/abi.js';
import type { Triple } from './extent.js';
import type { SubresourceLayout } from './storage.js';

/**
 * Fills in the `Surface` at `words[index]`, for a box that starts at the block `origin` of a subresource.
 * `base` is the address of the resource's first byte.
 */
export function writeSurface(
  words: Uint32Array | Int32Array,
  index: number,
  layout: SubresourceLayout,
  origin: Triple,
  base: number,
): void {
  const address = base + layout.offset,
    masks = layout.tiles?.masks;
  words[index + SurfaceWord.Address] = address;
  words[index + SurfaceWord.AddressHigh] = address / 2 ** 32;
  words[index + SurfaceWord.SlicePitch] = layout.slicePitch;
  words[index + SurfaceWord.SlicePitchHigh] = layout.slicePitch / 2 ** 32;
  words[index + SurfaceWord.RowPitch] = layout.rowPitch;
  words[index + SurfaceWord.Reference] = 0;
  for (let axis = 0; axis < 3; axis++) {
    words[index + SurfaceWord.Masks + axis] = masks ? masks[axis] : 0;
    words[index + SurfaceWord.Origin + axis] = axis ? origin[axis] : origin[0] * layout.elementSize;
  }
}
