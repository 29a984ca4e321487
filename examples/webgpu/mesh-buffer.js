// Many meshes in one GPUBuffer. A virtual block decides where each goes; WebGPU holds the bytes.
import { KiB, createVirtualBlock } from 'resheap';

/** A pass of defragmentation moves at most this much. */
const SCRATCH_BYTES = 64 * KiB;

export async function createMeshBuffer(gpu, size) {
  const { COPY_DST, COPY_SRC, VERTEX } = GPUBufferUsage;
  const block = await createVirtualBlock({ size, name: 'meshes' });
  const buffer = gpu.createBuffer({ size, usage: VERTEX | COPY_SRC | COPY_DST });
  const scratch = gpu.createBuffer({ size: SCRATCH_BYTES, usage: COPY_SRC | COPY_DST });

  return {
    /** Returns the mesh, which is a number. */
    add(vertices) {
      const mesh = block.allocate(vertices.byteLength, 4);
      gpu.queue.writeBuffer(buffer, block.offsetOf(mesh), vertices);
      return mesh;
    },

    /**
     * Its range may be reused at once, since the queue runs later writes after the draws that were submitted before
     * them.
     */
    remove: (mesh) => block.free(mesh),

    bind: (pass, mesh) => pass.setVertexBuffer(0, buffer, block.offsetOf(mesh), block.sizeOf(mesh)),

    /**
     * Closes some gaps, and returns how many meshes moved. WebGPU cannot copy within a buffer, so they go out and come
     * back.
     */
    compact() {
      const moves = block.defragment({ maxBytes: SCRATCH_BYTES });
      const encoder = gpu.createCommandEncoder();
      let at = 0;
      for (const { sourceOffset, size } of moves) {
        encoder.copyBufferToBuffer(buffer, sourceOffset, scratch, at, size);
        at += size;
      }
      at = 0;
      for (const { targetOffset, size } of moves) {
        encoder.copyBufferToBuffer(scratch, at, buffer, targetOffset, size);
        at += size;
      }
      gpu.queue.submit([encoder.finish()]);
      return moves.length;
    },

    stats: () => block.stats(),
  };
}
