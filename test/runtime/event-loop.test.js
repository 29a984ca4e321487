// Node can deadlock when a thread's event loop runs empty while V8 has work in the background (nodejs/node#54918), and
// above all when a collection is due.
import { expect, test } from 'vitest';
import { runProgram, temporaryDirectory } from '../support/workers.js';

test('no call leaves the event loop empty while Wasm compiles', async () => {
  // With these, a program ends if the loop is ever empty meanwhile.
  const { stdout, stderr } = await runProgram(`
    for (const name of ['compile', 'instantiate']) {
      const call = WebAssembly[name];
      WebAssembly[name] = (...args) => new Promise((go) => setTimeout(go, 20).unref()).then(() => call(...args));
    }
    const { createDevice, createVirtualBlock } = await import('resheap');
    const { createGrid, openGrid, runStencil, saveGrid } = await import('resheap/grid');
    await createVirtualBlock({ size: 1024 });
    const device = await createDevice({ debug: true });
    const u = createGrid(device, Float32Array, [4]);
    await runStencil({ fields: { u }, kernel: 'u + 1', steps: 2 });
    const kernel = await import('./test/grid/kernels/wasm.js');
    await runStencil({ fields: { u }, kernel, radius: 1, steps: 1 });
    const path = ${JSON.stringify(`${temporaryDirectory()}/u.zarr`)};
    await saveGrid(u, path, { compression: 'zstd' });
    console.log(...(await (await openGrid(device, path)).readAsync()));
    process.exit();`);
  expect({ stdout, stderr }).toEqual({ stdout: '2 2 2 2\n', stderr: '' });
});

test('closing a device makes no collection due, until the thread shows that it goes on', async () => {
  const { stdout } = await runProgram(`
    import { MiB, createDevice } from 'resheap';
    const weight = () => process.memoryUsage().arrayBuffers;
    const device = await createDevice({ budget: 16 * MiB });
    device.createCommittedResource({ heapType: 'host', size: 16 * MiB });
    const [open, { memory }] = [weight(), device];
    await device.close();
    const closed = weight();
    while (weight() < closed + 16 * MiB) await new Promise((go) => setTimeout(go, 20));
    console.log(closed - open < MiB, memory.buffer.byteLength > 0);`);
  expect(stdout).toBe('true true\n');
});
