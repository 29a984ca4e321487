import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { createDevice } from 'resheap';
import { createGrid, openGrid, runStencil, saveGrid } from 'resheap/grid';
import { onTestFinished } from 'vitest';
import { seededRandom } from '../support/random.js';

export const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/**
 * Starts the command. `says(pattern)` resolves once its output has matched, and `ended` to its code and all its output.
 */
export function command(args, { cwd, env, outlivesTest, program = CLI } = {}) {
  const child = spawn(process.execPath, [program, ...args.map(String)], { cwd, env: { ...process.env, ...env } });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const ended = once(child, 'close').then(([code]) => ({ code, output }));
  const kill = (signal = 'SIGKILL') => (child.kill(signal), ended);
  if (!outlivesTest) onTestFinished(() => kill());
  async function says(pattern) {
    while (!pattern.test(output)) {
      const early = await Promise.race([ended, new Promise((resolve) => setTimeout(resolve, 10))]);
      if (early && !pattern.test(output)) throw new Error(`It ended without saying ${pattern}: ${output}`);
    }
  }
  return { child, ended, kill, says };
}

export async function worker(redis, cwd, more = [], options = {}) {
  const started = command(['worker', '--redis', redis, '--threads', 1, '--budget', '32MiB', ...more], {
    cwd,
    ...options,
  });
  await started.says(/Ready/);
  return started;
}

async function withDevice(use) {
  const device = await createDevice();
  try {
    return await use(device);
  } finally {
    await device.close();
  }
}

export const saveRandom = (location, shape, seed, { Type = Float32Array, ...options } = {}) =>
  withDevice(async (device) => {
    const [grid, random] = [createGrid(device, Type, shape), seededRandom(seed)];
    grid.write(
      {},
      grid.read().map(() => 100 * random()),
    );
    await saveGrid(grid, location, options);
  });

const bitsOf = (grid) => Buffer.from(grid.read().buffer).toString('base64');

export const savedBits = (location, options) =>
  withDevice(async (device) => bitsOf(await openGrid(device, location, options)));

/** The bits of each field after the same run on this machine. */
export const localBits = ({ fields, constants = {}, kernel, radius, boundary, params, steps }, options) =>
  withDevice(async (device) => {
    async function copies(named) {
      const grids = {};
      for (const [name, location] of Object.entries(named)) {
        const file = await openGrid(device, location, options);
        (grids[name] = createGrid(device, file.type, file.shape)).write({}, file.read());
      }
      return grids;
    }
    const grids = await copies(fields);
    await runStencil({
      fields: grids,
      constants: await copies(constants),
      kernel,
      radius,
      boundary,
      params,
      steps,
      threads: 1,
    });
    return Object.fromEntries(Object.entries(grids).map(([name, grid]) => [name, bitsOf(grid)]));
  });
