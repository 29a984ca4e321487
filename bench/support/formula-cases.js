// Stencils written twice, as a formula and in JavaScript, for Node and for a page.
import { MiB, createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';

const laplacian = (u) => `(${u}[-1,0] + ${u}[1,0] + ${u}[0,-1] + ${u}[0,1] - 4 * ${u})`;
const ring = (k) => `(u[-${k},0,0] + u[${k},0,0] + u[0,-${k},0] + u[0,${k},0] + u[0,0,-${k}] + u[0,0,${k}])`;

const heat = {
  shape: [2000, 3000],
  steps: 64,
  params: { alpha: 0.1 },
  formula: `u + alpha * ${laplacian('u')}`,
  radius: 1,
  kernel({ now: { u }, next: { u: out }, begin, end, strides: [row], params: { alpha } }) {
    for (let i = begin; i < end; i++)
      out[i] = u[i] + alpha * (u[i - row] + u[i + row] + u[i - 1] + u[i + 1] - 4 * u[i]);
  },
};

export const CASES = {
  '5 points in 2-D': heat,
  '5 points in 2-D, float64': {
    ...heat,
    type: Float64Array,
    // A function of its own: one that has seen two types of array runs at half the speed.
    kernel({ now: { u }, next: { u: out }, begin, end, strides: [row], params: { alpha } }) {
      for (let i = begin; i < end; i++)
        out[i] = u[i] + alpha * (u[i - row] + u[i + row] + u[i - 1] + u[i + 1] - 4 * u[i]);
    },
  },
  '7 points in 3-D': {
    shape: [180, 190, 200],
    steps: 48,
    params: { c0: 0.4, c1: 0.1 },
    formula: `c0 * u + c1 * ${ring(1)}`,
    radius: 1,
    kernel({ now: { u }, next: { u: out }, begin, end, strides: [z, y], params: { c0, c1 } }) {
      for (let i = begin; i < end; i++)
        out[i] = c0 * u[i] + c1 * (u[i - z] + u[i + z] + u[i - y] + u[i + y] + u[i - 1] + u[i + 1]);
    },
  },
  '25 points in 3-D': {
    shape: [180, 190, 200],
    steps: 12,
    params: { c0: 0.4, c1: 0.04, c2: 0.03, c3: 0.02, c4: 0.01 },
    formula: `c0 * u + ${[1, 2, 3, 4].map((k) => `c${k} * ${ring(k)}`).join(' + ')}`,
    radius: 4,
    kernel({ now: { u }, next: { u: out }, begin, end, strides: [z, y], params: { c0, c1, c2, c3, c4 } }) {
      for (let i = begin; i < end; i++) {
        out[i] =
          c0 * u[i] +
          c1 * (u[i - z] + u[i + z] + u[i - y] + u[i + y] + u[i - 1] + u[i + 1]) +
          c2 * (u[i - 2 * z] + u[i + 2 * z] + u[i - 2 * y] + u[i + 2 * y] + u[i - 2] + u[i + 2]) +
          c3 * (u[i - 3 * z] + u[i + 3 * z] + u[i - 3 * y] + u[i + 3 * y] + u[i - 3] + u[i + 3]) +
          c4 * (u[i - 4 * z] + u[i + 4 * z] + u[i - 4 * y] + u[i + 4 * y] + u[i - 4] + u[i + 4]);
      }
    },
  },
  'reaction-diffusion of two fields': {
    shape: [1500, 2000],
    steps: 48,
    params: { du: 0.16, dv: 0.08, feed: 0.035, kill: 0.06 },
    formula: {
      u: `u + du * ${laplacian('u')} - u * v * v + feed * (1 - u)`,
      v: `v + dv * ${laplacian('v')} + u * v * v - (feed + kill) * v`,
    },
    radius: 1,
    kernel({
      now: { u, v },
      next: { u: nextU, v: nextV },
      begin,
      end,
      strides: [row],
      params: { du, dv, feed, kill },
    }) {
      for (let i = begin; i < end; i++) {
        const a = u[i];
        const b = v[i];
        const reaction = a * b * b;
        nextU[i] = a + du * (u[i - row] + u[i + row] + u[i - 1] + u[i + 1] - 4 * a) - reaction + feed * (1 - a);
        nextV[i] = b + dv * (v[i - row] + v[i + row] + v[i - 1] + v[i + 1] - 4 * b) + reaction - (feed + kill) * b;
      }
    },
  },
};

/**
 * Runs a case in memory on one thread, from values near `scale`. Returns million cell updates a second, and the mean
 * square of the result over `scale`.
 */
export async function measure(name, { isFormula, scale = 1 }) {
  const { shape, steps, params, formula, kernel, radius, type = Float32Array } = CASES[name];
  const device = await createDevice({ budget: 512 * MiB });
  try {
    const start = new type(shape.reduce((a, b) => a * b));
    for (let i = 0; i < start.length; i++) start[i] = scale * (0.2 + (i % 97) / 500);
    const names = typeof formula === 'string' ? ['u'] : Object.keys(formula);
    const fields = Object.fromEntries(names.map((field) => [field, createGrid(device, type, shape)]));
    const options = { fields, params, threads: 1, ...(isFormula ? { kernel: formula } : { kernel, radius }) };
    for (const grid of Object.values(fields)) grid.write({}, start);
    await runStencil({ ...options, steps: 2 });
    const began = performance.now();
    await runStencil({ ...options, steps });
    const speed = (start.length * steps) / (performance.now() - began) / 1000;
    return {
      speed,
      meanSquare: fields.u.read().reduce((sum, value) => sum + (value * value) / scale / scale, 0) / start.length,
    };
  } finally {
    await device.close();
  }
}
