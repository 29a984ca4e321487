import base64, { type Exports } from '#wasm/block';
import { outOfMemory } from '../base/memory-error.js';
import { compileInlined } from '../base/wasm/compile.js';

/** One Wasm memory, which holds the bookkeeping of many blocks. */
export interface Arena {
  readonly id: string;
  readonly memory: WebAssembly.Memory;
  readonly wasm: Exports;
}

/** 2 GiB, grown as needed. */
const PRIVATE_PAGES = 32768;
/** 1 GiB from the start, because other threads learn late that a memory has grown. Untouched pages cost nothing. */
const SHARED_PAGES = 16384;

let compiled: Promise<WebAssembly.Module> | undefined;
/** Calls are fastest while a thread has a single instance, so attaching reuses one where it can. */
const known = /* @__PURE__ */ new Map<string, WeakRef<Arena>>();

export async function openArena(id: string, memory: WebAssembly.Memory): Promise<Arena> {
  const instance = await WebAssembly.instantiate(await (compiled ??= compileInlined(base64)), { env: { memory } });
  const arena = known.get(id)?.deref() ?? { id, memory, wasm: instance.exports as unknown as Exports };
  known.set(id, new WeakRef(arena));
  return arena;
}

export async function createArena(shared: boolean): Promise<Arena> {
  const maximum = shared ? SHARED_PAGES : PRIVATE_PAGES;
  const refusal =
    'The runtime refused the Wasm memory that virtual blocks need. ' +
    'Close unused devices, or raise the limit on address space.';
  let memory;
  try {
    memory = new WebAssembly.Memory({ initial: shared ? maximum : 1, maximum, shared: true });
  } catch (cause) {
    throw outOfMemory(refusal, { cause });
  }
  const arena = await openArena(crypto.getRandomValues(new Uint32Array(4)).join(), memory);
  if (!arena.wasm.initArena(maximum)) throw outOfMemory(refusal);
  return arena;
}
