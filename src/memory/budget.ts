// Budgets and reservations of the two memory segments.
import { Goal, Removal, Status, Word } from '../../assembly/base/abi.js';
import { SegmentField } from '../../assembly/memory/abi.js';
import type { Connection } from '../runtime/connection.js';
import { checkChoice, checkInteger, show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import { deviceRemoved } from './failures.js';
import { type WaitOptions, checkWaitOptions } from '../runtime/waiting.js';
import { formatBytes } from '../base/units.js';
import { perform, performAsync, tidy } from './requests.js';

/** All memory is `'local'`, except system memory on the `'discrete'` adapter. */
export type MemorySegment = 'local' | 'non-local';

export interface VideoMemoryInfo {
  budget: number;
  /** The bytes of what is resident, mapped or leased, in whole pages of 64 KiB. It may pass the budget. */
  currentUsage: number;
  /** Half the budget. */
  availableForReservation: number;
  currentReservation: number;
}

export type BudgetListener = (info: VideoMemoryInfo, segment: MemorySegment) => void;

const SEGMENTS: readonly MemorySegment[] = ['local', 'non-local'];

export function queryVideoMemoryInfo(connection: Connection, segment: MemorySegment): VideoMemoryInfo {
  const { core, results } = connection;
  const index = checkChoice('segment', segment, SEGMENTS);
  connection.checkThreadsOnce();
  if (core.describeSegment(index) !== Status.Done) throw deviceRemoved(connection);
  const budget = results[SegmentField.Budget];
  return {
    budget,
    currentUsage: results[SegmentField.Usage],
    availableForReservation: Math.floor(budget / 2),
    currentReservation: results[SegmentField.Reservation],
  };
}

export function checkBudget(what: string, bytes: unknown, maxMemory: number): number {
  if (checkInteger(what, bytes, 0) <= maxMemory) return bytes as number;
  throw invalidArgument(
    `${what} is ${formatBytes(bytes as number)}, which is above the maxMemory of ${formatBytes(maxMemory)}. ` +
      'A device keeps no more than that in memory, and pages the rest: ask for less.',
  );
}

export function setBudget(connection: Connection, bytes: number, segment: MemorySegment): void {
  const { adapter, addressBits, maxMemory } = connection.settings;
  const index = checkChoice('segment', segment, SEGMENTS);
  checkBudget('The budget', bytes, maxMemory);
  if (index && adapter !== 'discrete') throw invalidArgument(`The '${adapter}' adapter has no non-local segment.`);
  const status = connection.removal
    ? Status.Removed
    : connection.core.setBudget(index, Math.min(bytes, 2 ** addressBits));
  if (status === Status.Removed) throw deviceRemoved(connection);
  if (status === Status.DoneOverBudget) tidy(connection);
}

export function setVideoMemoryReservation(connection: Connection, bytes: number, segment: MemorySegment): void {
  checkInteger('The reservation', bytes, 0, queryVideoMemoryInfo(connection, segment).availableForReservation);
  connection.core.setReservation(SEGMENTS.indexOf(segment), bytes);
}

export function onBudgetChange(connection: Connection, listener: BudgetListener): () => void {
  if (typeof listener !== 'function') throw invalidArgument(`onBudgetChange takes a function, not ${show(listener)}.`);
  let seen = connection.load(Word.Budgets);
  const known = SEGMENTS.map((segment) => queryVideoMemoryInfo(connection, segment).budget);
  let isListening = true;
  void (async () => {
    for (;;) {
      await connection.changeOf(Word.Budgets, seen, Infinity);
      seen = connection.load(Word.Budgets);
      if (!isListening || connection.removal !== Removal.None) return;
      SEGMENTS.forEach((segment, index) => {
        const info = queryVideoMemoryInfo(connection, segment);
        // In a task of its own, so that a listener that throws is reported as any other, and goes on listening.
        if (info.budget !== known[index]) queueMicrotask(() => listener(info, segment));
        known[index] = info.budget;
      });
    }
  })();
  return () => {
    isListening = false;
  };
}

export function trim(connection: Connection, options: WaitOptions | undefined): void {
  checkWaitOptions(options);
  perform(connection, Goal.Trim, [], 'trim', options);
}

export async function trimAsync(connection: Connection, options: WaitOptions | undefined): Promise<void> {
  checkWaitOptions(options);
  return performAsync(connection, Goal.Trim, [], 'trimAsync', options);
}
