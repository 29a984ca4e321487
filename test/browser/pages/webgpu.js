import { GRID, createScene } from '../../../examples/webgpu/scene.js';
import { seededRandom } from '../../support/random.js';

const CELL_PIXELS = 16;
const SIDE = GRID * CELL_PIXELS;

/** The colour in the middle of each cell. */
async function readBack(gpu, texture) {
  const buffer = gpu.createBuffer({ size: 4 * SIDE * SIDE, usage: GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ });
  const encoder = gpu.createCommandEncoder();
  encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow: 4 * SIDE }, [SIDE, SIDE]);
  gpu.queue.submit([encoder.finish()]);
  await buffer.mapAsync(GPUMapMode.READ);
  const pixels = new Uint8Array(buffer.getMappedRange());
  return Array.from({ length: GRID * GRID }, (_, cell) => {
    const at = 4 * CELL_PIXELS * ((Math.floor(cell / GRID) + 0.5) * SIDE + (cell % GRID) + 0.5);
    return [...pixels.subarray(at, at + 3)];
  });
}

/**
 * Draws frames without waiting for them, replacing and moving meshes in between. Red and green come from a mesh, blue
 * from the ring.
 */
export async function drawStars(frameCount) {
  const gpu = await (await navigator.gpu.requestAdapter()).requestDevice();
  gpu.pushErrorScope('validation');
  const scene = await createScene(gpu, 'rgba8unorm');
  const random = seededRandom(1);
  const colours = [];
  const replace = (cell) => {
    colours[cell] = [random.int(256), random.int(256)];
    scene.setStar(cell, 3 + random.int(10), ...colours[cell].map((value) => value / 255));
  };
  for (let cell = 0; cell < GRID * GRID; cell++) replace(cell);

  const [textures, expected] = [[], []];
  let moved = 0;
  for (let frame = 0; frame < frameCount; frame++) {
    for (let i = 0; i < 50; i++) replace(random.int(GRID * GRID));
    moved += scene.meshes.compact();
    const blueOf = (cell) => (cell + 37 * frame) % 256;
    const usage = GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.COPY_SRC;
    textures.push(gpu.createTexture({ size: [SIDE, SIDE], format: 'rgba8unorm', usage }));
    expected.push(colours.map((redGreen, cell) => [...redGreen, blueOf(cell)]));
    await scene.draw(
      () => textures[frame],
      (cell) => [frame, blueOf(cell) / 255],
    );
  }
  const drawn = await Promise.all(textures.map((texture) => readBack(gpu, texture)));
  return { drawn, expected, moved, error: (await gpu.popErrorScope())?.message };
}
