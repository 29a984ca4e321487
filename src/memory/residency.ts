// MakeResident, Evict, priorities and prefetching, for batches of objects.
import { Goal, Status } from '../../assembly/base/abi.js';
import type { Connection } from '../runtime/connection.js';
import { checkArray, checkChoice, checkInteger } from '../base/checks.js';
import { type WaitOptions, checkWaitOptions } from '../runtime/waiting.js';
import { checkBatchLength } from './lease.js';
import { type Pageable, checkPageable } from './pageable.js';
import { perform, performAsync } from './requests.js';
import { outOfMemory } from '../base/memory-error.js';

/**
 * Objects of lower priority are paged out first. The names are 0x28000000, 0x50000000, 0x78000000, 0xa0010000 and
 * 0xc8000000.
 */
export type ResidencyPriority = 'minimum' | 'low' | 'normal' | 'high' | 'maximum' | number;

export const HIGH_PRIORITY = 0xa0010000;
const PRIORITY_NAMES = ['minimum', 'low', 'normal', 'high', 'maximum'];
const PRIORITIES = [0x28000000, 0x50000000, 0x78000000, HIGH_PRIORITY, 0xc8000000];

export const priorityValue = (value: unknown): number =>
  typeof value === 'string'
    ? PRIORITIES[checkChoice('priority', value, PRIORITY_NAMES)]
    : checkInteger('priority', value, 0, 0xffffffff);

export function checkBatch(
  connection: Connection,
  objects: readonly Pageable[],
  mayBePlaced: boolean,
  call: string,
): void {
  checkBatchLength(checkArray(`The objects of ${call}`, objects).length, call);
  for (const object of objects) checkPageable(connection, object, mayBePlaced, call);
}

export function makeResident(
  connection: Connection,
  objects: readonly Pageable[],
  options: WaitOptions | undefined,
): void {
  checkBatch(connection, objects, false, 'makeResident');
  checkWaitOptions(options);
  failByChance(connection, objects, 'makeResident');
  perform(connection, Goal.Resident, objects, 'makeResident', options);
}

export async function makeResidentAsync(
  connection: Connection,
  objects: readonly Pageable[],
  options: WaitOptions | undefined,
): Promise<void> {
  checkBatch(connection, objects, false, 'makeResidentAsync');
  checkWaitOptions(options);
  failByChance(connection, objects, 'makeResidentAsync');
  return performAsync(connection, Goal.Resident, [...objects], 'makeResidentAsync', options);
}

export function evict(connection: Connection, objects: readonly Pageable[]): void {
  checkBatch(connection, objects, false, 'evict');
  connection.observer?.onEvict(objects);
  perform(connection, Goal.Evict, objects, 'evict');
}

export function prefetch(connection: Connection, objects: readonly Pageable[]): void {
  checkBatch(connection, objects, true, 'prefetch');
  for (const object of objects) object.checkAlive('prefetch');
  for (const { record, generation } of objects) {
    if (connection.core.prefetch(record, generation) === Status.Wait) connection.needService();
  }
}

export function setResidencyPriority(
  connection: Connection,
  objects: readonly Pageable[],
  priority: ResidencyPriority | readonly ResidencyPriority[],
): void {
  const call = 'setResidencyPriority';
  checkBatch(connection, objects, false, call);
  if (Array.isArray(priority))
    checkInteger('The number of priorities', priority.length, objects.length, objects.length);
  const values = objects.map((_, index) => priorityValue(Array.isArray(priority) ? priority[index] : priority));
  for (const object of objects) object.checkAlive(call);
  objects.forEach(({ record, generation }, index) => connection.core.setPriority(record, generation, values[index]));
}

/**
 * Throws if this call is one that `residencyFailures` is to fail. A dead object is the graver fault, and comes first.
 */
export function failByChance(connection: Connection, objects: readonly Pageable[], call: string): void {
  const { rate, seed } = connection.settings.residencyFailures;
  if (!rate || !objects.length) return;
  for (const object of objects) object.checkAlive(call);
  let bits = Math.imul(seed!, 0x2c1b3c6d) + Math.imul(++connection.residencyDraws, 0x9e3779b9);
  for (const factor of [0x85ebca6b, 0xc2b2ae35]) bits = Math.imul(bits ^ (bits >>> 15), factor);
  if ((bits >>> 0) / 2 ** 32 < rate) {
    throw outOfMemory(
      `${call} failed on purpose, as the option residencyFailures asks. Evict something, and try again.`,
    );
  }
}
