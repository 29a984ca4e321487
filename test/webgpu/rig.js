// A GPUDevice that is watched from outside, and shaders to try residency with. For Node and the browser alike.
const [MAP_READ, COPY_DST, STORAGE, COMPUTE] = [1, 8, 128, 4];

/** Both are `read_write`, since they may lie in one GPUBuffer. `mix` below does the same. */
const MIX = `
  @group(0) @binding(0) var<storage, read_write> source: array<u32>;
  @group(0) @binding(1) var<storage, read_write> result: array<u32>;
  @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) first: u32) {
    for (var i = first; i < arrayLength(&result); i += 64) {
      result[i] = result[i] * 3 + source[i % arrayLength(&source)] + i;
    }
  }`;

export function mix(result, source) {
  for (let i = 0; i < result.length; i++) result[i] = Math.imul(result[i], 3) + source[i % source.length] + i;
  return result;
}

export async function createRig(gpuApi) {
  const gpuDevice = await (await gpuApi.requestAdapter()).requestDevice();
  gpuDevice.pushErrorScope('validation');
  const entries = [0, 1].map((binding) => ({ binding, visibility: COMPUTE, buffer: { type: 'storage' } }));
  const layout = gpuDevice.createBindGroupLayout({ entries });
  const pipeline = gpuDevice.createComputePipeline({
    layout: gpuDevice.createPipelineLayout({ bindGroupLayouts: [layout] }),
    compute: { module: gpuDevice.createShaderModule({ code: MIX }) },
  });

  const rig = {
    gpuDevice,
    /** Of the storage buffers that exist. */
    storageBytes: 0,
    /** Is told the new `storageBytes` each time that it grows. */
    onGrowth: () => {},
    validationError: async () => (await gpuDevice.popErrorScope())?.message,

    /** A command buffer that does `mix` on two bindings. */
    mix(result, source) {
      const encoder = gpuDevice.createCommandEncoder();
      const pass = encoder.beginComputePass();
      const entries = [source, result].map((resource, binding) => ({ binding, resource }));
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, gpuDevice.createBindGroup({ layout, entries }));
      pass.dispatchWorkgroups(1);
      pass.end();
      return encoder.finish();
    },

    /** A command buffer that copies a binding, and a function that gives those words once it has been submitted. */
    copy({ buffer, offset, size }) {
      const staging = gpuDevice.createBuffer({ size, usage: MAP_READ | COPY_DST });
      const encoder = gpuDevice.createCommandEncoder();
      encoder.copyBufferToBuffer(buffer, offset, staging, 0, size);
      async function words() {
        await staging.mapAsync(MAP_READ);
        const copy = new Uint32Array(staging.getMappedRange().slice(0));
        staging.destroy();
        return copy;
      }
      return [encoder.finish(), words];
    },

    wordsAt(binding) {
      const [commands, words] = rig.copy(binding);
      gpuDevice.queue.submit([commands]);
      return words();
    },
  };

  const createBuffer = gpuDevice.createBuffer.bind(gpuDevice);
  gpuDevice.createBuffer = (desc) => {
    const buffer = createBuffer(desc);
    if (!(desc.usage & STORAGE)) return buffer;
    rig.onGrowth((rig.storageBytes += desc.size));
    const destroy = buffer.destroy.bind(buffer);
    buffer.destroy = () => ((rig.storageBytes -= desc.size), destroy());
    return buffer;
  };
  return rig;
}
