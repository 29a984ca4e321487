// Draws tiles straight from their bindings. It knows nothing of residency.
import { SIDE } from './terrain.js';

/** Quads along a tile's mesh, and a skirt on each side that hides cracks. Shading uses every sample. */
const QUADS = 24 + 2;
const MAX_TILES = 4096;

const SHADER = `
  struct Camera { eye: vec3f, heading: f32, aspect: f32 }
  struct Varying { @builtin(position) clip: vec4f, @location(0) world: vec3f, @location(1) sample: vec3f }
  @group(0) @binding(0) var<uniform> camera: Camera;
  @group(1) @binding(0) var<storage> heights: array<f32>;

  const SUN = normalize(vec3f(-0.75, 0.35, 0.42));
  const ZOOM = 1.9;
  const PITCH = 0.24;

  /** Its columns point right, up and ahead. */
  fn axes() -> mat3x3f {
    let level = vec2f(cos(camera.heading), sin(camera.heading));
    return mat3x3f(vec3f(level.y, -level.x, 0), vec3f(level * sin(PITCH), cos(PITCH)), vec3f(level * cos(PITCH), -sin(PITCH)));
  }

  fn skyAlong(ray: vec3f) -> vec3f {
    let glow = pow(max(dot(ray, SUN), 0), 6) * vec3f(0.5, 0.3, 0.1);
    return mix(vec3f(0.62, 0.68, 0.76), vec3f(0.12, 0.28, 0.62), smoothstep(-0.02, 0.3, ray.z)) + glow;
  }

  /** The height between samples. */
  fn heightAt(sample: vec2f) -> f32 {
    let cell = clamp(floor(sample), vec2f(0), vec2f(${SIDE - 2}));
    let at = u32(cell.y) * ${SIDE} + u32(cell.x);
    let f = sample - cell;
    let near = vec2f(heights[at], heights[at + 1]);
    let far = vec2f(heights[at + ${SIDE}], heights[at + ${SIDE + 1}]);
    let row = mix(near, far, f.y);
    return mix(row.x, row.y, f.x);
  }

  @vertex fn place(@builtin(vertex_index) index: u32, @location(0) tile: vec3f) -> Varying {
    let outer = (vec2f(vec2u(index % ${QUADS + 1}, index / ${QUADS + 1})) - 1) / ${QUADS - 2};
    let inner = saturate(outer);
    let skirt = select(0, 0.03 * tile.z, any(inner != outer));
    let world = vec3f(tile.xy + inner * tile.z, max(heightAt(inner * ${SIDE - 1}), 0));
    let view = (world - vec3f(0, 0, skirt) - camera.eye) * axes();
    let clip = vec4f(view.xy * ZOOM / vec2f(camera.aspect, 1), view.z - 0.002, view.z);
    return Varying(clip, world, vec3f(inner * ${SIDE - 1}, tile.z / ${SIDE - 1}));
  }

  @fragment fn shade(in: Varying) -> @location(0) vec4f {
    let ground = heightAt(in.sample.xy);
    let ahead = vec2f(heightAt(in.sample.xy + vec2f(1, 0)), heightAt(in.sample.xy + vec2f(0, 1)));
    let normal = normalize(vec3f(ground - ahead, in.sample.z));
    let ray = normalize(in.world - camera.eye);
    let grass = mix(vec3f(0.08, 0.17, 0.04), vec3f(0.2, 0.19, 0.08), smoothstep(0.002, 0.016, ground));
    var colour = mix(vec3f(0.23, 0.19, 0.16), grass, smoothstep(0.8, 0.92, normal.z));
    colour = mix(vec3f(0.46, 0.4, 0.26), colour, smoothstep(0.0001, 0.0005, ground));
    colour = mix(colour, vec3f(0.85), smoothstep(0.0195, 0.021, ground + 0.03 * (normal.z - 0.93)));
    colour *= vec3f(1.9, 1.65, 1.3) * max(dot(normal, SUN), 0) + vec3f(0.14, 0.19, 0.3) * normal.z;
    let water = mix(vec3f(0.04, 0.24, 0.26), vec3f(0.01, 0.06, 0.13), smoothstep(0, 0.004, -ground));
    colour = select(colour, mix(water, skyAlong(ray * vec3f(1, 1, -1)), pow(1 + ray.z, 5)), ground < 0);
    let edge = smoothstep(0.42, 0.5, max(abs(in.world.x - 0.5), abs(in.world.y - 0.5)));
    let haze = 1 - exp(-pow(2 * distance(in.world, camera.eye), 1.7)) * (1 - edge);
    return vec4f(sqrt(mix(colour, skyAlong(ray), haze)), 1);
  }

  @vertex fn placeSky(@builtin(vertex_index) index: u32) -> Varying {
    let corner = vec2f(vec2u(index % 2, index / 2)) * 4 - 1;
    return Varying(vec4f(corner, 1, 1), axes() * vec3f(corner * vec2f(camera.aspect, 1), ZOOM), vec3f());
  }

  @fragment fn shadeSky(in: Varying) -> @location(0) vec4f {
    return vec4f(sqrt(skyAlong(normalize(in.world))), 1);
  }`;

