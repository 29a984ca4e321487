import { createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';

/** Runs a formula on a float32 grid of two axes. JSON would lose NaN and the sign of zero, so cells travel as text. */
export async function advanceByFormula({ shape, cells, ...options }) {
  const device = await createDevice();
  try {
    const u = createGrid(device, Float32Array, shape, { tile: [8, 8] });
    await u.writeAsync({}, Float32Array.from(cells));
    await runStencil({ fields: { u }, ...options });
    return Array.from(await u.readAsync(), (cell) => `${cell} ${1 / cell}`);
  } finally {
    await device.close();
  }
}
