// What a device's adapter can do, and what it may be told to get wrong.
import type { Settings } from '../../runtime/shared-device.js';
import { checkBoolean, checkChoice, checkInteger, checkOptions, show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { Trait } from '../../memory/heap-types.js';

/** Options of `createDevice` that make it stand for a lesser adapter. */
export interface FeatureOptions {
  /** At tier 1 a heap holds one kind of resource, so it needs two of the three deny flags. By default 2. */
  resourceHeapTier?: 1 | 2;
  /** False refuses `'gpu-upload'` heaps, and write-combined pages in L1. */
  gpuUploadHeapSupported?: boolean;
  /**
   * Makes this share of `makeResident` calls, from 0 to 1, fail with `E_OUTOFMEMORY` although there is room, as a
   * driver's may. On each thread, the same `seed` (by default 0) fails the same calls.
   */
  residencyFailures?: { rate: number; seed?: number };
}

/** What Direct3D's CheckFeatureSupport would say about memory. */
export interface DeviceFeatures {
  uma: boolean;
  cacheCoherentUma: boolean;
  resourceHeapTier: 1 | 2;
  gpuUploadHeapSupported: boolean;
  standardSwizzle64KBSupported: boolean;
  tightAlignmentSupported: boolean;
  maxGpuVirtualAddressBitsPerResource: number;
  maxGpuVirtualAddressBitsPerProcess: number;
}

/** @internal */
export function resolveFeatures(options: FeatureOptions): Required<FeatureOptions> {
  const { resourceHeapTier = 2, gpuUploadHeapSupported = true, residencyFailures = { rate: 0 } } = options;
  const { rate, seed = 0 } = checkOptions('residencyFailures', residencyFailures, ['rate', 'seed']);
  checkChoice('resourceHeapTier', resourceHeapTier, [1, 2]);
  checkBoolean('gpuUploadHeapSupported', gpuUploadHeapSupported);
  checkInteger('residencyFailures.seed', seed, 0, 0xffffffff);
  if (typeof rate !== 'number' || !(rate >= 0 && rate <= 1)) {
    throw invalidArgument(`residencyFailures.rate must be from 0 to 1, not ${show(rate)}.`);
  }
  return { resourceHeapTier, gpuUploadHeapSupported, residencyFailures: { rate, seed } };
}

/** @internal */
export function featuresOf({
  adapter,
  addressBits,
  resourceHeapTier,
  gpuUploadHeapSupported,
}: Settings): DeviceFeatures {
  return {
    uma: adapter !== 'discrete',
    cacheCoherentUma: adapter === 'cache-coherent-uma',
    resourceHeapTier,
    gpuUploadHeapSupported,
    standardSwizzle64KBSupported: true,
    tightAlignmentSupported: true,
    maxGpuVirtualAddressBitsPerResource: addressBits,
    maxGpuVirtualAddressBitsPerProcess: addressBits,
  };
}

/** @internal Throws unless the adapter has memory with these traits. */
export function checkSupported({ gpuUploadHeapSupported }: Settings, traits: number): void {
  if (
    gpuUploadHeapSupported ||
    !((traits & Trait.Type) === Trait.GpuUpload || (traits & Trait.L1 && traits & Trait.CpuPage))
  )
    return;
  throw invalidArgument(
    "This device was created without gpuUploadHeapSupported, so it has no 'gpu-upload' heaps and no CPU access to L1.",
  );
}
