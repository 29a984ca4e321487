// A shipped Wasm module, rewritten to call out at each of its steps, so that a test can stop it at any one.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { fingerprint } from '../../scripts/fingerprint.js';

const FOLDER = fileURLToPath(new URL('../../build/stepping-cores', import.meta.url));

/** Reported after an atomic read-modify-write. It is no place to stop, and makes one step with the store that follows. */
export const AFTER_ATOMIC = -1;
/** What handlers call on a full stack. */
const LEAVES = /\/interrupt\/(abandon|interrupt)$/;

/** A site is the `entry` of a function, the head of a `loop`, or the moment before a `store`. */
function instrument(text) {
  const sites = [];
  const lines = [];
  const call = (site) => lines.push(`i32.const ${site} call $step`);
  let name, isAtEntry;
  for (const [index, line] of text.split('\n').entries()) {
    const addSite = (kind) => call(sites.push({ kind, name, line: index + 1 }) - 1);
    const word = line.trim().split(' ')[0];
    if (line.startsWith(' (func ')) {
      name = line.split(' ')[2].slice(1);
      isAtEntry = true;
    } else if (LEAVES.test(name)) {
      assert(word !== 'call', `${name} must call nothing, and has: ${line}`);
    } else if (name && word !== '(local') {
      if (isAtEntry) addSite('entry');
      isAtEntry = false;
      if (/\.store|^memory\.(copy|fill)/.test(word)) addSite('store');
    }
    lines.push(line);
    if (word === 'loop') addSite('loop');
    if (word.includes('.rmw')) call(AFTER_ATOMIC);
  }
  const step = ' (import "test" "step" (func $step (param i32)))\n';
  return { sites, text: lines.join('\n').replace(' (import ', () => `${step} (import `) };
}

/** The module imports `test.step(site)`. Its binary is kept until build/wasm/`name`.wat changes. */
export async function buildSteppingCore(name) {
  const source = fileURLToPath(new URL(`../../build/wasm/${name}.wat`, import.meta.url));
  const { sites, text } = instrument(readFileSync(source, 'utf8'));
  const path = `${FOLDER}/${fingerprint([source, fileURLToPath(import.meta.url)])}`;
  if (!existsSync(path)) {
    const { default: binaryen } = await import('assemblyscript/binaryen');
    const parsed = binaryen.parseText(text);
    parsed.setFeatures(
      binaryen.Features.MVP | binaryen.Features.Atomics | binaryen.Features.SIMD128 | binaryen.Features.BulkMemory,
    );
    mkdirSync(FOLDER, { recursive: true });
    writeFileSync(`${path}.${process.pid}`, parsed.emitBinary());
    renameSync(`${path}.${process.pid}`, path);
  }
  return { sites, module: await WebAssembly.compile(readFileSync(path)) };
}
