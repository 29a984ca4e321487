// What each heap type means on each adapter. An object keeps the answer as bits, its traits.
import type { Adapter } from '../runtime/shared-device.js';
import { checkChoice } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import { CacheTrait } from '../../assembly/base/abi.js';

const NAMES = ['default', 'upload', 'readback', 'gpu-upload', 'host'] as const;
const CPU_PAGES = ['not-available', 'write-combine', 'write-back'] as const;
const POOLS = ['L0', 'L1'] as const;

export type CpuPage = 'not-available' | 'write-combine' | 'write-back';
/** L0 is system memory; L1 is a discrete adapter's own. */
export type MemoryPool = 'L0' | 'L1';

/**
 * `'host'` is short for `{ cpuPage: 'write-back', memoryPool: 'L0' }`: plain memory, which is what simulations want.
 */
export type HeapType =
  'default' | 'upload' | 'readback' | 'gpu-upload' | 'host' | { cpuPage: CpuPage; memoryPool: MemoryPool };

export interface HeapProperties {
  type: 'default' | 'upload' | 'readback' | 'gpu-upload' | 'custom';
  cpuPage: CpuPage;
  memoryPool: MemoryPool;
}

/** @internal */
export const enum Trait {
  Type = 7,
  Default = 0,
  Upload = 1,
  Readback = 2,
  GpuUpload = 3,
  Custom = 4,
  CpuPage = 24,
  WriteCombine = 8,
  WriteBack = 16,
  L1 = 32,
  /** These two describe a paged array's backing. */
  ReadOnly = 64,
  WritesToFile = 128,
  /** These describe a heap. */
  DenyBuffers = 256,
  DenyRtDsTextures = 512,
  DenyNonRtDsTextures = 1024,
  LargeAlignment = 2048,
  /** A pool, one of its heaps, or a resource in one. */
  Pooled = 4096,
}

function customTraits(adapter: Adapter, cpuPage: unknown, memoryPool: unknown): number {
  const page = checkChoice('heapType.cpuPage', cpuPage, CPU_PAGES) << 3;
  if (checkChoice('heapType.memoryPool', memoryPool, POOLS) === 0) return Trait.Custom | page;
  if (adapter !== 'discrete')
    throw invalidArgument(`Memory pool L1 exists only on the 'discrete' adapter, not on '${adapter}'.`);
  if (page === Trait.WriteBack) throw invalidArgument("Memory pool L1 cannot have 'write-back' pages.");
  return Trait.Custom | page | Trait.L1;
}

function pageTraits(adapter: Adapter, heapType: HeapType): number {
  const video = adapter === 'discrete' ? Trait.L1 : 0;
  const uploadPage = adapter === 'cache-coherent-uma' ? Trait.WriteBack : Trait.WriteCombine;
  if (heapType === 'host') return Trait.Custom | Trait.WriteBack;
  if (heapType === 'default') return Trait.Default | video;
  if (heapType === 'upload') return Trait.Upload | uploadPage;
  if (heapType === 'readback') return Trait.Readback | Trait.WriteBack;
  if (heapType === 'gpu-upload') return Trait.GpuUpload | uploadPage | video;
  if (typeof heapType !== 'object' || heapType === null) checkChoice('heapType', heapType, NAMES);
  return customTraits(adapter, heapType.cpuPage, heapType.memoryPool);
}

/** @internal */
export function traitsOf(adapter: Adapter, heapType: HeapType): number {
  const traits = pageTraits(adapter, heapType);
  if (adapter !== 'non-coherent-uma' || !(traits & Trait.WriteBack)) return traits;
  return traits | CacheTrait.NonCoherent | (heapType === 'readback' ? CacheTrait.OutlivesMaps : 0);
}

/** @internal */
export function heapPropertiesOf(traits: number): HeapProperties {
  const type = traits & Trait.Type;
  return {
    type: type === Trait.Custom ? 'custom' : (NAMES[type] as HeapProperties['type']),
    cpuPage: CPU_PAGES[(traits & Trait.CpuPage) >> 3],
    memoryPool: traits & Trait.L1 ? 'L1' : 'L0',
  };
}

/** @internal Only a discrete adapter budgets system memory apart. */
export function isNonLocal(adapter: Adapter, traits: number): boolean {
  return adapter === 'discrete' && !(traits & Trait.L1);
}
