// Drives the core's requests: runs the jobs that they hand out, waits when they say so, and throws when they fail.
//
// Any call may overflow the stack, so whoever holds a request has a handler that only calls `core.abandon`.
import { Access, Goal, Mode, Result, Status, isDone, isWaiting, lacksRoom } from '../../assembly/base/abi.js';
import type { Connection } from '../runtime/connection.js';
import type { MemoryError } from '../base/memory-error.js';
import { describeHolders } from './describe.js';
import type { DeviceObject } from './device-object.js';
import { deviceRemoved, failure, isStoreFull } from './failures.js';
import { LONG_PATIENCE_MS, type Wait, type WaitOptions, gaveUp } from '../runtime/waiting.js';

/** What a request needs of an object. */
export type Subject = Pick<DeviceObject, 'connection' | 'record' | 'generation' | 'goneError'>;

/** What a call asks of the core. */
export interface Ask {
  readonly connection: Connection;
  readonly goal: Goal;
  readonly objects: readonly Subject[];
  readonly call: string;
  readonly options?: WaitOptions;
  /** Of a map or a transfer: what it does with which bytes of its one object. Otherwise the objects are only read. */
  readonly part?: readonly [access: Access, subresource: number, begin: number, end: number];
}

/** Takes a request that has been granted, and its last member. It closes the request, or keeps it as a lease. */
type Finish<T> = (request: number, member: number) => T;

function lacksCell(connection: Connection, call: string): MemoryError {
  return connection.removal ? deviceRemoved(connection) : failure(connection, Status.OutOfCells, call);
}

export function openRequest(connection: Connection, goal: Goal, mode: Mode, call: string): number {
  const request = connection.core.openRequest(goal, mode);
  if (!request) throw lacksCell(connection, call);
  return request;
}

/** Returns the member. */
export function addMember(request: number, object: Subject, access: Access, call: string): number {
  const { connection } = object;
  const member = connection.core.addMember(request, object.record, object.generation, access);
  if (member) return member;
  throw lacksCell(connection, call);
}

/** Returns the last member. */
export function addMembers(request: number, { connection, objects, call, part }: Ask): number {
  let member = 0;
  for (const object of objects) member = addMember(request, object, part?.[0] ?? Access.Read, call);
  if (part) connection.core.narrowRequest(request, part[1], part[2], part[3]);
  return member;
}

/** Ends a request, and pages out what that leaves beyond the budget. */
export function closeRequest(connection: Connection, request: number): void {
  if (connection.core.closeRequest(request) === Status.DoneOverBudget) tidy(connection);
}

/** Pages evicted data out down to the budget. A failure of the store is kept for the next call that needs it. */
export function tidy(connection: Connection): void {
  const { core } = connection;
  let request = 0;
  try {
    request = core.openRequest(Goal.Tidy, connection.mode);
    if (!request) return;
    if (isWaiting(proceed(connection, request, core.advanceRequest(request))))
      connection.waiter.block(new RequestWait(connection, request));
    core.closeRequest(request);
  } catch (error) {
    core.abandon(request);
    throw error;
  }
}

/** Goes on from `status` for as long as this thread has something to do for the request. */
function proceed(connection: Connection, request: number, status: Status, waitedMs = 0): Status {
  const { core } = connection;
  for (; ; status = core.advanceWaitingRequest(request, waitedMs)) {
    if (status === Status.Run) void connection.driver.run(core.currentJob());
    else if (status === Status.StoreFailed) {
      if (!core.spareStore(request, isStoreFull(connection))) break;
    } else if (status !== Status.Again) break;
  }
  if (core.wantsService()) connection.needService();
  return status;
}

class RequestWait implements Wait {
  /** It has been refused after waiting out this thread's own leases. */
  hasGivenUp = false;
  private isBehindSelf = false;

  constructor(
    private readonly connection: Connection,
    readonly request: number,
    private readonly hasTimeout = false,
  ) {}

  poll(waitedMs: number): Status {
    const isPatient = this.isBehindSelf && (this.hasTimeout || waitedMs < LONG_PATIENCE_MS);
    const status = proceed(this.connection, this.request, Status.Again, isPatient ? 0 : waitedMs);
    this.hasGivenUp = this.isBehindSelf && !isPatient && status === Status.OverBudget;
    if (status !== Status.Wait) this.isBehindSelf = status === Status.QueuedBehindSelf;
    return status;
  }

