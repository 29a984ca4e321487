// Flushes a device's arrays when a thread leaves it, closes it, or ends.
import { platform } from '#platform';
import { Kind, Removal, Result } from '../../../assembly/base/abi.js';
import type { MemoryError } from '../../base/memory-error.js';
import type { Connection } from '../../runtime/connection.js';
import { DeviceObject } from '../device-object.js';
import { Trait } from '../heap-types.js';
import { type Flushable, flushLast, flushUnlessEnded, flushUnlessEndedAsync, releaserOf } from './flush.js';

class WrittenArray extends DeviceObject implements Flushable {
  readonly traits = Trait.WritesToFile;

  get kind(): Kind {
    return Kind.PagedArray;
  }
}

/** The device's arrays that write to a file, whichever thread created them. */
function arraysToFlush(connection: Connection): Flushable[] {
  const arrays = [];
  for (let record = 0; (record = connection.core.nextWritableArray(record));) {
    const generation = connection.results[Result.Generation];
    const label = connection.labelOf(record, generation);
    if (label) arrays.push(new WrittenArray({ connection, record, generation, name: label.name, isOwned: false }));
  }
  return arrays;
}

export function flushAtExit(connection: Connection): void {
  connection.cancelExitFlush ??= platform.onExit(() => {
    const failures = arraysToFlush(connection).map((array) => {
      try {
        return flushUnlessEnded(array);
      } catch (error) {
        return error;
      } finally {
        if (connection.supervisor) releaserOf(array)();
      }
    });
    const failure = failures.find(Boolean);
    if (failure) throw failure;
  });
}

/**
 * For a thread that is about to leave the device. Every array gets its flush, whichever fail. It returns the error for
 * writes that are known to be lost for good, which the thread throws once it has left.
 */
export async function flushBeforeLeaving(connection: Connection): Promise<MemoryError | undefined> {
  if (!connection.isOpen) return undefined;
  // The owner may have ended unnoticed, and then the flush is this thread's to do.
  connection.checkThreads();
  connection.core.catchUp();
  if (!connection.cancelExitFlush && !connection.removal) return undefined;
  const failures: unknown[] = [];
  let loss: MemoryError | undefined;
  for (const array of arraysToFlush(connection)) {
    loss = (await flushUnlessEndedAsync(array).catch((error: unknown) => void failures.push(error))) ?? loss;
    if (connection.removal === Removal.OwnerEnded && !failures.length) releaserOf(array)();
  }
  if (failures.length) throw failures[0];
  return loss;
}

/** For the owner, which closes the device in the same turn. Returns as `flushBeforeLeaving`. */
export function flushBeforeClosing(connection: Connection): MemoryError | undefined {
  const arrays = connection.isOpen && connection.cancelExitFlush ? arraysToFlush(connection) : [];
  const loss = flushLast(arrays);
  for (const array of arrays) releaserOf(array)();
  return loss;
}
