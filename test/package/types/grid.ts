import { createDevice } from 'resheap';
import { type Grid, StencilError, attachGrid, createGrid, runStencil } from 'resheap/grid';

const device = await createDevice();
const u = createGrid(device, Float32Array, [4, 5]);
const mask = createGrid(device, Uint8Array, u.shape);
export const again: Grid<Float32Array> = attachGrid(device, u.handle);
export const cells: Float32Array = u.read({ origin: [1, 1] });
// @ts-expect-error The source must have the grid's type.
u.write({}, new Int8Array(20));

for (const tile of u.tiles({ access: 'read', with: { write: { mask } } })) {
  const marks: Uint8Array = tile.with.mask;
  marks[0] = tile.data[0];
  // @ts-expect-error A tile that is read cannot be written.
  tile.data[0] = 1;
}

await runStencil({
  fields: { u },
  constants: { mask },
  params: { alpha: 0.1 },
  radius: 0,
  steps: 1,
  kernel({ now, next, constants, begin, params }) {
    next.u[begin] = now.u[begin] * constants.mask[begin] * params.alpha;
    // @ts-expect-error A constant has no next value.
    next.mask[begin] = 0;
  },
}).catch((error: unknown) => error instanceof StencilError && error.step);
await runStencil({ fields: { u }, kernel: { u: 'u' }, steps: 1, boundary: ['wrap', { constant: 0 }] });
