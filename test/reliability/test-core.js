// A build of the core that pauses at random wherever another thread's step matters, and that may have a bug planted in
// it.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fingerprint } from '../../scripts/fingerprint.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Each replaces one piece of one file. */
export const PLANTED_BUGS = {
  'a map does not dirty its buffer': ['assembly/pager/map.ts', 'OPEN, DIRTY | WRITTEN)', 'OPEN, WRITTEN)'],
  'an object is not checked again after its write-back': [
    'assembly/pager/load-store.ts',
    'shut(object) && !isDirty(object)',
    'shut(object)',
  ],
  'pins are not checked again once the gates are closed': [
    'assembly/tables/gate.ts',
    '  return !isPinned(object);',
    '  return true;',
  ],
  'a write-back cleans pages that are still pinned': [
    'assembly/pager/load-store.ts',
    'const isShut = shut(object);',
    'const isShut = shut(object) || true;',
  ],
  'a reused frame is taken to be zero': ['assembly/pager/steps.ts', '1)) fillBytes(frame', '1) > 1) fillBytes(frame'],
};

async function compileCore(seed, bug) {
  const { default: asc } = await import('assemblyscript/asc');
  const [file, sound, broken] = PLANTED_BUGS[bug] ?? [];
  let binary;
  const options = [
    '--baseDir',
    ROOT,
    '--config',
    'asconfig.json',
    '--optimizeLevel',
    '1',
    '--use',
    `YIELD_SEED=${seed}`,
    '-o',
    'core.wasm',
  ];
  const { error, stderr } = await asc.main(['assembly/modules/core.ts', ...options], {
    readFile(name, directory) {
      const path = resolve(directory, name);
      const source = existsSync(path) ? readFileSync(path, 'utf8') : null;
      if (!file || path !== resolve(ROOT, file)) return source;
      assert(source.includes(sound), `${file} no longer has the code that "${bug}" replaces`);
      return source.replace(sound, broken);
    },
    writeFile: (_, contents) => void (binary = contents),
  });
  assert(!error, String(stderr));
  return binary;
}

/** Keeps each build in build/test-cores/, until a source changes. */
export async function buildTestCore(seed, bug) {
  const sources = ['assembly', 'asconfig.json', 'package-lock.json'].map((path) => join(ROOT, path));
  const version = fingerprint([...sources, fileURLToPath(import.meta.url)]);
  const folder = join(ROOT, 'build/test-cores'),
    path = join(folder, `${version} ${seed} ${bug ?? 'sound'}.wasm`);
  if (!existsSync(path)) {
    const binary = await compileCore(seed, bug);
    mkdirSync(folder, { recursive: true });
    for (const name of readdirSync(folder)) if (!name.startsWith(version)) rmSync(join(folder, name), { force: true });
    writeFileSync(`${path}.${process.pid}`, binary);
    renameSync(`${path}.${process.pid}`, path);
  }
  return WebAssembly.compile(readFileSync(path));
}

/**
 * Creates this thread's first device on `module`. The package keeps its compiled core, so the later ones run on it too.
 */
export async function useCore(module, createDevice) {
  const { Module } = WebAssembly;
  WebAssembly.Module = new Proxy(Module, { construct: () => module });
  try {
    const device = await createDevice();
    assert.equal(device.share().module, module, 'a device was created before the test core was in place');
    await device.close();
  } finally {
    WebAssembly.Module = Module;
  }
}
