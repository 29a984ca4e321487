import { platform } from '#platform';
import { ADDRESS_BITS, PAGE_BYTES } from '../../../assembly/base/abi.js';
import { checkChoice, checkInteger, checkObject, checkOptions, isUrl, show } from '../../base/checks.js';
import { MemoryError, invalidArgument, outOfMemory } from '../../base/memory-error.js';
import type { Liveness, PageStore } from '../platform/platform.js';
import { formatBytes } from '../../base/units.js';
import { allocateBuffers } from './memory-store.js';
import type { ModuleLocator } from './module-store.js';
import type { StoreModule, StoreOptions } from './store.js';
import type { Locator } from './locator.js';

export interface NewStore {
  readonly locator: Locator;
  /** If this thread has opened it. */
  readonly store?: PageStore;
  readonly size: number;
}

export function moduleLocator(what: string, module: StoreModule): ModuleLocator {
  const { url, options } = checkOptions(what, module, ['type', 'url', 'options']);
  if (typeof url !== 'string' && !isUrl(url)) {
    throw invalidArgument(`${what}.url must be a module's URL or path, not ${show(url)}.`);
  }
  return { type: 'module', url: platform.moduleUrl(url), options: cloneOptions(what, options) };
}

export function cloneOptions(what: string, options: unknown): unknown {
  try {
    return structuredClone(options);
  } catch {
    // Its message would quote the value.
    throw invalidArgument(`${what}.options must survive structuredClone, since they go to another thread.`);
  }
}

export async function createStore(options: StoreOptions, owner: Liveness): Promise<NewStore> {
  checkChoice('store.type', checkObject('store', options).type, ['file', 'memory', 'module']);
  const size = 2 ** ADDRESS_BITS;
  if (options.type === 'module') return { locator: moduleLocator('store', options), size };
  const pages =
    checkInteger('store.size', options.type === 'file' ? (options.size ?? size) : options.size, 1, size) / PAGE_BYTES;
  if (options.type === 'memory') {
    const bytes = Math.ceil(pages) * PAGE_BYTES;
    try {
      return { locator: { type: 'memory', buffers: allocateBuffers(bytes) }, size: bytes };
    } catch (cause) {
      throw outOfMemory(`The system refused a memory store of ${formatBytes(bytes)}.`, { cause });
    }
  }
  const { directory } = checkOptions('store', options, ['type', 'directory', 'size']);
  if (directory !== undefined && typeof directory !== 'string') {
    throw invalidArgument(`store.directory must be a path, not ${show(directory)}.`);
  }
  try {
    return { ...(await platform.createStoreFile(directory, owner)), size: Math.floor(pages) * PAGE_BYTES };
  } catch (cause) {
    const message = `The store's file cannot be created: ${(cause as Error).message}. Name another store.directory.`;
    throw new MemoryError(directory === undefined ? 'E_FAIL' : 'E_INVALIDARG', message, { cause });
  }
}
