// Puts the core's failures into words.
import { MAX_COUNT, Removal, Result, Status } from '../../assembly/base/abi.js';
import type { Connection } from '../runtime/connection.js';
import { MemoryError, type MemoryErrorCode, invalidArgument, outOfMemory } from '../base/memory-error.js';
import { parseFailure } from '../runtime/stores/failure-text.js';
import { formatBytes } from '../base/units.js';
import { describeHolders, describeObject } from './describe.js';

const FULL = ['ENOSPC', 'EDQUOT', 'EFBIG', 'QuotaExceededError'];

function explain(removal: Removal): [MemoryErrorCode, string] {
  const removed = 'DXGI_ERROR_DEVICE_REMOVED';
  if (removal === Removal.OwnerEnded) return [removed, 'the thread that created it has ended'];
  if (removal === Removal.StoreLost) return [removed, 'the thread that ran its store has ended'];
  return [removed, removal === Removal.Corrupt ? 'its tables are corrupt' : 'it has been closed'];
}

/** Why the device is gone, under the code that Direct3D's GetDeviceRemovedReason would give. */
export function removalReason(connection: Connection): MemoryError {
  const { removal } = connection;
  if (removal === Removal.Fault || removal === Removal.InvalidCall) return connection.explainFault(connection);
  const [code, why] = explain(removal);
  const cause = connection.removal === Removal.StoreLost ? connection.supervisor?.failure : undefined;
  return new MemoryError(code, `The device can no longer be used: ${why}.`, cause ? { cause } : undefined);
}

/** A `MemoryError` with a further sentence. Other errors stay as they are. */
export function amended(error: unknown, sentence: string): unknown {
  if (!(error instanceof MemoryError)) return error;
  return new MemoryError(
    error.code,
    `${error.message} ${sentence}`,
    'cause' in error ? { cause: error.cause } : undefined,
  );
}

export function deviceRemoved(connection: Connection): MemoryError {
  const reason = removalReason(connection);
  return new MemoryError('DXGI_ERROR_DEVICE_REMOVED', reason.message, { cause: reason });
}

function isFull(cause: unknown): boolean {
  const { name, code } = Object(cause) as { name?: string; code?: string };
  return FULL.includes(code!) || FULL.includes(name!);
}

/** Call as `failure`. */
export function isStoreFull(connection: Connection): boolean {
  return isFull(parseFailure(connection.readText(0, connection.results[Result.FailureLength])));
}

/** A full disk is out of memory; anything else that a store or file throws is a plain failure. */
export function storeFailure(what: string, cause: unknown): MemoryError {
  const { message = String(cause) } = Object(cause) as { message?: string };
  return new MemoryError(
    isFull(cause) ? 'E_OUTOFMEMORY' : 'E_FAIL',
    `${what}: ${message}. Nothing is lost; try again once that is mended.`,
    { cause },
  );
}

function causeOfStoreFailure(connection: Connection, text: string): unknown {
  const own = connection.driver.lastFailure;
  return own?.text === text ? own.error : parseFailure(text);
}

/** Call straight after the core returned `status`, while its results are in the scratch area. */
export function failure(connection: Connection, status: Status, call: string): MemoryError {
  if (status === Status.Removed) return deviceRemoved(connection);
  const results = connection.results.slice(0, Result.Count);
  const { [Result.NeededBytes]: needed, [Result.KeptBytes]: kept, [Result.LimitBytes]: allowed } = results;
  const text = status === Status.StoreFailed ? connection.readText(0, results[Result.FailureLength]) : '';
  const object = (): string => describeObject(connection, results[Result.Record], results[Result.Generation]);
  const shortfall = (limit: string, remedy: string): MemoryError => {
    const excess = `which is ${formatBytes(needed + kept - allowed)} more than the ${limit} of ${formatBytes(allowed)}`;
    if (!kept) {
      return outOfMemory(
        `${call} needs ${formatBytes(needed)}, ${excess}, in whole pages of 64 KiB. Use less at a time, or ${remedy}.`,
      );
    }
    const holders = describeHolders(connection, false);
    const hint = holders.includes(', resident')
      ? ' Objects are born resident, unless created with resident: false.'
      : '';
    return outOfMemory(
      `${call} needs ${formatBytes(needed)} beside the ${formatBytes(kept)} that cannot be paged out, ${excess}. ` +
        `Largest holders: ${holders}. Release, unmap or evict some, or ${remedy}.${hint}`,
    );
  };
  switch (status) {
    case Status.OverBudget:
      return shortfall('budget', 'raise the budget');
    case Status.OverWall:
      return shortfall('maxMemory', 'create the device with a larger maxMemory');
    case Status.Fragmented:
      return outOfMemory(
        `${call} found no room for ${object()} in one piece: memory is fragmented by pinned objects, which cannot move: ` +
          `${describeHolders(connection, true)}. Unmap or release some.`,
      );
    case Status.Aliased:
      return new MemoryError(
        'DXGI_ERROR_INVALID_CALL',
        `${call} cannot hold ${object()} beside ${describeObject(connection, results[Result.Rival], results[Result.RivalGeneration])}: they have some of the same bytes of a file, ` +
          'one may be written, and they cannot share memory. Release, unmap or evict the other, or use read and write.',
      );
    case Status.StoreFailed:
      return storeFailure(
        `${call} failed because ${object()} could not be paged`,
        causeOfStoreFailure(connection, text),
      );
    case Status.CountOverflow:
      return invalidArgument(`${call} would take a count of ${object()} past its limit of ${MAX_COUNT}.`);
    case Status.CountUnderflow:
      return invalidArgument(`${call} was given ${object()} more often than it has been made resident.`);
    case Status.OutOfObjects:
      return outOfMemory(
        `${call} would pass the device's limit of ${connection.settings.maxObjects} live objects. Destroy some, or raise maxObjects.`,
      );
    case Status.OutOfAddresses:
      return outOfMemory(
        `${call} found no room in the ${formatBytes(2 ** connection.settings.addressBits)} of GPU addresses. ` +
          'Evicted objects keep theirs: destroy some.',
      );
    case Status.OutOfArena:
      return outOfMemory(
        `${call} found no room in the device's tables for names, descriptions and commands. ` +
          'Let queues finish, destroy some objects, or raise maxObjects.',
      );
    case Status.OutOfCells:
      return outOfMemory(`${call} would pass the limit on leases and calls in progress. Release some leases.`);
    default:
      return invalidArgument(`${call} was given an object that has been destroyed.`);
  }
}
