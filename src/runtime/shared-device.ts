import type { Locator } from './stores/locator.js';

/** The architecture that a device stands for. It decides each heap type's page properties. */
export type Adapter = 'uma' | 'cache-coherent-uma' | 'non-coherent-uma' | 'discrete';

/** @internal What a device was created with. It never changes. */
export interface Settings {
  readonly adapter: Adapter;
  readonly maxMemory: number;
  readonly maxObjects: number;
  readonly addressBits: number;
  readonly resourceHeapTier: 1 | 2;
  readonly gpuUploadHeapSupported: boolean;
  readonly residencyFailures: { readonly rate: number; readonly seed?: number };
  readonly storeTimeout: number;
  readonly store: Locator;
  /** `store.directory`, which may be the only place where a thread can write. */
  readonly directory?: string;
}

/**
 * What `device.share()` returns: post it to a worker, or pass it in `workerData`, and give it to `attachDevice` there.
 */
export interface SharedDevice {
  /** Tells devices apart. */
  readonly id: string;
  /** All of the device's memory. A Wasm module of your own can import it, and work on leased bytes in place. */
  readonly memory: WebAssembly.Memory;
  /** @internal */
  readonly module: WebAssembly.Module;
  /** @internal */
  readonly settings: Settings;
  /** @internal The debug layer's state, if it is on. */
  debugMemory?: WebAssembly.Memory;
}
