import { ARENA_LOCK, MAX_BLOCKS } from '../../assembly/suballocation/protocol.js';
import { checkBoolean, checkInteger, checkObject, checkOptions, hasTag } from '../base/checks.js';
import { invalidArgument, outOfMemory } from '../base/memory-error.js';
import { type Arena, type Lives, createArena, openArena } from './arena.js';
import { VirtualBlock } from './block.js';
import { checkName, checkSize } from './checks.js';
import type { SharedVirtualBlock, VirtualBlockOptions } from './types.js';
import { guarded, retryAsync } from './waiting.js';

/** Fits 2^22 slots, which leaves a handle 8 bits to tell its reuses apart. */
const MAX_ALLOCATIONS = 4_000_000;
/** 2^32 over the golden ratio: its multiples keep the handles of successive blocks as far apart as can be. */
const SEED_STEP = 0x9e3779b9;
/** An arena is locked for microseconds. One that stays locked for this many milliseconds is left to its blocks. */
const ARENA_TIMEOUT = 100;

/** The arenas that new blocks go into. Shared blocks have their own, so that no worker can reach a private block. */
const current: { private?: Promise<Arena>; shared?: Promise<Arena> } = {};
let seed: number | undefined;

function resolveOptions(options: VirtualBlockOptions): Required<VirtualBlockOptions> {
  checkOptions('options', options, ['size', 'shared', 'maxAllocations', 'lockTimeout', 'name']);
  const { size, shared = false, maxAllocations = MAX_ALLOCATIONS, lockTimeout = 5000, name = '' } = options;
  checkSize(size);
  return {
    size,
    shared: checkBoolean('shared', shared),
    maxAllocations: checkInteger('maxAllocations', maxAllocations, 1, MAX_ALLOCATIONS),
    lockTimeout: checkInteger('lockTimeout', lockTimeout, 0),
    name: checkName(name),
  };
}

export async function createBlock(options: VirtualBlockOptions, lives: Lives): Promise<VirtualBlock> {
  const settings = resolveOptions(options);
  const kind = settings.shared ? 'shared' : 'private';
  const firstHandle = (seed = ((seed ?? Math.random() * 2 ** 32) + SEED_STEP) >>> 0);
  // An arena that is full or stuck is replaced, once.
  for (let attempt = 0; attempt < 2; attempt++) {
    const opening = (current[kind] ??= createArena(settings.shared, lives));
    let index = -1;
    try {
      const arena = await opening;
      const create = (): number => arena.wasm.create(settings.size, settings.maxAllocations, firstHandle >>> 2);
      index = await retryAsync(() => guarded(arena, ARENA_LOCK / 4, create), ARENA_TIMEOUT);
      if (index >= 0) return new VirtualBlock(arena, index, arena.wasm.serialOf(index), settings, true);
    } finally {
      if (index < 0 && current[kind] === opening) current[kind] = undefined;
    }
  }
  throw outOfMemory('There is no memory for the bookkeeping of another virtual block. Destroy unused ones.');
}

export async function attachBlock(shared: SharedVirtualBlock, lives: Lives): Promise<VirtualBlock> {
  const { kind, memory, arenaId, index, serial, settings } = checkObject('shared', shared);
  if (kind !== 'virtual-block' || !hasTag(memory, 'WebAssembly.Memory')) {
    throw invalidArgument('attachVirtualBlock needs what block.share() returned, sent by postMessage or workerData.');
  }
  checkInteger('shared.index', index, 0, MAX_BLOCKS - 1);
  const block = new VirtualBlock(
    await openArena(arenaId, memory, lives),
    index,
    serial,
    resolveOptions(settings),
    false,
  );
  block.checkAlive();
  return block;
}
