// What a paged array does about its source, besides paging.
import { show } from '../../base/checks.js';
import { MemoryError, invalidArgument } from '../../base/memory-error.js';
import type { Connection } from '../../runtime/connection.js';
import type { SourceClient } from '../../runtime/sources/client.js';
import { detailOfArray } from '../../runtime/driver.js';
import type { DeviceObject } from '../device-object.js';

export function sourcesOf(connection: Connection): SourceClient {
  connection.needService();
  return connection.driver.sources as SourceClient;
}

function hasSource({ connection, record, generation }: DeviceObject): boolean {
  return connection.isOpen && detailOfArray(connection, record, generation)?.backing?.type === 'source';
}

export async function attachSource(array: DeviceObject, open: unknown): Promise<void> {
  array.checkAlive('attachSource');
  if (open !== undefined && typeof open !== 'function')
    throw invalidArgument(`attachSource takes a function or nothing, not ${show(open)}.`);
  if (!hasSource(array)) throw invalidArgument(`attachSource was called on ${array}, which has no source.`);
  try {
    await sourcesOf(array.connection).attach(array.handle, open);
  } catch (cause) {
    throw new MemoryError('E_FAIL', `attachSource of ${array} failed: ${(cause as Error)?.message}.`, { cause });
  }
  array.checkAlive('attachSource');
  array.connection.core.attachSource(array.record, array.generation);
}

/** Resolves once its source is closed, so that the same file can be opened again. */
export function destroyAndSettle(array: DeviceObject): Promise<void> | false {
  const hadSource = hasSource(array);
  array.destroy();
  return hadSource && sourcesOf(array.connection).settle();
}
