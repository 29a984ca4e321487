// A worker thread of the demo. It looks after one band of the terrain, and answers each order when it is done.
import { parentPort, workerData } from 'node:worker_threads';
import { attachDevice } from 'resheap';
import { Band, loadKernels } from '../../demo/index.js';
import type { Assignment, Order, Reply } from './crew.js';

const { shared, heights, barrier: barrierHandle, width, index, count } = workerData as Assignment;
const device = await attachDevice(shared);
const barrier = device.open(barrierHandle);
const kernels = await loadKernels(device.memory);
const band = new Band(device, { heights: device.open(heights), width }, index, count);

const reply = (message: Reply): void => parentPort!.postMessage(message);

function erode(steps: number, talus: number): void {
  for (let step = 0; step < steps; step++) {
    band.readEdges();
    barrier.wait();
    band.erode(kernels.erode, talus);
    if (barrier.wait()) reply('stepped');
  }
}

parentPort!.on('message', (order: Order) => {
  if (order.job === 'erode') erode(order.steps, order.talus);
  else if (order.job === 'raise') band.raise(kernels.raise);
  else band.destroy();
  reply('done');
});
