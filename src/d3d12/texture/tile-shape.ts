import type { Triple } from './extent.js';

export const SMALL_TILE_BYTES = 4096;

/**
 * The shape of a standard tile, in blocks. For one-byte blocks it is as near a square or a cube as can be, and each
 * doubling of the block size or the sample count halves the next axis in turn.
 */
export function tileShapeOf(tileBytes: number, dimension: string, bytesPerBlock: number, sampleCount: number): Triple {
  const size = Math.ceil(Math.log2(bytesPerBlock)),
    samples = Math.log2(sampleCount),
    small = tileBytes === SMALL_TILE_BYTES;
  if (dimension === 'texture2d') {
    const side = small ? 64 : 256;
    return [(side >> (size >> 1)) >> ((samples + 1) >> 1), (side >> ((size + 1) >> 1)) >> (samples >> 1), 1];
  }
  if (dimension !== 'texture3d') return [tileBytes >> size, 1, 1];
  const halve = (side: number, turn: number): number => side >> ((size + 2 - turn) / 3);
  return small ? [halve(16, 2), halve(16, 1), halve(16, 0)] : [halve(64, 0), halve(32, 2), halve(32, 1)];
}

/**
 * Which bits of an offset in a tile come from x (in bytes), y and z. Row-major order is the case where each axis
 * has one unbroken run of bits.
 */
export function tileMasksOf([width, height, depth]: Triple, elementSize: number, standardSwizzle: boolean): Triple {
  const rowBytes = width * elementSize;
  let x = rowBytes - 1,
    y = (height - 1) * rowBytes;
  if (standardSwizzle) {
    const size = Math.log2(elementSize);
    x = (depth > 1 ? [0x900f, 0x900f, 0x920f, 0x930f, 0x930f] : [0xaa0f, 0xaa8f, 0xaa8f, 0xaacf, 0xaacf])[size];
    y = depth > 1 ? [0x4a30, 0x4a30, 0x4930, 0x4830, 0x4830][size] : 0xffff ^ x;
  }
  return [x, y, 0xffff ^ x ^ y];
}
