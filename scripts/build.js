// Builds dist/: AssemblyScript to Wasm, TypeScript to JavaScript, then one bundle for each platform.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fingerprint } from './fingerprint.js';

/** Each file here is the entry point of one Wasm module. */
const MODULES = 'assembly/modules';
const { resolve } = createRequire(import.meta.url);

function withImports(file, found = new Set()) {
  if (found.has(file)) return found;
  found.add(file);
  for (const [, path] of readFileSync(file, 'utf8').matchAll(/(?:from|import) '(\.[^']*)'/g)) {
    const base = join(dirname(file), path);
    withImports(existsSync(`${base}.ts`) ? `${base}.ts` : join(base, 'index.ts'), found);
  }
  return found;
}

/** Skips a step if its inputs and outputs are as it last left them. */
async function runIfChanged(name, inputs, outputs, step) {
  const stamp = `build/${name}.hash`,
    before = fingerprint(inputs);
  const state = () => before + fingerprint(outputs);
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === state()) return;
  await step();
  writeFileSync(stamp, state());
}

for (const file of readdirSync(MODULES)) {
  const name = file.replace(/\.ts$/, ''),
    entry = join(MODULES, file);
  const inputs = [
    ...withImports(entry),
    'asconfig.json',
    'scripts/compile-wasm.js',
    resolve('assemblyscript/package.json'),
  ];
  await runIfChanged(`wasm/${name}`, inputs, [`build/wasm/${name}.js`, `build/wasm/${name}.d.ts`], async () => {
    await (await import('./compile-wasm.js')).compileWasm(name, entry);
  });
}

// tsc's own incremental mode is no use here: it looks for changes in the declarations, which leave out what is
// internal.
const SOURCES = ['src', 'assembly', 'build/wasm', 'scripts', 'tsconfig.json', 'package.json', 'package-lock.json'];
await runIfChanged('dist', SOURCES, ['build/js', 'dist'], async () => {
  for (const folder of ['build/js', 'dist']) rmSync(folder, { recursive: true, force: true });
  execFileSync(process.execPath, [resolve('typescript/bin/tsc')], { stdio: 'inherit' });
  await (await import('./bundle.js')).bundle();
});
