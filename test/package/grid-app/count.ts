import type { Kernel } from 'resheap/grid';

export const count: Kernel<{ u: Float32Array }, object, { by: number }> = ({ now, next, begin, end, params }) => {
  for (let i = begin; i < end; i++) next.u[i] = now.u[i - 1] + params.by;
};
