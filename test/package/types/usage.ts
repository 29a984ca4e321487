// Compiled, never run. Each expected error proves that a type is not `any`.
import {
  type Handle,
  type PagedArray,
  type ReadonlyView,
  type Resource,
  MemoryError,
  MiB,
  attachDevice,
  createDevice,
  createVirtualBlock,
} from 'resheap';

export async function handlesAreTyped(): Promise<void> {
  await using device = await createDevice({ budget: 64 * MiB });
  using tile = device.createCommittedResource({ heapType: 'host', size: MiB });
  await using grid = device.createPagedArray(Float32Array, 2 ** 33);
  await using guest = await attachDevice(device.share());

  guest.open(tile.handle) satisfies Resource;
  guest.open(grid.handle) satisfies PagedArray<Float32Array>;
  // @ts-expect-error An array's handle does not open a resource.
  grid.handle satisfies Handle<Resource>;
  // @ts-expect-error Nor an array of another type.
  guest.open(grid.handle) satisfies PagedArray<Int32Array>;
  // @ts-expect-error A bare number is no handle.
  guest.open(7);
  // @ts-expect-error There is no such heap type.
  device.createCommittedResource({ heapType: 'fast', size: MiB });
  // @ts-expect-error The memory is not `any`, whichever libs there are.
  device.memory satisfies number;
}

export async function readViewsAreReadOnly(tile: Resource, grid: PagedArray<Float32Array>): Promise<void> {
  await using device = await createDevice();
  using writing = device.acquire({ write: [tile] });
  using reading = await device.acquireAsync({ read: [tile] });
  writing.view(tile, Float32Array)[0] = reading.view(tile, Float32Array)[1];
  // @ts-expect-error A read lease's view has no setter.
  reading.view(tile)[0] = 1;
  // @ts-expect-error Nor methods that write.
  reading.view(tile, Float32Array).fill(0);

  for (const { data } of grid.chunks({ access: 'write' })) data.fill(1);
  // @ts-expect-error The same holds for chunks.
  for await (const { data } of grid.chunksAsync({ access: 'read' })) data[0] = 1;
}

export async function readViewsPassToKernels(
  [from, to]: Resource[],
  kernel: (target: Float32Array, source: Float32Array) => void,
  save: (bytes: Uint8Array | Float32Array | DataView) => void,
): Promise<void> {
  await using device = await createDevice();
  using reading = device.acquire({ read: [from] });
  save(reading.view(from));
  new Float32Array() satisfies ReadonlyView<Float32Array>;
  save(reading.view(from, Float32Array).subarray(1));
  // @ts-expect-error A part of a read view is read-only too.
  reading.view(from).subarray(1).set([1]);
  // @ts-expect-error The type of its elements still counts.
  kernel(new Float32Array(), reading.view(from, Int32Array));

  using mixed = device.acquire({ read: [from], write: [to] });
  const { read, write } = mixed.views(Float32Array);
  kernel(write[0], read[0]);
  write[0][0] = 1;
  // @ts-expect-error What a mixed lease only reads is read-only.
  read[0][0] = 1;
}

export async function errorsAreCoded(): Promise<number> {
  using block = await createVirtualBlock({ size: MiB });
  try {
    return block.offsetOf(block.allocate(256));
  } catch (error) {
    // @ts-expect-error There is no such code.
    if (error instanceof MemoryError && error.code === 'E_NOPE') return 0;
    throw error;
  }
}
