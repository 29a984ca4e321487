// What the box copy and its TypeScript binding agree on. Both compilers read this file.

/**
 * Positions in a `Surface`, in 32-bit words. surface.ts says what they mean, and does not compile if its fields lie
 * elsewhere.
 */
export const enum SurfaceWord {
  Address = 0,
  AddressHigh = 1,
  SlicePitch = 2,
  SlicePitchHigh = 3,
  RowPitch = 4,
  Reference = 5,
  /** One word for each of x, y and z. */
  Masks = 6,
  /** Likewise. */
  Origin = 9,
  Count = 12,
}

export const TILE_BYTES = 65536;
