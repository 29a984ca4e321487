// Checked with and without a lib that declares WebGPU.
import type { Device, Resource } from 'resheap';
import { type GpuBinding, createGpuResidency } from 'resheap/webgpu';

type GpuDevice = Parameters<typeof createGpuResidency>[1];

export async function streams(device: Device, gpuDevice: GpuDevice, tile: Resource): Promise<number> {
  await using gpu = await createGpuResidency(device, gpuDevice, { budget: 1024 });
  using frame = gpu.beginFrame();
  // @ts-expect-error It may not be there yet.
  frame.want(tile, { priority: 'high' }) satisfies GpuBinding;
  return gpu.bindingOf(tile).buffer.size;
}
