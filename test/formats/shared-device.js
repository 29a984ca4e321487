import { MiB, createDevice } from 'resheap';
import { afterAll } from 'vitest';

/** One device for a file of tests, since starting its service thread costs more than most of them. */
export async function sharedDevice() {
  const device = await createDevice({ budget: 8 * MiB });
  afterAll(async () => {
    device.validate();
    await device.close();
  });
  return device;
}
