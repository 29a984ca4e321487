// The browser suite's rows. Each sets up its sides as a Node row does, and the suite then asks for one measurement at a
// time.
import { KiB, createDevice } from 'resheap';
import { churn, playCanvasChurn, resheapChurn, thingChurn, typicalRequest } from '../support/churn.js';
import { throughput, timed } from '../support/measure.js';
import { sweep } from './sweep.js';

const ROWS = {
  sweep,

  async map(defer) {
    const device = await createDevice();
    defer(() => device.close());
    const buffer = device.createCommittedResource({ heapType: 'upload', size: 64 * KiB });
    const gpu = await (await navigator.gpu.requestAdapter()).requestDevice();
    const gpuBuffer = gpu.createBuffer({ size: 64 * KiB, usage: GPUBufferUsage.MAP_WRITE });
    return {
      ours: timed(
        (count) => {
          for (let i = 0; i < count; i++) {
            buffer.map()[0] = i;
            buffer.unmap();
          }
        },
        () => buffer.residency.mapCount === 0,
      ),
      'WebGPU (software adapter)': timed(
        async (count) => {
          for (let i = 0; i < count; i++) {
            await gpuBuffer.mapAsync(GPUMapMode.WRITE);
            new Uint8Array(gpuBuffer.getMappedRange())[0] = i;
            gpuBuffer.unmap();
          }
        },
        () => gpuBuffer.mapState === 'unmapped',
      ),
    };
  },

  async allocator(defer, live) {
    const run = churn(live, typicalRequest);
    return {
      ours: await resheapChurn(run, defer),
      'PlayCanvas BlockAllocator': playCanvasChurn(run),
      '@thi.ng/malloc': thingChurn(run),
    };
  },

  async copy(defer, size, skew) {
    const device = await createDevice();
    defer(() => device.close());
    const viewAt = (offset) =>
      device
        .createCommittedResource({ heapType: 'host', size: size + offset })
        .map()
        .subarray(offset);
    const [source, target] = [viewAt(skew), viewAt(0)];
    source.set(source.map((_, i) => 1 + (i % 251)));
    const check = () => {
      const isEqual = target.every((byte, i) => byte === source[i]);
      target.fill(0);
      return isEqual;
    };
    return {
      ours: throughput(
        size,
        timed((count) => {
          for (let i = 0; i < count; i++) device.copy(target, source);
        }, check),
      ),
      'TypedArray.set': throughput(
        size,
        timed((count) => {
          for (let i = 0; i < count; i++) target.set(source);
        }, check),
      ),
    };
  },
};

const cleanUps = [];
let sides;

const ORDERS = {
  setUp: async (name, ...args) =>
    Object.keys((sides = await ROWS[name]((cleanUp) => cleanUps.unshift(cleanUp), ...args))),
  measure: (side) => sides[side](),
  async cleanUp() {
    for (const cleanUp of cleanUps) await cleanUp();
  },
};

onmessage = async ({ data: [order, ...args] }) => {
  try {
    postMessage({ value: await ORDERS[order](...args) });
  } catch (error) {
    postMessage({ failure: error.stack });
  }
};
