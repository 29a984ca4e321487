import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const from = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Makes a user's project of the built package, the smoke suite and the out-of-core example. */
export function makeProject(directory) {
  cpSync(from('smoke'), directory, { recursive: true });
  mkdirSync(join(directory, 'node_modules/resheap'), { recursive: true });
  for (const name of ['dist', 'package.json'])
    cpSync(from(`../../${name}`), join(directory, 'node_modules/resheap', name), { recursive: true });
  writeFileSync(join(directory, 'package.json'), '{ "private": true }');
  const example = readFileSync(from('../../examples/out-of-core.js'), 'utf8');
  writeFileSync(join(directory, 'example.mjs'), example);
  const required = example.replace(/^import (.*) from (.*);/gm, 'const $1 = require($2);');
  writeFileSync(join(directory, 'example.cjs'), `module.exports = async () => {\n${required}};`);
}
