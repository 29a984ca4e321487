import { parentPort, workerData } from 'node:worker_threads';
import { MiB, attachDevice, createDevice } from 'resheap';
import './hide-threads.mjs';

const TASKS = {
  /** The two workers swap halves at each step, so each reads what the other has paged out. */
  async add({ shared, handle, barrier, part }) {
    const device = await attachDevice(shared);
    const array = device.open(handle);
    const half = array.length / 2;
    for (let step = 0; step < 3; step++) {
      const begin = ((part + step) % 2) * half;
      for (const { data } of array.chunks({ begin, end: begin + half }))
        data.forEach((value, i) => (data[i] = value + 1));
      device.open(barrier).wait();
    }
    await device.close();
    parentPort.postMessage('done');
  },

  async hold({ shared, handle }) {
    const device = await attachDevice(shared);
    const chunk = device.open(handle).chunk(0);
    device
      .acquire({ write: [chunk] })
      .view(chunk, Uint8Array)
      .fill(9);
    parentPort.postMessage('holding');
    // Deno ends a worker only once it returns to its event loop.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
    setInterval(() => {}, 1000);
  },

  async own({ store, length }) {
    const device = await createDevice({ budget: 2 * MiB, store });
    const array = device.createPagedArray(Int32Array, length);
    await array.writeAsync(
      0,
      Int32Array.from({ length }, (_, index) => index),
    );
    parentPort.postMessage({ shared: device.share(), handle: array.handle });
    setInterval(() => {}, 1000);
  },
};

await TASKS[workerData.task](workerData);
