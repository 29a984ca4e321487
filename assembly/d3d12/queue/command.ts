// Recorded commands, and the submissions and queues that carry them. abi.ts draws a command.
import { QUEUES } from '../../tables/header';
import { Flag, Record, asRecord } from '../../tables/record';
import { GENERATION_MASK } from '../../pager/lifetime';
import { Request } from '../../tables/request';
import { At, REFERENCE_BYTES, ReferenceWord } from './abi';

/** The generation that the object in a record was created with, also after its handle has died. */
@inline
export function birthOf(generation: u32): u32 {
  return ((generation - 1) | 1) & GENERATION_MASK;
}

/** Whether an object still has its bytes, as a destroyed heap does while resources are placed in it. Needs the lock. */
export function persists(object: Record, birth: u32): bool {
  return object.role != 0 && birthOf(object.generation) == birth && !object.has(Flag.Retired);
}

/** Bytes of an object. It holds nothing alive. With no record, the offset is a GPU address that nothing owned. */
@unmanaged
export class Reference {
  record: usize;
  generation: u32;
  offset: u64;
  size: u64;

  @inline get object(): Record {
    return asRecord(this.record);
  }

  @inline get isAlive(): bool {
    return this.object.isAt(this.generation);
  }
}

@unmanaged
export class Command {
  action: u8;
  /** Which call recorded it, and the how-manieth of its list. Only the API knows what verbs mean. */
  verb: u8;
  length: u16;
  number: u32;

  @inline get target(): Reference {
    return changetype<Reference>(changetype<usize>(this) + At.Target);
  }

  @inline get source(): Reference {
    return changetype<Reference>(changetype<usize>(this) + At.Source);
  }
}

// These are decided by the compiler, and leave no code.
if (
  offsetof<Reference>('record') != ReferenceWord.Record * 4 ||
  offsetof<Reference>('generation') != ReferenceWord.Generation * 4 ||
  offsetof<Reference>('offset') != ReferenceWord.Offset * 4 ||
  offsetof<Reference>('size') != ReferenceWord.Size * 4 ||
  offsetof<Reference>() != REFERENCE_BYTES
)
  ERROR('Reference and ReferenceWord disagree');
if (
  offsetof<Command>('action') != At.Action ||
  offsetof<Command>('verb') != At.Verb ||
  offsetof<Command>('length') != At.Length ||
  offsetof<Command>('number') != At.Number ||
  offsetof<Command>() != At.Target
)
  ERROR('Command and At disagree');

/**
 * One call on a queue, in an arena block, followed by its own copy of the commands. Its progress is written by the
 * queue's runner, each time after a piece that is harmless to repeat: if that thread dies, another goes on from there.
 */
@unmanaged
export class Submission {
  next: Submission | null;
  /** The command in progress, or `end`. */
  at: usize;
  end: usize;
  /** The `Begin` of the list in progress. */
  begin: Command | null;
  /** How far the command has come, and how far through the tiles of what it uses. */
  done: u64;
  tilesDone: u32;
  snapshot: usize;
  number: u64;
  /** A request that must end before it goes on, and those whose residency it must give back, linked by `nextWaiter`. */
  paging: Request | null;
  held: Request | null;
  /** It makes resident whatever it touches. */
  isManaged: bool;
  /** It has done some work since it last gave back what it held. */
  hasAdvanced: bool;
  /** Its paging failed the last time that it was tried. */
  isFailing: bool;

  @inline get command(): Command {
    return changetype<Command>(this.at);
  }
}

export const SUBMISSION_BYTES: usize = (offsetof<Submission>() + 7) & ~7;

/** A queue's data block. It outlives the queue's handle until its work is done. Needs the lock. */
@unmanaged
export class Queue {
  first: Submission | null;
  last: Submission | null;
  /** In the list of busy queues. */
  next: Queue | null;
  /** The thread that is running it, or 0. That thread has gone if its slot's incarnation has changed. */
  runner: u32;
  incarnation: u32;
  record: usize;
  generation: u32;
  isManual: bool;
  isOrphan: bool;
  /** Working space of awaited.ts: the last submission that the wait in question depends on, or null. */
  awaited: Submission | null;
}

/** Needs the lock. A queue is in the busy list exactly while it has a submission. */
@unmanaged
export class Queues {
  firstBusy: Queue | null;
  /** A queue that is on its way to the end of that list. */
  joining: Queue | null;
  /** Some queue has stopped at a wait since a fence last changed. */
  isAnyBlocked: bool;
  lastTimestamp: u64;

  @inline get firstBusyLink(): usize {
    return changetype<usize>(this) + offsetof<Queues>('firstBusy');
  }
}

@inline
export function queues(): Queues {
  return changetype<Queues>(QUEUES);
}

const PAGING_QUEUE_AT: usize = 64;
const FAULT_AT: usize = 128;
if (offsetof<Queues>() > PAGING_QUEUE_AT || PAGING_QUEUE_AT + offsetof<Queue>() > FAULT_AT)
  ERROR('The parts of QUEUES overlap');

/** The queue of `enqueueMakeResident`, which no handle names. */
@inline
export function pagingQueue(): Queue {
  return changetype<Queue>(QUEUES + PAGING_QUEUE_AT);
}

export const FAULT: usize = QUEUES + FAULT_AT;
