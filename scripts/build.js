// Builds dist/: AssemblyScript to Wasm, TypeScript to JavaScript, then one bundle for each platform.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { bundle } from './bundle.js';

/** Each file here is the entry point of one Wasm module. */
const MODULES = 'assembly/modules';

function withImports(file, found = new Map()) {
  if (found.has(file)) return found;
  const source = readFileSync(file, 'utf8');
  found.set(file, source);
  for (const [, path] of source.matchAll(/from '(\.[^']*)'/g)) {
    const base = join(dirname(file), path);
    withImports(existsSync(`${base}.ts`) ? `${base}.ts` : join(base, 'index.ts'), found);
  }
  return found;
}

async function compileIfChanged(name, entry, extraArguments) {
  const inputs = [...withImports(entry).values(), readFileSync('asconfig.json'), readFileSync('scripts/compile-wasm.js')];
  const hash = createHash('sha256').update(inputs.join()).digest('hex');
  const stamp = `build/wasm/${name}.hash`;
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === hash) return;
  const { compileWasm } = await import('./compile-wasm.js');
  await compileWasm(name, entry, extraArguments);
  writeFileSync(stamp, hash);
}

for (const file of readdirSync(MODULES)) await compileIfChanged(file.replace(/\.ts$/, ''), join(MODULES, file));
execFileSync(process.execPath, [createRequire(import.meta.url).resolve('typescript/bin/tsc')], { stdio: 'inherit' });
rmSync('dist', { recursive: true, force: true });
await bundle();
