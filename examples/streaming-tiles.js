// A camera flies over a texture of 1 GiB with a budget of 4 MiB. Only the tiles near it are mapped, to a small heap
// whose least recently seen tile is reused.
import assert from 'node:assert/strict';
import { KiB, MiB, createDevice, getResourceTiling } from 'resheap';

const BUDGET = 4 * MiB;
const TILE_BYTES = 64 * KiB;
const HEAP_TILES = 32;
const VIEW = 4;
const FRAMES = 100;
const colourOf = ({ x, y }) => 0x1000000 + y * 256 + x;

const device = await createDevice({ budget: BUDGET });
const terrain = device.createReservedResource({
  dimension: 'texture2d',
  format: 'R8G8B8A8_UNORM',
  width: 16384,
  height: 16384,
  mipLevels: 1,
  name: 'terrain',
});
const heap = device.createHeap({ heapType: 'default', size: HEAP_TILES * TILE_BYTES, name: 'tiles' });
const upload = device.createCommittedResource({ heapType: 'upload', size: VIEW * VIEW * TILE_BYTES, name: 'staging' });
const screen = device.createCommittedResource({ heapType: 'readback', size: VIEW * VIEW * TILE_BYTES, name: 'screen' });
const queue = device.createCommandQueue();
const list = device.createCommandList();
const fence = device.createFence();

/** The mapped tiles, least recently seen first. */
const cache = new Map();
let streamed = 0;

/** Returns a free tile of the heap, unmapping the stalest if there is none. */
function takeHeapTile() {
  if (cache.size < HEAP_TILES) return cache.size;
  const [[key, { tile, heapOffset }]] = cache;
  cache.delete(key);
  queue.updateTileMappings(terrain, { coordinates: [tile], ranges: [{ flag: 'null' }] });
  return heapOffset;
}

function streamIn(tile, stagingOffset) {
  const heapOffset = takeHeapTile();
  queue.updateTileMappings(terrain, { coordinates: [tile], heap, ranges: [{ heapOffset }] });
  upload.write(stagingOffset, new Uint32Array(TILE_BYTES / 4).fill(colourOf(tile)));
  list.copyTiles(terrain, tile, 1, upload, stagingOffset, 'buffer-to-tiles');
  streamed++;
  return { tile, heapOffset };
}

for (let frame = 1; frame <= FRAMES; frame++) {
  const corner = { x: frame, y: Math.round(60 + 20 * Math.sin(frame / 15)) };
  const visible = Array.from({ length: VIEW * VIEW }, (_, index) => ({
    x: corner.x + (index % VIEW),
    y: corner.y + Math.floor(index / VIEW),
  }));
  visible.forEach((tile, index) => {
    const key = `${tile.x},${tile.y}`;
    const entry = cache.get(key) ?? streamIn(tile, index * TILE_BYTES);
    cache.delete(key);
    cache.set(key, entry);
  });
  list.copyTiles(terrain, corner, { width: VIEW, height: VIEW }, screen, 0);
  list.close();
  queue.executeCommandLists([list]);
  queue.signal(fence, frame);
  fence.wait(frame);
  list.reset();

  visible.forEach((tile, index) =>
    assert.equal(screen.read(index * TILE_BYTES, new Uint32Array(1))[0], colourOf(tile)),
  );
  assert(device.queryVideoMemoryInfo().currentUsage <= BUDGET);
}
console.log(
  `Streamed ${streamed} of ${getResourceTiling(terrain.desc).numTiles} tiles through a heap of ${HEAP_TILES}, within ${BUDGET / MiB} MiB.`,
);

for (const object of [terrain, heap, upload, screen, list, queue, fence]) object.destroy();
await device.close();
