// Removes the device for a queue's fault, and keeps the report. Needs the lock.
import { Removal, Status } from '../../base/abi';
import { isRemoved, shared } from '../../tables/header';
import { TOMBSTONE_COUNT, addressOf, tombstoneAt } from '../../tables/addresses';
import { Record } from '../../tables/record';
import { removeDevice } from '../../tables/signals';
import { scratch, scratchText } from '../../tables/thread';
import { Cause, FaultField } from './abi';
import { FAULT, Queue, birthOf } from './command';

export const LABEL: usize = FAULT + FaultField.Count * 8;

@inline
function report(field: FaultField, value: f64): void {
  store<f64>(FAULT + ((<usize>field) << 3), value);
}

/** `when` is the low 32 bits of a count of submissions. The caller has given up the label, which is never freed. */
function reportOwner(kind: u32, label: usize, address: u64, when: u32): void {
  const now = shared().submissions;
  report(FaultField.Kind, kind);
  report(FaultField.Address, <f64>address);
  report(FaultField.Since, <f64>(now - <u64>(<u32>now - when)));
  // If an earlier report of this fault was cut short, that one has the label.
  if (label) store<usize>(LABEL, label);
  label = load<usize>(LABEL);
  report(FaultField.NameLength, label ? load<u16>(label) : 0);
}

/** Looks among freed objects for this one or, with no record, for one that had the address `offset`. */
function reportTombstone(record: usize, birth: u32, offset: u64): void {
  for (let age: u32 = 0; age < TOMBSTONE_COUNT; age++) {
    const tombstone = tombstoneAt(age);
    if (
      record
        ? tombstone.record != record || birthOf(tombstone.generation) != birth
        : offset - tombstone.address >= tombstone.size
    )
      continue;
    report(FaultField.Cause, Cause.Destroyed);
    const label = tombstone.label;
    tombstone.label = 0;
    reportOwner(<u32>tombstone.kind, label, record ? tombstone.address + offset : offset, tombstone.freedAt);
    return;
  }
}

/** The queue's present command has failed at byte `offset` of `object`, or at that address if there is no object. */
export function fault(queue: Queue, cause: Cause, object: Record | null, birth: u32, offset: u64): Status {
  if (isRemoved()) return Status.Removed;
  const submission = queue.first!;
  const begin = submission.begin;
  report(FaultField.Submission, <f64>submission.number);
  report(FaultField.Verb, submission.command.verb);
  report(FaultField.Number, submission.command.number);
  report(FaultField.Cause, cause);
  report(FaultField.Kind, -1);
  report(FaultField.Address, object ? 0 : <f64>offset);
  if (object && object.role && birthOf(object.generation) == birth) {
    const label = object.label;
    object.label = 0;
    reportOwner(object.kind, label, addressOf(object) + offset, object.evictedAt - 1);
    if (!object.evictedAt || object.residencyCount) report(FaultField.Since, -1);
  } else {
    reportTombstone(changetype<usize>(object), birth, offset);
  }
  return removeFor(Removal.Fault, queue, begin ? begin.target.record : 0, begin ? begin.target.generation : 0);
}

/** A list was submitted that may not be. */
export function refuseList(queue: Queue, cause: Cause, list: usize, generation: u32): Status {
  report(FaultField.Cause, cause);
  report(FaultField.Kind, -1);
  report(FaultField.Submission, <f64>(shared().submissions + 1));
  return removeFor(Removal.InvalidCall, queue, list, generation);
}

function removeFor(reason: Removal, queue: Queue, list: usize, generation: u32): Status {
  report(FaultField.Queue, <f64>queue.record);
  report(FaultField.QueueGeneration, queue.generation);
  report(FaultField.List, <f64>list);
  report(FaultField.ListGeneration, generation);
  removeDevice(reason);
  return Status.Removed;
}

/**
 * Fills in the `FaultField` results, and the owner's name as text. Needs no lock: the report never changes after
 * removal.
 */
export function describeFault(): void {
  const label = load<usize>(LABEL);
  memory.copy(scratch(), FAULT, FaultField.Count * 8);
  if (label) memory.copy(scratchText(), label + 4, (<usize>load<u16>(label)) << 1);
}