  patience(): number {
    return this.isBehindSelf && !this.hasTimeout ? LONG_PATIENCE_MS : 0;
  }

  isCommitted(): boolean {
    return this.connection.core.isCommitted(this.request) === 1;
  }

  suspend(): void {
    this.connection.core.suspendRequest(this.request);
  }
}

/** Room may be held by a thread that has died unnoticed or, for a blocking call, by this thread's own async calls. */
function retryForRoom(connection: Connection, request: number, status: Status, isAsync: boolean): Status {
  if (!lacksRoom(status)) return status;
  connection.checkThreads();
  if (!isAsync) connection.waiter.suspendDeferred();
  return proceed(connection, request, Status.Again);
}

/** Closes a request that has failed or been given up, and returns the error. */
function closeFailed({ connection, objects, call, options }: Ask, request: number, status: Status): MemoryError {
  const { [Result.Record]: record, [Result.Generation]: generation } = connection.results;
  const dead =
    status === Status.Destroyed
      ? objects.find((object) => object.record === record && object.generation === generation)
      : undefined;
  let error: MemoryError;
  if (isWaiting(status)) {
    const awaited =
      status === Status.Wait
        ? 'the store'
        : `room, which these leases and maps hold: ${describeHolders(connection, true)}`;
    error = gaveUp(connection, call, awaited, options);
  } else {
    error = dead?.goneError(call) ?? failure(connection, status, call);
  }
  connection.core.closeRequest(request);
  return error;
}

/** Makes a request and takes it to its end. If it fails, it is closed. */
export function complete<T>(ask: Ask, finish: Finish<T>): T {
  const { connection } = ask;
  let request = 0;
  try {
    request = openRequest(connection, ask.goal, connection.mode, ask.call);
    const member = addMembers(request, ask);
    let status: Status = connection.core.advanceRequest(request);
    if (!isDone(status)) status = completeSlowly(ask, request, status);
    const result = finish(request, member);
    if (status === Status.DoneOverBudget) tidy(connection);
    return result;
  } catch (error) {
    connection.core.abandon(request);
    throw error;
  }
}

/** The rest of `complete`, for a request whose first step has returned `status`. */
export function completeSlowly(ask: Ask, request: number, status: Status): Status {
  const { connection, options } = ask;
  status = retryForRoom(connection, request, proceed(connection, request, status), false);
  if (isWaiting(status)) status = connection.waiter.block(new RequestWait(connection, request), options?.timeout);
  if (!isDone(status)) throw closeFailed(ask, request, status);
  return status;
}

/**
 * As `complete`, without blocking. `finish` runs in the same turn as the request's end. `fill` takes the place of
 * `addMembers`.
 */
export function completeAsync<T>(ask: Ask, finish: Finish<T>, fill?: (request: number) => void): T | Promise<T> {
  const { connection, options } = ask;
  let request = 0;
  let member = 0;
  const end = (status: Status): T => {
    try {
      if (!isDone(status)) throw closeFailed(ask, request, status);
      return finish(request, member);
    } catch (error) {
      connection.core.abandon(request);
      throw error;
    }
  };
  try {
    request = openRequest(connection, ask.goal, Mode.Async, ask.call);
    if (fill) fill(request);
    else member = addMembers(request, ask);
    let status: Status = connection.core.advanceRequest(request);
    if (!isDone(status)) status = retryForRoom(connection, request, proceed(connection, request, status), true);
    if (!isWaiting(status)) return end(status);
    const wait = new RequestWait(connection, request, options?.timeout !== undefined);
    const endWait = (last: Status): T => end(wait.hasGivenUp ? Status.QueuedBehindSelf : last);
    return connection.waiter.defer(wait, options, endWait, status);
  } catch (error) {
    connection.core.abandon(request);
    throw error;
  }
}

/** Runs a request that leaves nothing to hold. */
export function perform(
  connection: Connection,
  goal: Goal,
  objects: readonly Subject[],
  call: string,
  options?: WaitOptions,
): void {
  complete({ connection, goal, objects, call, options }, (request) => closeRequest(connection, request));
}

export function performAsync(
  connection: Connection,
  goal: Goal,
  objects: readonly Subject[],
  call: string,
  options?: WaitOptions,
): void | Promise<void> {
  return completeAsync({ connection, goal, objects, call, options }, (request) => closeRequest(connection, request));
}
