import { onTestFinished } from 'vitest';
import { testDevice } from '../support/devices.js';
import { pattern } from '../support/patterns.js';

/** A device with a queue and a fence, and shorthands for tests of them. */
export async function testQueue(queueOptions, deviceOptions) {
  const device = await testDevice(deviceOptions);
  const queue = device.createCommandQueue({ name: 'main', ...queueOptions });
  const fence = device.createFence({ name: 'done' });
  let value = 0;
  onTestFinished(() => queue.destroy());

  /** A closed list. */
  const record = (commands, options) => {
    const list = device.createCommandList(options);
    commands(list);
    list.close();
    return list;
  };
  /** Waits until the queue has done all that it was given. */
  const finish = () => {
    queue.signal(fence, ++value);
    if (queue.manual) queue.step(Infinity);
    fence.wait(value, { timeout: 20_000 });
  };
  const run = (commands, options) => {
    const list = record(commands, { name: 'work' });
    queue.executeCommandLists([list], options);
    finish();
    list.destroy();
  };
  /** A buffer that holds `pattern(size, seed)`, or zeros. */
  const buffer = (size, seed, more) => {
    const resource = device.createCommittedResource({ heapType: 'default', size, ...more });
    if (seed !== undefined) resource.write(0, pattern(size, seed));
    return resource;
  };
  const texture = (desc) =>
    device.createCommittedResource({
      heapType: 'default',
      dimension: 'texture2d',
      format: 'R8G8B8A8_UNORM',
      mipLevels: 1,
      ...desc,
    });
  return { device, queue, fence, record, finish, run, buffer, texture };
}

export function thrownBy(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
  return undefined;
}
