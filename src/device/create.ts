// The two ways to get a `Device`.
import { checkOptions } from '../base/checks.js';
import { MemoryError } from '../base/memory-error.js';
import type { SharedDevice } from '../runtime/shared-device.js';
import { Device } from './device.js';
import { connectToNew, connectToShared } from './lifecycle.js';
import { type AttachOptions, type DeviceOptions, debugOf } from './options.js';

/** The debug layer is fetched only now, and becomes the connection's observer. */
async function withDebugLayer(device: Device, debug: NonNullable<DeviceOptions['debug']>): Promise<Device> {
  try {
    await (await import('./debug/index.js')).enable(device.connection, MemoryError, debug);
    return device;
  } catch (cause) {
    await device.close();
    throw cause instanceof MemoryError ? cause : new MemoryError('E_FAIL', 'The debug layer did not load.', { cause });
  }
}

/** Creates a device. A program that is finished exits by itself, whether or not it closes it. */
export async function createDevice(options: DeviceOptions = {}): Promise<Device> {
  const debug = debugOf(options);
  const device = new Device(await connectToNew(options), true);
  return debug ? withDebugLayer(device, debug) : device;
}

/** Joins a device that another thread has shared. Attaching again on one thread is cheap. */
export async function attachDevice(shared: SharedDevice, options: AttachOptions = {}): Promise<Device> {
  const debug = debugOf(checkOptions('options', options, ['debug']));
  const device = new Device(await connectToShared(shared), false);
  return shared.debugMemory ? withDebugLayer(device, debug) : device;
}
