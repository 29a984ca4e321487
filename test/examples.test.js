// Each example checks its own result, and exits with an error if that is wrong.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';

const FOLDER = fileURLToPath(new URL('../examples', import.meta.url));
const examples = readdirSync(FOLDER)
  .map((name) => (name.endsWith('.js') ? name : join(name, 'main.js')))
  .filter((path) => existsSync(join(FOLDER, path)));

it.each(examples)('examples/%s runs, prints something and exits by itself', (path) => {
  const { status, stdout, stderr } = spawnSync(process.execPath, [join(FOLDER, path)], {
    encoding: 'utf8',
    timeout: 50_000,
  });
  expect(status, stderr).toBe(0);
  expect(stdout.trim()).not.toBe('');
});
