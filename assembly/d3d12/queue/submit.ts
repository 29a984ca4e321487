// Queues, and how work gets onto them.
import { Kind, MAX_COUNT, Result, Role, Status, Word } from '../../base/abi';
import { enterFor, enterUnlessRemoved, leave } from '../../pager/enter';
import { allocateBlock } from '../../tables/arena';
import { shared } from '../../tables/header';
import { leaveCreated } from '../../memory/objects';
import { asRecord, blame } from '../../tables/record';
import { doom, makeObject, releaseObject } from '../../pager/lifetime';
import { admit, refuseOverBudget } from '../../pager/admission';
import { Request } from '../../tables/request';
import { signal } from '../../tables/signals';
import { scratchText, setResult } from '../../tables/thread';
import { Action, At, Cause, ListState, MANUAL } from './abi';
import { Command, Queue, SUBMISSION_BYTES, Submission, pagingQueue, queues } from './command';
import { refuseList } from './fault';
import { listOf } from './list';
import { claimEnqueued, handOver } from './paging';

@inline
export function queueOf(record: usize): Queue {
  return changetype<Queue>(asRecord(record).data);
}

export function createQueue(type: u32, nameLength: u32): usize {
  if (!enterUnlessRemoved()) return <usize>Status.Removed;
  const object = makeObject(Role.Plain, Kind.Queue, type, false, nameLength, 0, offsetof<Queue>());
  if (object) {
    const queue = changetype<Queue>(object.data);
    queue.record = changetype<usize>(object);
    queue.generation = object.generation;
    queue.isManual = (type & MANUAL) != 0;
  }
  return leaveCreated(object);
}

/** What has been submitted still runs, by itself. Returns whether there is any. */
export function destroyQueue(record: usize, generation: u32): bool {
  if (enterFor(record, generation)) return false;
  const queue = queueOf(record);
  const isBusy = queue.first != null;
  doom(asRecord(record));
  if (isBusy) {
    asRecord(record).data = 0;
    queue.isOrphan = true;
    queue.isManual = false;
    signal(Word.Work);
  }
  releaseObject(asRecord(record));
  return leave(isBusy);
}

/** The link in the list of busy queues that holds this one; for null, the list's end. */
@inline
export function linkTo(queue: Queue | null): usize {
  let link = queues().firstBusyLink;
  while (load<Queue | null>(link) != queue) link = load<usize>(link) + offsetof<Queue>('next');
  return link;
}

export function finishJoining(queue: Queue): void {
  queue.next = null;
  store<Queue>(linkTo(null), queue);
  queues().joining = null;
}

function makeSubmission(length: u64): Submission | null {
  const submission = changetype<Submission | null>(
    length >> 30 ? <usize>0 : allocateBlock(SUBMISSION_BYTES + <usize>length),
  );
  if (submission) submission.at = submission.end = changetype<usize>(submission) + SUBMISSION_BYTES;
  return submission;
}

function addCommands(submission: Submission, commands: usize, length: usize): void {
  memory.copy(submission.end, commands, length);
  submission.end += length;
}

/** Every submission comes through here. `Result.Submission` is its number, which counts those of all queues. */
function push(queue: Queue, submission: Submission): Status {
  const last = queue.first ? queue.last : null;
  submission.number = ++shared().submissions;
  if (last) {
    last.next = submission;
  } else {
    queues().joining = queue;
    queue.runner = 0;
    queue.first = submission;
    finishJoining(queue);
    if (!queue.isManual) signal(Word.Work);
  }
  queue.last = submission;
  setResult(Result.Submission, <f64>submission.number);
  return Status.Done;
}

/** Submits the command in the scratch area's text. */
export function submitCommand(record: usize, generation: u32): Status {
  const status = enterFor(record, generation);
  if (status) return status;
  const submission = makeSubmission(At.End);
  if (!submission) return leave(Status.OutOfArena);
  addCommands(submission, scratchText(), At.End);
  return leave(push(queueOf(record), submission));
}

/**
 * Submits the lists whose records and generations are in the scratch area's text. `BadList` means that this removed the
 * device.
 */
export function submitLists(record: usize, generation: u32, count: u32, isManaged: bool): Status {
  const status = enterFor(record, generation);
  if (status) return status;
  const end = scratchText() + ((<usize>count) << 3);
  let length: u64 = 0;
  for (let entry = scratchText(); entry < end; entry += 8) {
    const list = load<usize>(entry);
    if (!asRecord(list).isAt(load<u32>(entry, 4)))
      return leave(blame(Status.Destroyed, asRecord(list), load<u32>(entry, 4)));
    const state = listOf(list).state;
    if (state != ListState.Closed || asRecord(list).size != (asRecord(record).size & ~MANUAL)) {
      const cause =
        state == ListState.Closed ? Cause.WrongType : state == ListState.Failed ? Cause.FailedList : Cause.OpenList;
      refuseList(queueOf(record), cause, list, load<u32>(entry, 4));
      return leave(Status.BadList);
    }
    length += <u64>listOf(list).length + At.End;
  }
  const submission = makeSubmission(length);
  if (!submission) return leave(Status.OutOfArena);
  submission.isManaged = isManaged;
  for (let entry = scratchText(); entry < end; entry += 8) {
    const begin = changetype<Command>(submission.end);
    begin.action = <u8>Action.Begin;
    begin.length = <u16>At.End;
    store<u64>(changetype<usize>(begin.target), load<u64>(entry));
    submission.end += At.End;
    addCommands(submission, listOf(load<usize>(entry)).commands, listOf(load<usize>(entry)).length);
  }
  return leave(push(queueOf(record), submission));
}

/**
 * Whether a queue has finished the submission with this number. One that has been destroyed counts as having finished.
 */
export function hasFinished(record: usize, generation: u32, number: f64): bool {
  if (enterFor(record, generation)) return true;
  const first = queueOf(record).first;
  return leave(!first || <f64>first.number > number);
}

function admitEnqueued(request: Request, deniesOverBudget: bool): Status {
  for (let member = request.first; member; member = member!.following) {
    if (!member.isAlive) return blame(Status.Destroyed, member.resource, member.generation);
    // Granting the request checks the count again, with its claims on top.
    if (member.memory.residencyCount >= (<u32>MAX_COUNT) >> 1)
      return blame(Status.CountOverflow, member.resource, member.generation);
  }
  const status = admit(request);
  return status == Status.Done && deniesOverBudget ? refuseOverBudget() : status;
}

/**
 * Raises the counts of a `Goal.Resident` request's members at once, and leaves their paging, and then the signal in the
 * scratch area's text, to the paging queue. Unless it fails, the request is no longer this thread's.
 */
export function enqueueResident(requestPointer: usize, deniesOverBudget: bool): Status {
  if (!enterUnlessRemoved()) return Status.Removed;
  const request = changetype<Request>(requestPointer);
  const status = admitEnqueued(request, deniesOverBudget);
  if (status) return leave(status);
  const submission = makeSubmission(At.End);
  if (!submission) return leave(Status.OutOfArena);
  addCommands(submission, scratchText(), At.End);
  handOver(request, submission);
  push(pagingQueue(), submission);
  claimEnqueued(request);
  return leave(Status.Done);
}
