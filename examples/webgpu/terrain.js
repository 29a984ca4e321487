// A pyramid of tiles of heights, each a chunk of one paged array. The GPU makes them up, and resheap keeps them.

/** Samples along a tile. Neighbours share their edges. */
export const SIDE = 128;

const GENERATE = `
  struct Tile { corner: vec2f, width: f32 }
  @group(0) @binding(0) var<storage, read_write> heights: array<f32>;
  @group(0) @binding(1) var<uniform> tile: Tile;

  fn hash(cell: vec2f) -> f32 {
    var bits = u32(cell.x + 9000) * 0x9e3779b1u + u32(cell.y + 9000) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 15)) * 0x2c1b3c6du;
    return f32((bits ^ (bits >> 13)) & 0xffff) / 32768 - 1;
  }

  /** Value noise and its gradient. */
  fn noise(point: vec2f) -> vec3f {
    let cell = floor(point);
    let f = point - cell;
    let u = f * f * (3 - 2 * f);
    let a = hash(cell);
    let b = hash(cell + vec2f(1, 0)) - a;
    let c = hash(cell + vec2f(0, 1)) - a;
    let d = hash(cell + 1) - a - b - c;
    return vec3f(a + b * u.x + c * u.y + d * u.x * u.y, 6 * f * (1 - f) * (vec2f(b, c) + d * u.yx));
  }

  @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) at: vec3u) {
    var point = 11 * (tile.corner + tile.width * vec2f(at.xy) / ${SIDE - 1});
    var slope = vec2f(0);
    var height = 0.0;
    // Steep places get less detail, which looks like erosion.
    for (var weight = 1.0; weight > 0.003; weight /= 2) {
      let octave = noise(point);
      slope += octave.yz;
      height += weight * octave.x / (1 + 0.5 * dot(slope, slope));
      point = mat2x2f(1.6, -1.2, 1.2, 1.6) * point;
    }
    heights[at.y * ${SIDE} + at.x] = 0.022 * (height + 0.3);
  }`;

/** The world is the unit square. Level 0 is one tile, and each further level has four times as many. */
export function createTerrain(device, levelCount) {
  const count = (4 ** levelCount - 1) / 3;
  const array = device.createPagedArray(Float32Array, count * SIDE ** 2, { name: 'terrain', chunkLength: SIDE ** 2 });
  const tiles = [];
  function addTile(level, x, y) {
    const width = 0.5 ** level;
    const tile = { level, x, y, width, chunk: array.chunk(tiles.length), children: [] };
    tiles.push(tile);
    for (let i = 0; i < 4 && level + 1 < levelCount; i++) {
      tile.children.push(addTile(level + 1, x + ((i % 2) * width) / 2, y + ((i >> 1) * width) / 2));
    }
    return tile;
  }
  return { root: addTile(0, 0, 0), tiles, bytes: 4 * array.length };
}

/** A shader writes each tile. As the GPU fills up they are read back, and as memory does they go to disk. */
export async function generate(gpu, gpuDevice, tiles, onProgress) {
  const BATCH = 16;
  const module = gpuDevice.createShaderModule({ code: GENERATE });
  const pipeline = gpuDevice.createComputePipeline({ layout: 'auto', compute: { module } });
  const uniforms = Array.from({ length: BATCH }, () =>
    gpuDevice.createBuffer({ size: 16, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST }),
  );
  for (let done = 0; done < tiles.length; done += BATCH) {
    const batch = tiles.slice(done, done + BATCH);
    const frame = gpu.beginFrame();
    await frame.require({ write: batch.map(({ chunk }) => chunk) });
    const encoder = gpuDevice.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    batch.forEach(({ chunk, x, y, width }, index) => {
      gpuDevice.queue.writeBuffer(uniforms[index], 0, Float32Array.of(x, y, width));
      const entries = [gpu.bindingOf(chunk), { buffer: uniforms[index] }].map((resource, binding) => ({
        binding,
        resource,
      }));
      pass.setBindGroup(0, gpuDevice.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
      pass.dispatchWorkgroups(SIDE / 8, SIDE / 8);
    });
    pass.end();
    frame.submit([encoder.finish()]);
    onProgress(done / tiles.length);
  }
  await gpu.flush();
}
