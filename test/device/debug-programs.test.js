// The examples and the demo, under the debug layer.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { temporaryDirectory } from '../support/workers.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const examples = readdirSync(join(ROOT, 'examples'))
  .map((name) => (name.endsWith('.js') ? name : join(name, 'main.js')))
  .filter((path) => existsSync(join(ROOT, 'examples', path)));
/** It shows the mistake on purpose, and so proves that the variable works. */
const EXPECTED = { 'write-combining.js': ['read-from-write-combined'] };

/** Returns the ids of the messages that it printed. */
function run(args, env) {
  const { status, stderr } = spawnSync(process.execPath, args, {
    cwd: ROOT,
    encoding: 'utf8',
    timeout: 50_000,
    env: { ...process.env, ...env },
  });
  expect(status, stderr).toBe(0);
  return Array.from(stderr.matchAll(/^resheap \w+ \[(.+?)\]/gm), ([, id]) => id);
}

it.each(examples)('examples/%s raises no false alarm', (path) => {
  expect(run([join('examples', path)], { RESHEAP_DEBUG: '1' })).toEqual(EXPECTED[path] ?? []);
});

it('the demo raises nothing, and erodes the same terrain', () => {
  const folder = temporaryDirectory();
  const [plain, debugged] = [[], ['--debug']].map((flags) => {
    const output = join(folder, `${flags.length}.f32`);
    const options = [
      '--size',
      '1024',
      '--budget',
      '1MiB',
      '--steps',
      '6',
      '--threads',
      '2',
      '--image',
      join(folder, 'terrain.png'),
    ];
    expect(run(['dist/cli/main.js', 'demo', ...options, '--output', output, ...flags])).toEqual([]);
    return readFileSync(output);
  });
  expect(debugged.equals(plain)).toBe(true);
});
