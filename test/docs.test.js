import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createDevice } from 'resheap';
import { createGrid, saveGrid } from 'resheap/grid';
import { expect, test } from 'vitest';
import { temporaryDirectory } from './support/workers.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const manifest = JSON.parse(read('package.json'));
const pages = [
  'README.md',
  'CHANGELOG.md',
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

/** The file that the README's reader brings. */
async function writeInput(directory) {
  const device = await createDevice();
  await saveGrid(createGrid(device, Float32Array, [40, 60]), join(directory, 'in.npy'));
  await device.close();
}

test.each(blocks)('the code in $page, block $number, works', async ({ page, number, code }) => {
  // Inside the checkout, so that it can import the package by name.
  const file = join(ROOT, 'build/docs', `${page.replace(/\W/g, '-')}-${number}.js`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, code);
  const cwd = temporaryDirectory();
  if (code.includes("'in.npy'")) await writeInput(cwd);
  const { status, stderr } = spawnSync(process.execPath, [file], { cwd, encoding: 'utf8', timeout: 50_000 });
  expect(status, stderr).toBe(0);
});

/** npm adds the README to the `files` that it packs. */
const isPacked = (path) => ['README.md', ...manifest.files].some((packed) => `${path}/`.startsWith(`${packed}/`));

/** As GitHub makes them from headings, which it numbers if they repeat. */
function anchorsOf(page) {
  const anchors = [...read(page).matchAll(/<a id="([^"]+)"/g)].map(([, id]) => id);
  const counts = new Map();
  for (const [, heading] of read(page).matchAll(/^#+ (.*)/gm)) {
    const slug = heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
    const count = counts.get(slug) ?? 0;
    counts.set(slug, count + 1);
    anchors.push(count ? `${slug}-${count}` : slug);
  }
  return anchors;
}

test.each(pages)('the links in %s work in the installed package', (page) => {
  const prose = read(page).replace(/^```[^]*?^```/gm, '');
  const targets = new Set([...prose.matchAll(/(?:]\(|src=")(?!https?:)([^)"]+)/g)].map(([, target]) => target));
  const dead = [...targets].filter((target) => {
    const [file, anchor] = target.split('#');
    const path = file ? posix.join(posix.dirname(page), file) : page;
    return !isPacked(path) || !existsSync(join(ROOT, path)) || (anchor && !anchorsOf(path).includes(anchor));
  });
  expect(dead).toEqual([]);
});

test('the page on paged arrays shows the example as it is', () => {
  expect(read('docs/out-of-core.md')).toContain(read('examples/out-of-core.js'));
});

test('the README lists every page and every command', () => {
  const readme = read('README.md');
  expect(pages.slice(1).filter((page) => !readme.includes(`(${page})`))).toEqual([]);
  const listed = [...readme.matchAll(/`npm (?:run ([\w:]+)|(start|test))`/g)].map(([, name, short]) => name ?? short);
  expect(new Set([...listed, 'prepare'])).toEqual(new Set(Object.keys(manifest.scripts)));
});

test('the API reference matches the doc comments', () => {
  const { status, stderr } = spawnSync(process.execPath, ['scripts/api-reference.js', '--check'], {
    cwd: ROOT,
    encoding: 'utf8',
  });
  expect(status, stderr).toBe(0);
});
