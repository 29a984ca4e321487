import { createGrid } from 'resheap/grid';

export const SHAPE = [6, 10];

export function filled(device, Type, valueAt, tile = [4, 10], shape = SHAPE) {
  const grid = createGrid(device, Type, shape, { tile });
  grid.write(
    {},
    grid.read().map((_, cell) => valueAt(cell)),
  );
  return grid;
}

/** The run of checkpoint-v1.zarr, which must therefore stay as it is. */
export const waves = (device, tile) => ({
  fields: {
    u: filled(device, Float32Array, (cell) => (cell * 7) % 11, tile),
    old: filled(device, Float64Array, (cell) => cell / 8, tile),
  },
  constants: { wall: filled(device, Uint8Array, (cell) => cell % 13 === 0, tile) },
  kernel: { u: 'wall ? step : 2 * u - old + c * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4 * u)', old: 'u' },
  params: { c: 0.2 },
  boundary: ['wrap', { constant: 1 }],
});