function meshIndices() {
  const corners = [0, 1, QUADS + 1, QUADS + 1, 1, QUADS + 2];
  return Uint16Array.from({ length: 6 * QUADS ** 2 }, (_, index) => {
    const quad = Math.floor(index / 6);
    return quad + Math.floor(quad / QUADS) + corners[index % 6];
  });
}

/** Returns a function that makes the command buffer for one picture. */
export function createRenderer(gpuDevice, canvas) {
  const { COPY_DST, INDEX, UNIFORM, VERTEX } = GPUBufferUsage;
  const { queue } = gpuDevice;
  const format = navigator.gpu.getPreferredCanvasFormat();
  const context = canvas.getContext('webgpu');
  context.configure({ device: gpuDevice, format });
  const module = gpuDevice.createShaderModule({ code: SHADER });
  const pipelineOf = (vertex, fragment, buffers) =>
    gpuDevice.createRenderPipeline({
      layout: 'auto',
      vertex: { module, entryPoint: vertex, buffers },
      fragment: { module, entryPoint: fragment, targets: [{ format }] },
      depthStencil: { format: 'depth32float', depthWriteEnabled: true, depthCompare: 'less-equal' },
    });
  const attributes = [{ shaderLocation: 0, offset: 0, format: 'float32x3' }];
  const land = pipelineOf('place', 'shade', [{ arrayStride: 12, stepMode: 'instance', attributes }]);
  const sky = pipelineOf('placeSky', 'shadeSky', []);
  const groupOf = (pipeline, index, resource) =>
    gpuDevice.createBindGroup({ layout: pipeline.getBindGroupLayout(index), entries: [{ binding: 0, resource }] });

  const indices = meshIndices();
  const [indexBuffer, places, uniforms] = [
    [indices.byteLength, INDEX],
    [12 * MAX_TILES, VERTEX],
    [32, UNIFORM],
  ].map(([size, usage]) => gpuDevice.createBuffer({ size, usage: usage | COPY_DST }));
  queue.writeBuffer(indexBuffer, 0, indices);
  const [landCamera, skyCamera] = [land, sky].map((pipeline) => groupOf(pipeline, 0, { buffer: uniforms }));
  /** A binding is the same object for as long as its tile stays where it is. */
  const groups = new WeakMap();
  let depth;

  return function render({ x, y, height, heading }, chosen) {
    const target = context.getCurrentTexture();
    if (depth?.width !== target.width || depth.height !== target.height) {
      depth?.destroy();
      const size = [target.width, target.height];
      depth = gpuDevice.createTexture({ size, format: 'depth32float', usage: GPUTextureUsage.RENDER_ATTACHMENT });
    }
    queue.writeBuffer(uniforms, 0, Float32Array.of(x, y, height, heading, target.width / target.height));
    queue.writeBuffer(places, 0, Float32Array.from(chosen.flatMap(({ tile }) => [tile.x, tile.y, tile.width])));
    const encoder = gpuDevice.createCommandEncoder();
    const pass = encoder.beginRenderPass({
      colorAttachments: [{ view: target.createView(), loadOp: 'clear', storeOp: 'store' }],
      depthStencilAttachment: {
        view: depth.createView(),
        depthClearValue: 1,
        depthLoadOp: 'clear',
        depthStoreOp: 'discard',
      },
    });
    pass.setPipeline(land);
    pass.setBindGroup(0, landCamera);
    pass.setIndexBuffer(indexBuffer, 'uint16');
    pass.setVertexBuffer(0, places);
    chosen.forEach(({ binding }, instance) => {
      if (!groups.has(binding)) groups.set(binding, groupOf(land, 1, binding));
      pass.setBindGroup(1, groups.get(binding));
      pass.drawIndexed(indices.length, 1, 0, 0, instance);
    });
    pass.setPipeline(sky);
    pass.setBindGroup(0, skyCamera);
    pass.draw(3);
    pass.end();
    return encoder.finish();
  };
}
