// The main thread's side of the simulation. It owns the device and gives the workers their orders, and never blocks.
import { createDevice } from 'resheap';

export const CHUNK_COUNT = 256;
const SKETCH_SIDE = 1024;
const MAX_THREADS = 4;

/** Returns a function that sends the worker an order, and resolves to its answer. Answers come in order. */
function startWorker(path) {
  const worker = new Worker(path, { type: 'module' });
  const awaited = [];
  let failure;
  worker.onmessage = ({ data }) => awaited.shift()(data);
  worker.onerror = (event) => {
    failure = event.message ?? `${path} did not load.`;
    for (const answer of awaited.splice(0)) answer({ failure });
  };
  return async (order) => {
    worker.postMessage(order);
    const answer = failure ? { failure } : await new Promise((resolve) => awaited.push(resolve));
    if (answer.failure) throw new Error(answer.failure);
    return answer.value;
  };
}

export async function createSimulation({ width, budget, policy }) {
  const bytes = width * width * 4;
  const device = await createDevice({ budget, maxMemory: 1.25 * bytes, policy });
  const heights = device.createPagedArray(Float32Array, width * width, {
    chunkLength: (width * width) / CHUNK_COUNT,
    name: 'terrain',
  });
  // One core is left for paging and drawing.
  const count = Math.max(1, Math.min(MAX_THREADS, navigator.hardwareConcurrency - 1));
  const handles = { heights: heights.handle, barrier: device.createBarrier(count).handle };
  const shared = device.share();
  const sketch = {
    heights: new Float32Array(new SharedArrayBuffer(4 * SKETCH_SIDE ** 2)),
    width: SKETCH_SIDE,
    height: SKETCH_SIDE,
    scale: width / SKETCH_SIDE,
  };
  const bands = Array.from({ length: count }, () => startWorker('band-worker.js'));
  const painter = startWorker('paint-worker.js');
  await Promise.all(bands.map((send, index) => send({ job: 'attach', shared, handles, width, sketch, index, count })));
  const tellAll = (order) => Promise.all(bands.map((send) => send(order)));

  return {
    device,
    threadCount: count,
    chunks: Array.from({ length: CHUNK_COUNT }, (_, index) => heights.chunk(index)),
    /** Resolves to the picture of the new terrain, which later ones are compared with. */
    raise: () => tellAll({ job: 'raise' }).then(() => painter({ sketch, isFresh: true })),
    erode: (talus) => tellAll({ job: 'erode', talus }),
    paint: () => painter({ sketch }),
  };
}
