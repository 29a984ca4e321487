// One step of thermal erosion, four cells at a time. src/demo/plain-kernel.ts describes it, and rounds at the same
// points.
import { DIAGONAL, MAX_DROP, RATE } from './constants';

/** What slides down a drop: its excess over the talus. Nothing slides to or from a cell without data. */
@inline
function slide(drop: v128, talus: v128): v128 {
  const height = f32x4.abs(drop);
  const excess = v128.or(f32x4.sub(height, talus), v128.xor(drop, height));
  return v128.and(excess, v128.and(f32x4.gt(height, talus), f32x4.lt(height, f32x4.splat(<f32>MAX_DROP))));
}

/** Each lane's western neighbour. */
@inline
function shifted(before: v128, lanes: v128): v128 {
  return f32x4.shuffle(before, lanes, 3, 4, 5, 6);
}

/** A cell that gains nothing keeps its very bits, whatever kind of NaN it is. */
@inline
function raised(here: v128, gain: v128): v128 {
  return v128.bitselect(here, f32x4.add(here, f32x4.mul(gain, f32x4.splat(<f32>RATE))), f32x4.eq(gain, f32x4.splat(0)));
}

function erodeRow(row: usize, below: usize, carry: usize, rowBytes: usize, talus: f32): void {
  const straight = f32x4.splat(talus);
  const diagonal = f32x4.splat(talus * <f32>DIAGONAL);
  let lastHandOver = f32x4.splat(0);
  let lastFalling = f32x4.splat(0);
  let at: usize = 0;
  for (; at + 16 < rowBytes; at += 16) {
    const here = v128.load(row + at),
      east = v128.load(row + at, 4),
      south = v128.load(below + at);
    const across = slide(f32x4.sub(east, here), straight);
    const down = slide(f32x4.sub(south, here), straight);
    const falling = slide(f32x4.sub(v128.load(below + at, 4), here), diagonal);
    const rising = slide(f32x4.sub(south, east), diagonal);
    const handOver = f32x4.sub(rising, across);
    const own = f32x4.add(f32x4.add(across, down), falling);
    v128.store(
      row + at,
      raised(here, f32x4.sub(f32x4.add(own, shifted(lastHandOver, handOver)), v128.load(carry + at))),
    );
    v128.store(carry + at, f32x4.add(f32x4.add(down, rising), shifted(lastFalling, falling)));
    lastHandOver = handOver;
    lastFalling = falling;
  }
  // The last one to four cells go singly, in every lane at once. Past the edge there is no data.
  for (; at < rowBytes; at += 4) {
    const isLast = at + 4 == rowBytes;
    const here = v128.load32_splat(row + at),
      south = v128.load32_splat(below + at);
    const east = f32x4.splat(isLast ? <f32>NaN : load<f32>(row + at, 4));
    const across = slide(f32x4.sub(east, here), straight);
    const down = slide(f32x4.sub(south, here), straight);
    const falling = slide(f32x4.sub(f32x4.splat(isLast ? <f32>NaN : load<f32>(below + at, 4)), here), diagonal);
    const rising = slide(f32x4.sub(south, east), diagonal);
    const handOver = f32x4.sub(rising, across);
    const own = f32x4.add(f32x4.add(across, down), falling);
    const gain = f32x4.sub(f32x4.add(own, shifted(lastHandOver, handOver)), v128.load32_splat(carry + at));
    v128.store32_lane(row + at, raised(here, gain), 0);
    v128.store32_lane(carry + at, f32x4.add(f32x4.add(down, rising), shifted(lastFalling, falling)), 0);
    lastHandOver = handOver;
    lastFalling = falling;
  }
}

/** Erodes `count` rows in place. `below` is the row after them, as it was before this step. */
export function erodeRows(rows: usize, count: u32, below: usize, carry: usize, width: u32, talus: f32): void {
  const rowBytes = <usize>width * 4;
  for (; count; count--, rows += rowBytes) erodeRow(rows, count > 1 ? rows + rowBytes : below, carry, rowBytes, talus);
}
