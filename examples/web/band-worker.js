// Looks after one band of the terrain. It keeps a small copy of the rows as it passes them, so that drawing pages
// nothing in.
import { attachDevice } from 'resheap';
import { Band, loadKernels } from '../../dist/demo/index.js';

let band, barrier, kernels, width, firstRow, sketch;
/** The row of the terrain that the kernel is given next. */
let row;

function copyToSketch(rows) {
  const { heights, scale, width: side } = sketch;
  for (let at = 0; at < rows.length; at += width, row++) {
    if (row < firstRow || row % scale) continue;
    for (let x = 0, to = (row / scale) * side; x < side; x++) heights[to + x] = rows[at + x * scale];
  }
}

const sketching =
  (kernel) =>
  (rows, ...rest) => {
    kernel(rows, ...rest);
    copyToSketch(rows);
  };

const JOBS = {
  async attach({ shared, handles, index, count, ...rest }) {
    ({ width, sketch } = rest);
    const device = await attachDevice(shared);
    barrier = device.open(handles.barrier);
    kernels = await loadKernels(device.memory);
    band = new Band(device, { heights: device.open(handles.heights), width }, index, count);
    firstRow = Math.floor((index * width) / count);
  },
  raise() {
    row = firstRow;
    band.raise(sketching(kernels.raise));
  },
  erode({ talus }) {
    band.readEdges();
    barrier.wait();
    // A band starts with its copy of the row above it.
    row = firstRow - 1;
    band.erode(sketching(kernels.erode), talus);
  },
};

onmessage = async ({ data }) => {
  try {
    postMessage({ value: await JOBS[data.job](data) });
  } catch (error) {
    postMessage({ failure: error.message });
  }
};
