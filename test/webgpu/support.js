import { KiB } from 'resheap';
import { createGpuResidency } from 'resheap/webgpu';
import { expect, onTestFinished } from 'vitest';
import { hostBuffers, testDevice, until } from '../support/devices.js';
import { NO_DAWN, dawn } from './dawn.js';
import { createRig } from './rig.js';

export const UNIT = 64 * KiB;

if (!dawn) process.stderr.write(`Skipping what needs WebGPU in Node: ${NO_DAWN}.\n`);

/** A residency with room for `room` units, which must leave no validation error behind. */
export async function setUp(room, options, deviceOptions) {
  const device = await testDevice(deviceOptions);
  const rig = await createRig(dawn);
  const gpu = await createGpuResidency(device, rig.gpuDevice, { budget: room * UNIT, ...options });
  onTestFinished(async () => {
    expect(await rig.validationError()).toBeUndefined();
    rig.gpuDevice.destroy();
  });

  /** Each is full of its number, from 1. */
  function buffers(count, size = UNIT, more = {}) {
    const made = hostBuffers(device, count, size, more);
    made.forEach((buffer, index) => buffer.write(0, new Uint32Array(size / 4).fill(index + 1)));
    return made;
  }

  /** Submits a frame that wants these, lets it and its loads finish, and returns what it got. */
  async function draw(resources, optionsOf = () => undefined) {
    const frame = gpu.beginFrame();
    const bindings = resources.map((resource, index) => frame.want(resource, optionsOf(index)));
    frame.submit([]);
    await until(() => !gpu.stats().framesInFlight);
    await rig.gpuDevice.queue.onSubmittedWorkDone();
    return bindings;
  }

  async function compute(result, source) {
    const frame = gpu.beginFrame();
    await frame.require({ read: [source], write: [result] });
    frame.submit([rig.mix(gpu.bindingOf(result), gpu.bindingOf(source))]);
  }

  /** Keeps frames in flight, as far as the residency can tell, until the result is called. */
  function stall() {
    const { queue } = rig.gpuDevice;
    const { promise, open } = gate();
    queue.onSubmittedWorkDone = () => promise;
    return () => (delete queue.onSubmittedWorkDone, open());
  }

  return { device, rig, gpu, buffers, draw, compute, stall, isThere: (resource) => gpu.has(resource) };
}

export function gate() {
  let open;
  return { promise: new Promise((resolve) => (open = resolve)), open };
}

export const wordsOf = (resource) => resource.read(0, new Uint32Array(resource.size / 4));

export const failure = (code, message = /./) =>
  expect.objectContaining({ name: 'MemoryError', code, message: expect.stringMatching(message) });
