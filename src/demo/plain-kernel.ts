// Thermal erosion: wherever a cell stands above one of its eight neighbours by more than the talus, some of the excess
// slides down. Each pair of neighbours is worked out once, from its northern or western side:
//
//   here ── across ── east        What the row below loses is left in `carry` until that row's turn.
//    │ ╲ falling     ╱            So a row is never needed again once it is written, and the grid can be
//   down      rising              updated in place with the result of a step from one grid into another.
//    │     ╱       ╲
//   south          south-east
import { DIAGONAL, MAX_DROP, RATE } from '../../assembly/demo/constants.js';

/**
 * Erodes whole `rows` in place. `below` is the row after them as it was before this step, and `carry` is as the call
 * for the rows above left it. `talus` is the largest stable drop from one cell to the next.
 */
export type Erode = (rows: Float32Array, below: Float32Array, carry: Float32Array, talus: number) => void;

const { fround } = Math;

function slide(drop: number, talus: number): number {
  const height = Math.abs(drop);
  return height > talus && height < MAX_DROP ? fround(drop > 0 ? drop - talus : drop + talus) : 0;
}

function erodeRow(
  row: Float32Array,
  below: Float32Array,
  carry: Float32Array,
  straight: number,
  diagonal: number,
): void {
  const last = carry.length - 1;
  let lastHandOver = 0;
  let lastFalling = 0;
  for (let x = 0; x <= last; x++) {
    const here = row[x];
    const south = below[x];
    const east = x < last ? row[x + 1] : Number.NaN;
    const across = slide(fround(east - here), straight);
    const down = slide(fround(south - here), straight);
    const falling = x < last ? slide(fround(below[x + 1] - here), diagonal) : 0;
    const rising = slide(fround(south - east), diagonal);
    const gain = fround(fround(fround(fround(across + down) + falling) + lastHandOver) - carry[x]);
    if (gain !== 0) row[x] = here + fround(gain * RATE);
    carry[x] = fround(down + rising) + lastFalling;
    lastHandOver = fround(rising - across);
    lastFalling = falling;
  }
}

/** The kernel in plain JavaScript, for arrays in any memory. It gives the same bits as the SIMD one. */
export const erodePlainly: Erode = (rows, below, carry, talus) => {
  const width = carry.length;
  const straight = fround(talus);
  for (let at = 0; at < rows.length; at += width) {
    const next = at + width < rows.length ? rows.subarray(at + width) : below;
    erodeRow(rows.subarray(at), next, carry, straight, fround(straight * DIAGONAL));
  }
};
