import { MiB, createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';

/** Counts the steps in every cell of a grid that does not fit the budget. */
export async function countSteps(params) {
  const device = await createDevice({ budget: 2 * MiB });
  try {
    const u = createGrid(device, Float32Array, [700, 900]);
    const kernel = new URL('/count-kernel.js', location.href);
    const outcome = await runStencil({ fields: { u }, kernel, radius: 1, steps: 40, threads: 2, params }).then(
      ({ step, threads }) => ({ step, threads }),
      ({ step, message, stack }) => ({ step, message, stack }),
    );
    return { ...outcome, values: [...new Set(await u.readAsync())], didPage: device.stats().bytesPagedIn > 0 };
  } finally {
    await device.close();
  }
}
