// A grid of stars. Each is a mesh of its own size, drawn with uniforms that go through an upload ring.
import { MiB, createUploadRing } from 'resheap';
import { createMeshBuffer } from './mesh-buffer.js';

export const GRID = 24;
const VERTEX_FLOATS = 4;
const UNIFORM_BYTES = 16;
const FRAMES_IN_FLIGHT = 3;

const SHADER = `
  struct Placement { centre: vec2f, angle: f32, blue: f32 }
  struct Corner { @builtin(position) position: vec4f, @location(0) colour: vec3f }
  @group(0) @binding(0) var<uniform> placement: Placement;

  @vertex fn place(@location(0) point: vec2f, @location(1) redGreen: vec2f) -> Corner {
    let turn = mat2x2f(cos(placement.angle), sin(placement.angle), -sin(placement.angle), cos(placement.angle));
    return Corner(vec4f(placement.centre + turn * point / ${GRID}, 0, 1), vec3f(redGreen, placement.blue));
  }
  @fragment fn fill(corner: Corner) -> @location(0) vec4f { return vec4f(corner.colour, 1); }`;

/** A fan of triangles. Each vertex is x, y, red and green. */
function starVertices(points, red, green) {
  const corner = (index) => {
    const [angle, radius] = [(Math.PI * index) / points, index % 2 ? 0.5 : 0.95];
    return [radius * Math.cos(angle), radius * Math.sin(angle), red, green];
  };
  return Float32Array.from(
    Array.from({ length: 2 * points }, (_, i) => [0, 0, red, green, ...corner(i), ...corner(i + 1)]).flat(),
  );
}

function createPipeline(gpu, format, uniforms) {
  const module = gpu.createShaderModule({ code: SHADER });
  const entries = [{ binding: 0, visibility: GPUShaderStage.VERTEX, buffer: { hasDynamicOffset: true } }];
  const layout = gpu.createBindGroupLayout({ entries });
  const attributes = [0, 1].map((shaderLocation) => ({
    shaderLocation,
    offset: 8 * shaderLocation,
    format: 'float32x2',
  }));
  return {
    pipeline: gpu.createRenderPipeline({
      layout: gpu.createPipelineLayout({ bindGroupLayouts: [layout] }),
      vertex: { module, buffers: [{ arrayStride: 4 * VERTEX_FLOATS, attributes }] },
      fragment: { module, targets: [{ format }] },
    }),
    bindGroup: gpu.createBindGroup({
      layout,
      entries: [{ binding: 0, resource: { buffer: uniforms, size: UNIFORM_BYTES } }],
    }),
  };
}

export async function createScene(gpu, format) {
  const alignment = gpu.limits.minUniformBufferOffsetAlignment;
  const meshes = await createMeshBuffer(gpu, MiB);
  const ring = createUploadRing({ size: FRAMES_IN_FLIGHT * GRID * GRID * alignment, name: 'uniforms' });
  const uniforms = gpu.createBuffer({ size: ring.size, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
  const { pipeline, bindGroup } = createPipeline(gpu, format, uniforms);
  const stars = new Map();

  return {
    meshes,

    /** Puts a new star of 3 to 12 points in a cell, in place of any that is there. */
    setStar(cell, points, red, green) {
      if (stars.has(cell)) meshes.remove(stars.get(cell).mesh);
      const vertices = starVertices(points, red, green);
      stars.set(cell, { mesh: meshes.add(vertices), vertexCount: vertices.length / VERTEX_FLOATS });
    },

    /**
     * `lookOf(cell)` gives a star's angle and blue. `getTarget` is called late, since a canvas's texture lasts for only
     * one task.
     */
    async draw(getTarget, lookOf) {
      const draws = [];
      for (const [cell, star] of stars) {
        // It waits only if the GPU is several frames behind.
        const offset =
          ring.tryAllocate(UNIFORM_BYTES, alignment) ?? (await ring.allocateAsync(UNIFORM_BYTES, alignment));
        const [x, y] = [cell % GRID, Math.floor(cell / GRID)].map((index) => (2 * index + 1) / GRID - 1);
        gpu.queue.writeBuffer(uniforms, offset, Float32Array.of(x, -y, ...lookOf(cell)));
        draws.push({ ...star, offset });
      }
      const encoder = gpu.createCommandEncoder();
      const view = getTarget().createView();
      const pass = encoder.beginRenderPass({
        colorAttachments: [{ view, loadOp: 'clear', storeOp: 'store', clearValue: [0, 0, 0, 1] }],
      });
      pass.setPipeline(pipeline);
      for (const { mesh, vertexCount, offset } of draws) {
        meshes.bind(pass, mesh);
        pass.setBindGroup(0, bindGroup, [offset]);
        pass.draw(vertexCount);
      }
      pass.end();
      gpu.queue.submit([encoder.finish()]);
      ring.retire(gpu.queue.onSubmittedWorkDone());
    },
  };
}
