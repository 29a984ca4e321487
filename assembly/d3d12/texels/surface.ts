import { SurfaceWord, TILE_BYTES } from './abi';

/** In every standard swizzle, each 64 bytes of a tile hold 16 bytes from each of 4 rows. */
export const SWIZZLE_RUN_BYTES: u32 = 16;
export const SWIZZLE_RUN_ROWS: u32 = 4;

/** Spreads the low bits of `value` over the set bits of `mask`, lowest first. */
@inline
function deposit(value: u32, mask: u32): u32 {
  let result: u32 = 0;
  for (value &= (1 << popcnt(mask)) - 1; value; value >>= 1, mask &= mask - 1)
    result |= mask & (0 - mask) & (0 - (value & 1));
  return result;
}

/** Adds `amount` to the coordinate that lies under `mask` in an offset. The carry runs through the bits between. */
@inline
export function advance(offset: u32, mask: u32, amount: u32): u32 {
  return (offset & ~mask) | (((offset | ~mask) + amount) & mask);
}

/**
 * One side of a box copy: a subresource or a footprint, and where the box starts in it. x counts bytes, and y rows
 * of blocks. Methods take coordinates from the start of the box. `writeSurface` in src/d3d12/texture/ fills it in.
 */
@unmanaged
export class Surface {
  /** Of the subresource's first byte. */
  address: u64;
  /** Bytes between depth slices or, if tiled, between layers of tiles. */
  slicePitch: u64;
  /** Bytes between rows or, if tiled, between rows of tiles. */
  rowPitch: u32;
  /** The `Reference` in whose memory `address` is an offset, for a queue's copy; or 0 if it is a pointer. */
  reference: usize;
  /** The bits of an offset in a tile that come from each axis, or all 0 if linear. */
  maskX: u32;
  maskY: u32;
  maskZ: u32;
  x: u32;
  y: u32;
  z: u32;

  @inline get isTiled(): bool {
    return this.maskX != 0;
  }

  /** In a row-major tile the bits of x are one unbroken run. */
  @inline get isSwizzled(): bool {
    return (this.maskX & (this.maskX + 1)) != 0;
  }

  /** Bytes between neighbouring rows, unless swizzled. */
  @inline get rowStep(): u32 {
    return this.isTiled ? this.maskX + 1 : this.rowPitch;
  }

  addressOf(x: u32, y: u32, z: u32): u64 {
    x += this.x;
    y += this.y;
    z += this.z;
    let inRow = u64(x);
    if (this.isTiled) {
      inRow =
        u64(x >> popcnt(this.maskX)) * TILE_BYTES +
        (deposit(x, this.maskX) | deposit(y, this.maskY) | deposit(z, this.maskZ));
      y >>= popcnt(this.maskY);
      z >>= popcnt(this.maskZ);
    }
    return this.address + u64(z) * this.slicePitch + u64(y) * this.rowPitch + inRow;
  }

  @inline offsetInTile(address: u64): u32 {
    return this.isTiled ? u32(address - this.address) & (TILE_BYTES - 1) : 0;
  }

  /** How many of `wanted` bytes from `x` on to take as one piece. */
  @inline spanX(x: u32, wanted: u32): u32 {
    return this.span(this.x + x, wanted, this.maskX, SWIZZLE_RUN_BYTES);
  }

  /** How many of `wanted` rows from `y` on to take as one piece. */
  @inline spanY(y: u32, wanted: u32): u32 {
    return this.span(this.y + y, wanted, this.maskY, SWIZZLE_RUN_ROWS);
  }

  /**
   * A piece stays in one tile. If swizzled, it is whole runs or lies within one, so that ragged edges come apart from
   * the rest.
   */
  private span(start: u32, wanted: u32, mask: u32, run: u32): u32 {
    if (!this.isTiled) return wanted;
    let unit: u32 = 1 << popcnt(mask);
    if (this.isSwizzled) {
      if (start & (run - 1)) unit = run;
      else if (wanted > run) wanted &= ~(run - 1);
    }
    return min(wanted, unit - (start & (unit - 1)));
  }

  /** Bytes from `address` to the end of its page, where that is a limit: a tile is never split, nor is plain memory. */
  @inline roomAt(address: u64): u32 {
    return this.reference && !this.isTiled ? TILE_BYTES - (u32(address) & (TILE_BYTES - 1)) : u32.MAX_VALUE;
  }

  /** How many of `wanted` rows of `bytes` each, from `address` on, lie in one page. The first must. */
  @inline rowsAt(address: u64, bytes: u32, wanted: u32): u32 {
    const room = this.roomAt(address);
    return room == u32.MAX_VALUE || wanted == 1 ? wanted : min(wanted, (room - bytes) / this.rowPitch + 1);
  }
}

// These are decided by the compiler, and leave no code.
if (
  offsetof<Surface>('address') != SurfaceWord.Address * 4 ||
  offsetof<Surface>('slicePitch') != SurfaceWord.SlicePitch * 4 ||
  offsetof<Surface>('rowPitch') != SurfaceWord.RowPitch * 4 ||
  offsetof<Surface>('reference') != SurfaceWord.Reference * 4 ||
  offsetof<Surface>('maskX') != SurfaceWord.Masks * 4 ||
  offsetof<Surface>('maskY') != (SurfaceWord.Masks + 1) * 4 ||
  offsetof<Surface>('maskZ') != (SurfaceWord.Masks + 2) * 4 ||
  offsetof<Surface>('x') != SurfaceWord.Origin * 4 ||
  offsetof<Surface>('y') != (SurfaceWord.Origin + 1) * 4 ||
  offsetof<Surface>('z') != (SurfaceWord.Origin + 2) * 4 ||
  offsetof<Surface>() != SurfaceWord.Count * 4
)
  ERROR('Surface and SurfaceWord disagree');
