// A barrier keeps a roster of the threads that have opened it or waited at it, and breaks when one of them is gone.
import { Kind, MAX_THREADS, Result, Role, Status, ThreadRole } from '../base/abi';
import { enter, enterFor, enterIfAlive, enterUnlessRemoved, leave } from '../pager/enter';
import { isRemoved, shared } from '../tables/header';
import { leaveCreated } from './objects';
import { asRecord } from '../tables/record';
import { makeObject } from '../pager/lifetime';
import { now } from '../tables/host';
import { wakeWaiters } from '../tables/signals';
import { Thread, lastThreadId, self, selfId, setResult, threadAt } from '../tables/thread';

/**
 * How long a barrier waits for a party that may have ended before opening it: longer if an attached thread could be it.
 */
const ABSENCE_MS: f64 = 5000;
const DOUBTFUL_ABSENCE_MS: f64 = 30_000;

/** Followed by the roster: for each thread slot, 0 or the member's incarnation + 1. */
@unmanaged
class Barrier {
  arrived: u32;
  isBroken: bool;
  round: f64;
  /** When a thread last enrolled, or was first seen to have left the device. */
  quietSince: f64;
  /** `Shared.departures` at its creation, and when last seen. */
  firstDepartures: u32;
  departures: u32;

  @inline rosterSlot(id: u32): usize {
    return changetype<usize>(this) + offsetof<Barrier>() + ((<usize>id) << 2);
  }

  @inline findBreak(): bool {
    for (let id: u32 = 1; id <= lastThreadId(); id++) {
      const member = load<u32>(this.rosterSlot(id));
      if (member && member != threadAt(id).incarnation + 1) this.isBroken = true;
    }
    return this.isBroken;
  }

  enrol(): void {
    if (!this.round) this.quietSince = now();
    if (!this.findBreak()) store<u32>(this.rosterSlot(selfId), self().incarnation + 1);
  }

  /**
   * A thread that ends before it opens the barrier was never on the roster, so only time can tell that it was a party.
   */
  lacksParty(parties: u32): bool {
    if (this.round || shared().departures == this.firstDepartures) return false;
    if (this.departures != shared().departures) this.quietSince = now();
    this.departures = shared().departures;
    let members: u32 = 0,
      others: u32 = 0;
    for (let id: u32 = 1; id <= lastThreadId(); id++) {
      if (load<u32>(this.rosterSlot(id))) members++;
      else if (threadAt(id).isLive && threadAt(id).role == ThreadRole.Guest) others++;
    }
    return (
      members < parties && now() - this.quietSince > (members + others < parties ? ABSENCE_MS : DOUBTFUL_ABSENCE_MS)
    );
  }
}

@inline
function barrierOf(record: usize): Barrier {
  return changetype<Barrier>(asRecord(record).data);
}

/** Its size is the number of parties. */
export function createBarrier(parties: u32, nameLength: u32): usize {
  if (!enterUnlessRemoved()) return <usize>Status.Removed;
  const object = makeObject(
    Role.Plain,
    Kind.Barrier,
    parties,
    false,
    nameLength,
    0,
    offsetof<Barrier>() + MAX_THREADS * 4,
  );
  if (object) changetype<Barrier>(object.data).firstDepartures = shared().departures;
  return leaveCreated(object);
}

export function joinBarrier(record: usize, generation: u32): Status {
  const entered = enterIfAlive(record, generation);
  if (entered != Status.Done) return entered;
  barrierOf(record).enrol();
  return leave(Status.Done);
}

/** Returns `Done` for the last to arrive, and `Wait` for the others. It sets `Result.Round`. */
export function arriveAtBarrier(record: usize, generation: u32, blocks: bool): Status {
  const entered = enterFor(record, generation);
  if (entered != Status.Done) return entered;
  const barrier = barrierOf(record);
  // After the first round, a member has nothing to write.
  if (barrier.round == 0 || !load<u32>(barrier.rosterSlot(selfId))) barrier.enrol();
  if (barrier.findBreak()) return leave(Status.BrokenBarrier);
  setResult(Result.Round, barrier.round);
  const isLast = <u64>barrier.arrived + 1 >= asRecord(record).size;
  // Whoever waits for this thread's leases must learn that they will not come. The woken look only under the lock, and
  // no call may follow the arrival, since it could overflow the stack.
  if (isLast || (blocks && self().leaseCount)) wakeWaiters();
  if (!isLast) {
    if (blocks) self().parkedOn = record;
    self().arrivalGeneration = generation;
    self().arrival = record;
    barrier.arrived++;
    return leave(Status.Wait);
  }
  if (barrier.arrived) {
    for (let id: u32 = 1; id <= lastThreadId(); id++) forgetArrival(threadAt(id), record);
    barrier.arrived = 0;
  }
  barrier.round++;
  return leave(Status.Done);
}

@inline
function forgetArrival(thread: Thread, record: usize): void {
  if (thread.parkedOn == record) thread.parkedOn = 0;
  if (thread.arrival == record) thread.arrival = 0;
}

/** For a wait that an exception has ended. Needs the lock. */
export function takeArrivalBack(thread: Thread): void {
  const record = thread.hasLeftBarrier ? thread.arrival : 0;
  if (record && asRecord(record).isAt(thread.arrivalGeneration)) {
    thread.arrival = 0;
    barrierOf(record).arrived--;
  }
  thread.hasLeftBarrier = false;
}

/** Returns `Wait` while the round goes on. If `givesUp`, the thread's arrival is then taken back. */
export function pollBarrier(record: usize, generation: u32, round: f64, givesUp: bool): Status {
  if (!enter()) return Status.Removed;
  const barrier = barrierOf(record);
  let status = Status.Wait;
  if (!asRecord(record).isAt(generation)) status = Status.Destroyed;
  else if (barrier.round != round) status = Status.Done;
  else if (isRemoved()) status = Status.Removed;
  else if (barrier.findBreak()) status = Status.BrokenBarrier;
  else if (barrier.lacksParty(<u32>asRecord(record).size)) status = Status.MissingParty;
  if (status == Status.MissingParty || (status == Status.Wait && givesUp)) barrier.arrived--;
  if (status != Status.Wait || givesUp) forgetArrival(self(), record);
  return leave(status);
}
