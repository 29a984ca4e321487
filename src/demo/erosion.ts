// Thermal erosion: wherever a cell stands above one of its eight neighbours by more than the talus, some of the excess
// slides down.
import type { StencilOptions } from 'resheap/grid';

export type Erosion = Pick<StencilOptions, 'boundary'> & { kernel: string; params: { talus: number } };

/** The talus that suits the made terrain, whose heights are in cell widths: scree rests at about 35 degrees. */
export const NATURAL_TALUS = 0.7;
/** A larger drop leads to a cell without data: an infinity, or the ±3.4e38 of many GIS programs. */
export const MAX_DROP = 2 ** 100;
/** The share of a slope's excess that slides in one step. Eight neighbours at 1/8 each never overshoot. */
const RATE = 0.125;

const [NORTH_WEST, NORTH, NORTH_EAST] = ['u[-1,-1]', 'u[-1,0]', 'u[-1,1]'];
const [WEST, HERE, EAST] = ['u[0,-1]', 'u', 'u[0,1]'];
const [SOUTH_WEST, SOUTH, SOUTH_EAST] = ['u[1,-1]', 'u[1,0]', 'u[1,1]'];

/**
 * The options of `runStencil` that erode a float32 field `u`. `talus` is the largest stable drop from one cell to the
 * next. NaN is always a cell without data; looking for the other kinds takes time, so it needs `hasHugeCells`.
 */
export function erosion(talus: number, hasHugeCells = false): Erosion {
  /** What slides from one cell to another, or minus what slides back. A comparison with NaN fails, and gives 0. */
  const slide = (from: string, to: string, limit: string): string => {
    const drop = `${from} - ${to}`;
    const back = `(${drop} + ${limit} < 0 ? ${drop} + ${limit} : 0)`;
    const either = `(${drop} - ${limit} > ${back} ? ${drop} - ${limit} : ${back})`;
    return hasHugeCells ? `(abs(${drop}) < ${MAX_DROP} ? ${either} : 0)` : either;
  };
  const straight = (from: string, to: string): string => slide(from, to, 'talus');
  const diagonal = (from: string, to: string): string => slide(from, to, `talus * ${Math.SQRT2}`);
  const gain = `(
    ${straight(EAST, HERE)} + ${straight(SOUTH, HERE)} + ${diagonal(SOUTH_EAST, HERE)}
    + (${diagonal(SOUTH_WEST, HERE)} - ${straight(HERE, WEST)})
    - (${straight(HERE, NORTH)} + ${diagonal(HERE, NORTH_EAST)} + ${diagonal(HERE, NORTH_WEST)})
  )`;
  // A cell that gains nothing keeps its very bits, whatever kind of NaN it is.
  return { kernel: `${gain} == 0 ? u : u + ${gain} * ${RATE}`, params: { talus }, boundary: { constant: NaN } };
}
