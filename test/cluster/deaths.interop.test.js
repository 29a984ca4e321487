// One run on S3, during which a worker, the submitter and Valkey are each killed.
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { hasSeaweed, startSeaweed } from '../support/seaweed.js';
import { hasValkey, startValkey } from '../support/valkey.js';
import { temporaryDirectory } from '../support/workers.js';
import { command, localBits, saveRandom, savedBits, worker } from './support.js';

const KERNEL = 'u + 0.2 * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4 * u)';
const STEPS = 80;

test.skipIf(!hasValkey || !hasSeaweed)(
  'the run ends with the bits of a local one, and leaves only its output',
  { timeout: 240_000 },
  async () => {
    const [valkey, seaweed] = await Promise.all([startValkey(), startSeaweed()]);
    onTestFinished(() => Promise.all([valkey.kill(), seaweed.stop()]));
    const { s3, variables: env } = seaweed;
    const [input, output, cwd] = [`${seaweed.url}/in.zarr`, `${seaweed.url}/out.zarr`, temporaryDirectory()];
    await saveRandom(input, [250, 300], 1, { s3 });
    await saveRandom(output, [5], 2, { s3 });
    const earlier = await savedBits(output, { s3 });
    const submit = () =>
      command(
        ['stencil', input, output, '--kernel', KERNEL, '--steps', STEPS, '--boundary', 'wrap', '--redis', valkey.url],
        { cwd, env },
      );
    const join = () => worker(valkey.url, cwd, ['--allow', seaweed.url], { env });

    let submitter = submit();
    await submitter.says(/no workers/);
    const client = new Redis(valkey.url);
    const jobs = await Promise.all((await client.keys('bull:resheap:*-1-*')).map((key) => client.hget(key, 'data')));
    client.disconnect();
    expect(jobs.length).toBeGreaterThan(1);
    expect(jobs.join()).not.toMatch(new RegExp(`${s3.secretAccessKey}|${valkey.password}`));

    const [first, second] = await Promise.all([join(), join()]);
    await Promise.any([first, second].map((one) => one.says(/round 2,/)));
    await first.kill();
    await second.says(/round 4,/);
    await submitter.kill();
    expect(await savedBits(output, { s3 })).toBe(earlier);

    submitter = submit();
    await second.says(/round 6,/);
    await valkey.kill();
    await submitter.says(/cannot be reached/);
    await valkey.start();
    await second.says(/round 8,/);
    // A worker that is asked to stop hands its job back.
    expect((await second.kill('SIGTERM')).code).toBe(0);
    const check = new Redis(valkey.url);
    expect(await check.llen('bull:resheap:active')).toBe(0);
    check.disconnect();
    await join();

    const { code, output: said } = await submitter.ended;
    expect([code, said]).toEqual([0, expect.stringMatching(/Resumed/)]);
    const expected = await localBits({ fields: { u: input }, kernel: KERNEL, boundary: 'wrap', steps: STEPS }, { s3 });
    expect((await savedBits(output, { s3 })) === expected.u).toBe(true);
    expect((await seaweed.keys('out')).filter((key) => !/^out\.zarr\/(zarr\.json|c\.\d+\.\d+)$/.test(key))).toEqual([]);
  },
);
