// Uses both Wasm modules and the store and, if the page is isolated, the service thread and a worker of its own.
import { MiB, createDevice, createVirtualBlock } from 'resheap';

function addInWorker(message) {
  const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
  worker.postMessage(message);
  return new Promise((resolve, reject) => Object.assign(worker, { onmessage: resolve, onerror: reject }));
}

async function run() {
  const device = await createDevice({ budget: 2 * MiB });
  const array = device.createPagedArray(Uint8Array, 8 * MiB);
  for await (const { data } of array.chunksAsync()) data.fill(1);
  if (crossOriginIsolated) await addInWorker({ shared: device.share(), handle: array.handle });
  let sum = 0;
  for await (const { data } of array.chunksAsync({ access: 'read' }))
    sum += data.reduce((total, value) => total + value, 0);
  const block = await createVirtualBlock({ size: MiB });
  const files = await Array.fromAsync((await navigator.storage.getDirectory()).keys());
  const size = block.sizeOf(block.allocate(100));
  return { mean: sum / array.length, didPage: device.stats().bytesPagedIn > 0, size, files: files.length };
}

globalThis.result = run();
