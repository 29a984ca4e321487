// A build of the core that pauses at random wherever another thread's step matters, and that may have a bug planted in it.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import asc from 'assemblyscript/asc';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Each replaces one piece of one file. */
export const PLANTED_BUGS = {
  'a map does not dirty its buffer': ['assembly/mapping/map.ts', 'generation, OPEN, DIRTY)', 'generation, OPEN, 0)'],
  'an object is not checked again after its write-back': ['assembly/paging/pager.ts', 'shut(object) && !isDirty(object)', 'shut(object)'],
  'pins are not checked again once the gates are closed': ['assembly/objects/gate.ts', '  return !isPinned(object);', '  return true;'],
  'a write-back cleans pages that are still pinned': ['assembly/paging/pager.ts', 'const isShut = shut(object);', 'const isShut = shut(object) || true;'],
  'a reused frame is taken to be zero': ['assembly/paging/steps.ts', '1)) fillBytes(frame', '1) > 1) fillBytes(frame'],
};

export async function buildTestCore(seed, bug) {
  const [file, sound, broken] = PLANTED_BUGS[bug] ?? [];
  let binary;
  const options = ['--baseDir', ROOT, '--config', 'asconfig.json', '--optimizeLevel', '1', '--use', `YIELD_SEED=${seed}`, '-o', 'core.wasm'];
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
  return WebAssembly.compile(binary);
}

/** Creates this thread's first device on `module`. The package keeps its compiled core, so the later ones run on it too. */
export async function useCore(module, createDevice) {
  const { compile } = WebAssembly;
  WebAssembly.compile = async () => module;
  try {
    const device = await createDevice();
    assert.equal(device.share().module, module, 'a device was created before the test core was in place');
    await device.close();
  } finally {
    WebAssembly.compile = compile;
  }
}
