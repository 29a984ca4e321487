// Adds 1 to each cell, after looking at its neighbours, so that a whole step is a grid of one value.
import { isMainThread } from 'node:worker_threads';

export default function count({ now: { u }, next, begin, end, strides: [row], position, step, params }) {
  if (step === params.at && position[0] === 100) {
    if (params.mishap === 'throw') throw new RangeError('too hot');
    if (params.mishap === 'exit') process.exit(3);
    while (params.mishap === 'hang');
  }
  if (isMainThread && params.isSlowAlone) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2);
  for (let i = begin; i < end; i++) next.u[i] = 1 + Math.min(u[i - row], u[i + row], u[i - 1], u[i + 1]);
}
