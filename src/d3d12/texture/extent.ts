import type { FormatInfo } from './format.js';

/** Width, height and depth, or a value for each of x, y and z. */
export type Triple = readonly [number, number, number];

/** Exact for any safe integer when `alignment` is a power of two. */
export const alignUp = (value: number, alignment: number): number => Math.ceil(value / alignment) * alignment;

export const volumeOf = (extent: Triple): number => extent[0] * extent[1] * extent[2];

/** How many cells of this shape it takes to cover `extent`, along each axis. */
export const cover = (extent: Triple, shape: Triple): Triple => [
  Math.ceil(extent[0] / shape[0]),
  Math.ceil(extent[1] / shape[1]),
  Math.ceil(extent[2] / shape[2]),
];

/** The size in blocks of one plane of one mip, for a texture whose top mip has `texels`. */
export function blocksOfMip(format: FormatInfo, texels: Triple, mip: number, plane: number): Triple {
  const { subsampleX, subsampleY } = format.planes[plane];
  return [
    alignUp(texels[0] >> mip || 1, format.widthAlignment) / format.blockWidth / subsampleX,
    alignUp(texels[1] >> mip || 1, format.heightAlignment) / format.blockHeight / subsampleY,
    texels[2] >> mip || 1,
  ];
}
