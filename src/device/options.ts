import { platform } from '#platform';
import { ADDRESS_BITS, INDEX_BITS, MAX_WASM_PAGES, PAGE_BYTES } from '../../assembly/base/abi.js';
import type { Adapter, Settings } from '../runtime/shared-device.js';
import type { DebugCallback, DebugOptions } from '../base/debug-message.js';
import { checkBoolean, checkChoice, checkInteger, checkObject, checkOptions } from '../base/checks.js';
import { MAX_TIMER_MS } from '../base/event-loop.js';
import { checkBudget } from '../memory/budget.js';
import { type FeatureOptions, resolveFeatures } from '../d3d12/resources/features.js';
import type { StoreOptions } from '../runtime/stores/store.js';
import { GiB, MiB } from '../base/units.js';

export interface DeviceOptions extends FeatureOptions {
  /**
   * The bytes to keep in memory. By default 1 GiB in Node and 256 MiB in a browser, but no more than `maxMemory` or a
   * quarter of a container's memory limit.
   */
  budget?: number;
  /** The budget for system memory on the `'discrete'` adapter. By default, the same as `budget`. */
  nonLocalBudget?: number;
  /** Creation, `makeResident` and `map` fail at this size. By default twice the budget, and at least 256 MiB. */
  maxMemory?: number;
  /** Live objects, chunks of arrays included. By default 1,048,576 in Node and 65,536 in a browser. */
  maxObjects?: number;
  /** By default `'uma'`. */
  adapter?: Adapter;
  /** The size of the GPU's address space, from 24 to 41 (the default). It caps the budget too. */
  addressBits?: number;
  store?: StoreOptions;
  /** Milliseconds that a call to your own store may take before it counts as failed. By default 30,000. */
  storeTimeout?: number;
  /** `'lru'` is for comparison. */
  policy?: 'adaptive' | 'lru';
  /**
   * Turns the debug layer on, for every thread. With `true`, its errors throw and its warnings are printed; a function
   * takes this thread's messages instead, and `{ failOn }` makes warnings errors.
   * In Node, the environment variable `RESHEAP_DEBUG=1` makes `true` the default.
   */
  debug?: boolean | DebugCallback | DebugOptions;
}

export interface AttachOptions {
  /** Takes this thread's messages, if the device was created with the debug layer. */
  debug?: DebugCallback;
}

/** @internal */
export function debugOf(options: DeviceOptions): NonNullable<DeviceOptions['debug']> {
  const { debug = !!platform.wantsDebug?.() } = checkObject('options', options);
  return Object(debug) === debug ? debug : checkBoolean('debug', debug);
}

/** What the options come to, before the store is made. */
interface Plan extends Omit<Settings, 'store'> {
  readonly budgets: readonly [local: number, nonLocal: number];
  readonly memoryPages: number;
  readonly isLru: boolean;
}

const ADAPTERS: readonly Adapter[] = ['uma', 'cache-coherent-uma', 'non-coherent-uma', 'discrete'];
const MIN_DEFAULT_OBJECTS = 65536;

/** `overheadPages` gives the Wasm pages that the tables for so many objects take. */
export function planDevice(options: DeviceOptions, overheadPages: (maxObjects: number) => number): Plan {
  checkOptions('options', options, [
    'budget',
    'nonLocalBudget',
    'maxMemory',
    'maxObjects',
    'adapter',
    'addressBits',
    'store',
    'storeTimeout',
    'policy',
    'debug',
    'resourceHeapTier',
    'gpuUploadHeapSupported',
    'residencyFailures',
  ]);
  const { adapter = 'uma', addressBits = ADDRESS_BITS, storeTimeout = 30_000, policy = 'adaptive' } = options;
  checkChoice('adapter', adapter, ADAPTERS);
  checkInteger('addressBits', addressBits, 24, ADDRESS_BITS);
  if (storeTimeout !== Infinity) checkInteger('storeTimeout', storeTimeout, 1, MAX_TIMER_MS);
  const isLru = checkChoice('policy', policy, ['adaptive', 'lru']) === 1;
  const wantedWall =
    options.maxMemory === undefined ? undefined : checkInteger('maxMemory', options.maxMemory, PAGE_BYTES, 4 * GiB);
  const { budget = Math.min(platform.defaultBudget, wantedWall ?? Infinity) } = options;
  const { nonLocalBudget = budget } = options;
  const largest = Math.max(checkInteger('budget', budget, 0), checkInteger('nonLocalBudget', nonLocalBudget, 0));

  // Tables and frames share Wasm's 4 GiB, so by default a very large wall is paid for with fewer objects.
  const roomFor = (objects: number): number => (MAX_WASM_PAGES - overheadPages(objects)) * PAGE_BYTES;
  let { maxObjects = platform.defaultMaxObjects } = options;
  checkInteger('maxObjects', maxObjects, 1, 2 ** INDEX_BITS - 1);
  while (
    options.maxObjects === undefined &&
    maxObjects > MIN_DEFAULT_OBJECTS &&
    roomFor(maxObjects) < (wantedWall ?? largest)
  ) {
    maxObjects /= 2;
  }
  const maxMemory = Math.min(wantedWall ?? Math.max(2 * largest, 256 * MiB), roomFor(maxObjects));

  const capped = (what: string, bytes: number): number =>
    Math.min(checkBudget(what, bytes, maxMemory), 2 ** addressBits);
  return {
    adapter,
    addressBits,
    storeTimeout,
    maxMemory,
    maxObjects,
    isLru,
    ...resolveFeatures(options),
    budgets: [capped('budget', budget), adapter === 'discrete' ? capped('nonLocalBudget', nonLocalBudget) : 0],
    memoryPages: overheadPages(maxObjects) + Math.floor(maxMemory / PAGE_BYTES),
  };
}
