// Real Valkey, and workers that are processes.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { runOnCluster } from 'resheap/cluster';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { coded } from '../support/errors.js';
import { hasValkey, startValkey } from '../support/valkey.js';
import { temporaryDirectory } from '../support/workers.js';
import { CLI, command, localBits, saveRandom, savedBits, worker } from './support.js';

const HEAT = 'u + alpha * (u[-1,0] + u[1,0] + u[0,-2] + u[0,1] - 4 * u) + position[0] * step / 1000';
const MODULE = `export default function ({ now: { u }, next, begin, end, strides: [row], position: [y, x], step }) {
  for (let i = begin; i < end; i++) next.u[i] = (u[i - row] + u[i + 1]) / 2 + y - (x + i - begin) + step;
}`;

describe.skipIf(!hasValkey)('on two workers', () => {
  let valkey, folder, workers;
  let outputs = 0;
  const at = (name) => join(folder, name);
  const heat = (more) => ({
    ...{ redis: valkey.url, fields: { u: at('u.zarr') }, outputs: { u: at(`out${outputs++}.zarr`) } },
    ...{ kernel: HEAT, params: { alpha: 0.2 }, steps: 7, block: [24, 32], stepsPerRound: 3, ...more },
  });
  async function expectLocalBits(options) {
    const [expected] = await Promise.all([localBits(options), runOnCluster(options)]);
    for (const [name, location] of Object.entries(options.outputs)) {
      expect((await savedBits(location)) === expected[name], name).toBe(true);
      expect(existsSync(`${location}.run`)).toBe(false);
    }
  }

  beforeAll(async () => {
    [valkey, folder] = [await startValkey(), mkdtempSync(join(tmpdir(), 'resheap-cluster-'))];
    await saveRandom(at('u.zarr'), [49, 70], 1, { chunks: [16, 20] });
    writeFileSync(at('kernel.mjs'), MODULE);
    writeFileSync(at('broken.mjs'), 'export default () => { throw new Error("the kernel is broken"); };');
    workers = await Promise.all(
      [0, 1].map(() =>
        worker(valkey.url, folder, ['--module', 'kernel.mjs', '--module', 'broken.mjs'], { outlivesTest: true }),
      ),
    );
  });
  afterAll(async () => {
    await Promise.all([...workers, valkey].map((one) => one.kill()));
    rmSync(folder, { recursive: true });
  });

  test.each([['nearest'], ['wrap'], ['reflect'], [{ constant: -0 }], [['wrap', { constant: 3 }]]])(
    "the bits equal a local run's with the boundary %j",
    (boundary) => expectLocalBits(heat({ boundary })),
  );

  test('so they do with a halo that wraps around the grid twice', () =>
    expectLocalBits(heat({ boundary: 'wrap', steps: 60, stepsPerRound: 60, block: [49, 35] })));

  test('and with no steps', () => expectLocalBits(heat({ steps: 0 })));

  test('and for several fields and a constant in three dimensions', async () => {
    const shape = [9, 20, 17];
    await saveRandom(at('a.npy'), shape, 2, { Type: Float64Array });
    await saveRandom(at('b.zarr'), shape, 3);
    await saveRandom(at('c.zarr'), shape, 4, { Type: Int16Array });
    await expectLocalBits(
      heat({
        fields: { u: at('a.npy'), old: at('b.zarr') },
        constants: { v: at('c.zarr') },
        outputs: { u: at('a-out.zarr'), old: at('b-out.zarr') },
        kernel: { u: '2 * u - old + v[0,1,0] * c * (u[-1,0,0] + u[0,1,0] + u[0,0,-1] - 3 * u)', old: 'u' },
        ...{ params: { c: 1e-3 }, boundary: ['reflect', 'wrap', 'nearest'], block: [5, 10, 17], steps: 5 },
      }),
    );
  });

  test('two runs share the workers, and one replaces an earlier output', async () => {
    await saveRandom(at('earlier.zarr'), [5], 9);
    await Promise.all(
      [heat({ outputs: { u: at('earlier.zarr') } }), heat({ params: { alpha: 0.1 } })].map(expectLocalBits),
    );
  });

  test('a kernel module runs only if the workers were given it', async () => {
    const kernel = pathToFileURL(at('kernel.mjs'));
    await expectLocalBits(heat({ kernel, radius: 1, boundary: 'wrap' }));
    writeFileSync(at('other.mjs'), `import fs from 'node:fs'; fs.writeFileSync('loaded', '');\n${MODULE}`);
    await expect(
      runOnCluster(heat({ kernel: pathToFileURL(at('other.mjs')), radius: 1, block: [49, 70] })),
    ).rejects.toEqual(coded('E_FAIL', /other\.mjs.*--module/));
    expect(existsSync(at('loaded'))).toBe(false);
  });

  test('a worker reads nothing outside its folder, even by a link, and the earlier output stays', async () => {
    const outside = join(temporaryDirectory(), 'u.zarr');
    cpSync(at('u.zarr'), outside, { recursive: true });
    symlinkSync(outside, at('link.zarr'));
    await saveRandom(at('kept.zarr'), [5], 9);
    const before = await savedBits(at('kept.zarr'));
    const options = heat({ fields: { u: at('link.zarr') }, outputs: { u: at('kept.zarr') }, block: [49, 70] });
    await expect(runOnCluster(options)).rejects.toEqual(coded('E_FAIL', /link\.zarr is outside.*--allow/));
    expect(await savedBits(at('kept.zarr'))).toBe(before);
  });

  test('a job that keeps failing ends the run with its cause', async () => {
    const options = heat({ kernel: pathToFileURL(at('broken.mjs')), radius: 1, block: [49, 70] });
    await expect(runOnCluster(options)).rejects.toEqual(coded('E_FAIL', /step 0.*the kernel is broken/s));
  });

  test('an aborted run has no output, refuses other options, and resumes', async () => {
    const controller = new AbortController();
    const options = heat({ steps: 40, stepsPerRound: 1, block: [49, 35] });
    const onProgress = ({ step }) => step > 2 && controller.abort();
    await expect(runOnCluster({ ...options, onProgress, signal: controller.signal })).rejects.toEqual(coded('E_ABORT'));
    expect(existsSync(options.outputs.u)).toBe(false);
    const [id] = readdirSync(`${options.outputs.u}.run`).filter((name) => name !== 'run.json');
    expect(readdirSync(`${options.outputs.u}.run/${id}`)).not.toContain('1');
    await expect(runOnCluster({ ...options, params: { alpha: 0.1 } })).rejects.toEqual(
      coded('E_INVALIDARG', /unfinished run/),
    );
    await saveRandom(at('u.zarr'), [49, 70], 2);
    await expect(runOnCluster(options)).rejects.toEqual(coded('E_INVALIDARG', /unfinished run/));
    await saveRandom(at('u.zarr'), [49, 70], 1);
    expect((await runOnCluster(options)).resumedAt).toBeGreaterThan(2);
    expect((await savedBits(options.outputs.u)) === (await localBits(options)).u).toBe(true);
  });

  test('a large input is taken as unchanged until one of its files is', async () => {
    const controller = new AbortController();
    await saveRandom(at('large.zarr'), [2049, 2048], 1, { compression: 'none', checksum: false });
    const options = heat({ fields: { u: at('large.zarr') }, steps: 50, stepsPerRound: 1, block: [2049, 2048] });
    const aborting = { ...options, signal: controller.signal, onProgress: ({ step }) => step && controller.abort() };
    await expect(runOnCluster(aborting)).rejects.toEqual(coded('E_ABORT'));
    await expect(runOnCluster(aborting)).rejects.toEqual(coded('E_ABORT'));
    writeFileSync(at('large.zarr/c/3/3'), Uint8Array.of(1), { flag: 'r+' });
    await expect(runOnCluster(options)).rejects.toEqual(coded('E_INVALIDARG', /unfinished run/));
  });

  test('a job of another version is refused', async () => {
    const connection = new Redis(valkey.url);
    const queue = new Queue('resheap', { connection });
    await queue.add('block', { version: '0.0.1', folder, id: 'x', round: 1, block: 0 });
    connection.disconnect();
    await Promise.any(workers.map((one) => one.says(/a worker has resheap .*, and the submitter 0\.0\.1/)));
  });

  test.each([
    [() => ({ outputs: { u: at('u.zarr') } }), /also an input/],
    [() => ({ outputs: { u: at('out.npy') } }), /outputs are Zarr/],
    [() => ({ fields: { u: 'http://user:hunter2@127.0.0.1:1/u.zarr' } }), /^(?!.*hunter2).*password or a query/],
    [() => ({ kernel: 'u[1]' }), /offset/],
    [() => ({ kernel: () => {}, radius: 1 }), /formula or the URL/],
  ])('a mistake is refused before any job is sent: %#', async (change, message) => {
    await expect(runOnCluster(heat(change()))).rejects.toEqual(coded('E_INVALIDARG', message));
  });

  test('a wrong password, a dead server and a missing BullMQ each get one line', async () => {
    const run = async (url, options) => (await command(['worker', '--redis', url], options).ended).output;
    expect(await run(valkey.url.replace(valkey.password, 'hunter2'))).toMatch(
      /^resheap: Cannot reach(?!.*hunter2).*WRONGPASS.*\n$/,
    );
    const stopped = await startValkey();
    await stopped.kill();
    expect(await run(stopped.url)).toMatch(
      /^resheap: Cannot reach the server at redis:\/\/127.0.0.1:\d+: .*ECONNREFUSED.*\n$/,
    );

    const [root, bare] = [join(CLI, '../../..'), temporaryDirectory()];
    for (const name of ['dist', 'package.json']) cpSync(join(root, name), join(bare, name), { recursive: true });
    mkdirSync(join(bare, 'node_modules'));
    for (const name of readdirSync(join(root, 'node_modules')).filter((name) => name !== 'bullmq'))
      symlinkSync(join(root, 'node_modules', name), join(bare, 'node_modules', name));
    expect(await run(valkey.url, { program: join(bare, 'dist/cli/main.js') })).toMatch(
      /^resheap: .*npm install bullmq ioredis\.\n$/,
    );
  });
});
