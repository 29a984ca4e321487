import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { temporaryDirectory } from './support/workers.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const pages = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

/** Every block of JavaScript is a whole program. examples.test.js runs the one that is an example. */
const blocks = pages
  .flatMap((page) =>
    [...read(page).matchAll(/^```js\b.*\n([^]*?)^```/gm)].map(([, code], index) => ({ page, number: index + 1, code })),
  )
  .filter(({ code }) => code !== read('examples/out-of-core.js'));

test.each(blocks)('the code in $page, block $number, works', ({ page, number, code }) => {
  // Inside the checkout, so that it can import the package by name.
  const file = join(ROOT, 'build/docs', `${page.replace(/\W/g, '-')}-${number}.js`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, code);
  const { status, stderr } = spawnSync(process.execPath, [file], {
    cwd: temporaryDirectory(),
    encoding: 'utf8',
    timeout: 50_000,
  });
  expect(status, stderr).toBe(0);
});

test.each(pages)('the links in %s lead to files', (page) => {
  const targets = [...read(page).matchAll(/]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => target);
  expect(targets.filter((target) => !existsSync(join(ROOT, dirname(page), target)))).toEqual([]);
});

test('the README shows the example as it is, and lists every page', () => {
  expect(read('README.md')).toContain(read('examples/out-of-core.js'));
  expect(pages.slice(1).filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('the API reference matches the doc comments', () => {
  const { status, stderr } = spawnSync(process.execPath, ['scripts/api-reference.js', '--check'], {
    cwd: ROOT,
    encoding: 'utf8',
  });
  expect(status, stderr).toBe(0);
});
