// What the racing workers and their referee share.
export const Control = { Stops: 0, Operations: 1 };

/** Added to a slot's count of mappers while its buffer is being replaced. */
export const DOOMED = 1 << 20;

export function createRacedBuffer(device, random) {
  return device.createCommittedResource({
    heapType: 'host',
    size: 4 * Math.ceil(8000 * 16 ** random()),
    resident: false,
    name: 'raced',
  });
}

export function createPooledBuffer(pool, random) {
  return pool.allocate({ size: 4 * Math.ceil(4000 * 5 ** random()), name: 'pooled' });
}
