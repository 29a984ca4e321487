import { platform } from '#platform';
import type { FileLocator, PageStore } from '../platform/platform.js';
import { memoryStore } from './memory-store.js';
import type { ModuleLocator } from './module-store.js';

/** How any thread reaches a store or a paged array's backing. */
export type Locator =
  | FileLocator
  | ModuleLocator
  | { readonly type: 'memory'; readonly buffers: readonly ArrayBufferLike[] }
  /** Its definition may hold credentials, and is kept elsewhere. */
  | { readonly type: 'source' };

/** What a paged array keeps as its description. */
export interface ArrayDetail {
  readonly type: string;
  /** Where its first byte lies in the backing. */
  readonly offset: number;
  readonly backing?: Locator;
}

export function isRemote(locator: Locator): boolean {
  return locator.type === 'file' ? locator.isRemote : locator.type !== 'memory';
}

export type OpenLocator = (locator: Locator) => PageStore | Promise<PageStore>;

/** Opens what is not a module. The core gives remote work only to the service thread, which adds those. */
export const openLocalLocator: OpenLocator = (locator) =>
  locator.type === 'memory' ? memoryStore(locator.buffers) : platform.openLocator(locator as FileLocator);
