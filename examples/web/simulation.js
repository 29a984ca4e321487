// The terrain, on the main thread, which never blocks: `runStencil` has its own workers, and pictures have another.
import { createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';
import { erosion } from '../../dist/demo/index.js';

const [TILE_ROWS, TILE_COLUMNS] = [32, 8];
export const TILE_COUNT = TILE_ROWS * TILE_COLUMNS;
const SKETCH_SIDE = 1024;
const MOUNTAINS = new URL('mountains.js', import.meta.url);
/** One core is left for paging and drawing. A single thread would be this one. */
const threads = Math.max(2, Math.min(4, navigator.hardwareConcurrency - 1));

/** One cell for each pixel. */
async function sketchOf(terrain) {
  const scale = terrain.shape[0] / SKETCH_SIDE;
  const heights = new Float32Array(SKETCH_SIDE ** 2);
  for await (const { origin, shape, strides, data } of terrain.tilesAsync({ access: 'read' })) {
    for (let y = 0; y < shape[0]; y += scale) {
      let pixel = ((origin[0] + y) * SKETCH_SIDE + origin[1]) / scale;
      for (let x = 0; x < shape[1]; x += scale) heights[pixel++] = data[y * strides[0] + x];
    }
  }
  return { heights, width: SKETCH_SIDE, height: SKETCH_SIDE, scale };
}

export async function createSimulation({ width, policy, budget, maxMemory }) {
  if (!crossOriginIsolated)
    throw new Error(
      'Serve this page with Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp.',
    );
  const device = await createDevice({ budget, maxMemory, policy });
  const tile = [width / TILE_ROWS, width / TILE_COLUMNS];
  const u = createGrid(device, Float32Array, [width, width], { name: 'terrain', tile });
  const run = (options) => runStencil({ fields: { u }, threads, ...options });
  const painter = new Worker('paint-worker.js', { type: 'module' });
  let painted;

  return {
    ...{ device, width, policy, threads, bytes: width * width * 4 },
    tiles: Array.from({ length: TILE_COUNT }, (_, index) => u.array.chunk(index)),
    raise: (signal) => run({ kernel: MOUNTAINS, radius: 0, params: { size: width }, steps: 1, trial: false, signal }),
    erode: (talus, steps, signal) => run({ ...erosion(talus), steps, signal }),

    /** Resolves once the terrain may change again. `show` is given the picture later. */
    async draw(show) {
      const [sketch] = await Promise.all([sketchOf(u), painted]);
      painted = new Promise((resolve, reject) => {
        painter.onmessage = ({ data }) => resolve(show(data));
        painter.onerror = ({ message = 'paint-worker.js did not load.' }) => reject(new Error(message));
      });
      painter.postMessage(sketch, [sketch.heights.buffer]);
    },

    close() {
      painter.terminate();
      return device.close();
    },
  };
}
