// What `resheap stencil` prints after a run, on this machine or on a cluster.
import type { StencilResult } from 'resheap/grid';
import { product } from '../../grid/box.js';
import { print } from '../terminal.js';
import { counted } from '../words.js';

type Run = Pick<StencilResult, 'step' | 'resumedAt' | 'seconds'> & { threads?: number };

/** `pace` is the steps that were taken at a time, such as `32 steps a pass`. */
export function printRun({ step, resumedAt, seconds, threads }: Run, shape: readonly number[], pace: string): void {
  const steps = step - resumedAt;
  const where = threads === undefined ? '' : ` on ${counted(threads, 'thread')},`;
  if (resumedAt) print('Resumed', `at step ${resumedAt}`);
  print('Ran', `${counted(steps, 'step')}${where} in ${seconds.toFixed(1)} s`);
  const speed = Number(((product(shape) * steps) / seconds / 1e6).toPrecision(3));
  if (steps) print('Throughput', `${speed} million cells/s, at ${pace}`);
}
