import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('overlapping async calls all end with the right bytes, in whatever order the store answers', async () => {
  const program = fileURLToPath(new URL('schedules.js', import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [program, '0', '60', '200'], {
    timeout: 50_000,
    killSignal: 'SIGKILL',
  });
  expect(JSON.parse(stdout)['store calls']).toBeGreaterThan(300);
});
