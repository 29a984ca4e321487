import base64, { type Exports } from '#wasm/block';
import { STALLED } from '../../assembly/suballocation/protocol.js';
import { outOfMemory } from '../base/memory-error.js';
import { compileInlined } from '../base/wasm/compile.js';
import { instantiateWasm } from '../base/wasm/instantiate.js';

/** How threads learn of each other's end. The layer that knows the platform fills it. */
export interface Lives {
  openLiveness(): Promise<Life>;
  /** Never false for a live thread, however slow. */
  isAlive(token: number, lifeDescriptor: number): boolean;
}

interface Life {
  readonly token: number;
  readonly lifeDescriptor: number;
}

/** One Wasm memory, which holds the bookkeeping of many blocks. */
export interface Arena {
  readonly id: string;
  readonly memory: WebAssembly.Memory;
  readonly wasm: Exports;
  readonly words: Int32Array;
  /** What a lock starts with while this thread holds it. A private arena has none. */
  readonly token: number;
}

/** 2 GiB, grown as needed. */
const PRIVATE_PAGES = 32768;
/** 1 GiB from the start, because other threads learn late that a memory has grown. Untouched pages cost nothing. */
const SHARED_PAGES = 16384;

/** How long a watch may keep the memory of an arena that is no longer used. */
const WATCH_MS = 10_000;

/** It lasts as long as the thread. */
let ownLife: Promise<Life> | undefined;
let compiled: Promise<WebAssembly.Module> | undefined;
/** Calls are fastest while a thread has a single instance, so attaching reuses one where it can. */
const known = /* @__PURE__ */ new Map<string, WeakRef<Arena>>();

/**
 * A browser tells of a thread's end only between tasks, which a thread that waits for a lock does not reach. So it asks
 * the others to look.
 */
async function watch(arena: WeakRef<Arena>, words: Int32Array): Promise<void> {
  while (arena.deref()) {
    await Atomics.waitAsync(words, STALLED / 4, 0, WATCH_MS).value;
    arena.deref()?.wasm.markAbandonedLocks();
  }
}

/** A private arena is given no `lives`. */
export async function openArena(id: string, memory: WebAssembly.Memory, lives?: Lives): Promise<Arena> {
  const life = lives && (await (ownLife ??= lives.openLiveness()));
  const imports = { env: { memory }, host: { isAlive: lives?.isAlive ?? Boolean } };
  const wasm = await instantiateWasm<Exports>(await (compiled ??= compileInlined(base64)), imports);
  let arena = known.get(id)?.deref();
  if (arena) return arena;
  arena = { id, memory, wasm, words: new Int32Array(memory.buffer), token: life?.token ?? -1 };
  known.set(id, new WeakRef(arena));
  if (life) wasm.actAs(life.token, life.lifeDescriptor);
  if (life && globalThis.crossOriginIsolated) watch(known.get(id)!, arena.words).catch(() => {});
  return arena;
}

export async function createArena(shared: boolean, lives: Lives): Promise<Arena> {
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
  const arena = await openArena(crypto.getRandomValues(new Uint32Array(4)).join(), memory, shared ? lives : undefined);
  if (!arena.wasm.initArena(maximum)) throw outOfMemory(refusal);
  return arena;
}
