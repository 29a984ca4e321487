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
function closeFailed(
  connection: Connection,
  request: number,
  status: Status,
  call: string,
  objects: readonly Subject[],
  options?: WaitOptions,
): MemoryError {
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

/**
 * Takes a request to its end, and leaves it to `finish` to close. If it fails, it is closed. `objects` are its members,
 * for the message.
 */
export function complete<T>(
  connection: Connection,
  request: number,
  call: string,
  objects: readonly Subject[],
  options: WaitOptions | undefined,
  finish: (status: Status) => T,
): T {
  try {
    const status: Status = connection.core.advanceRequest(request);
    return finish(isDone(status) ? status : completeSlowly(connection, request, status, call, objects, options));
  } catch (error) {
    connection.core.abandon(request);
    throw error;
  }
}

export function completeSlowly(
  connection: Connection,
  request: number,
  status: Status,
  call: string,
  objects: readonly Subject[],
  options?: WaitOptions,
): Status {
  status = retryForRoom(connection, request, proceed(connection, request, status), false);
  if (isWaiting(status)) status = connection.waiter.block(new RequestWait(connection, request), options?.timeout);
  if (!isDone(status)) throw closeFailed(connection, request, status, call, objects, options);
  return status;
}

/** As `complete`, for a request in `Mode.Async`. `finish` runs in the same turn as the request's end. */
export function completeAsync<T>(
  connection: Connection,
  request: number,
  call: string,
  objects: readonly Subject[],
  options: WaitOptions | undefined,
  finish: () => T,
): T | Promise<T> {
  const end = (status: Status): T => {
    try {
      if (!isDone(status)) throw closeFailed(connection, request, status, call, objects, options);
      return finish();
    } catch (error) {
      connection.core.abandon(request);
      throw error;
    }
  };
  try {
    const status = retryForRoom(connection, request, proceed(connection, request, Status.Again), true);
    if (!isWaiting(status)) return end(status);
    const wait = new RequestWait(connection, request, options?.timeout !== undefined);
    return connection.waiter.defer(
      wait,
      options,
      (last) => end(wait.hasGivenUp ? Status.QueuedBehindSelf : last),
      status,
    );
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
  const request = requestFor(connection, goal, connection.mode, objects, call);
  const status = complete(connection, request, call, objects, options, (status) => {
    connection.core.closeRequest(request);
    return status;
  });
  if (status === Status.DoneOverBudget) tidy(connection);
}

export function performAsync(
  connection: Connection,
  goal: Goal,
  objects: readonly Subject[],
  call: string,
  options?: WaitOptions,
): void | Promise<void> {
  const request = requestFor(connection, goal, Mode.Async, objects, call);
  return completeAsync(connection, request, call, objects, options, () => closeRequest(connection, request));
}

/** Opens a request for whole objects. */
export function requestFor(
  connection: Connection,
  goal: Goal,
  mode: Mode,
  objects: readonly Subject[],
  call: string,
): number {
  let request = 0;
  try {
    request = openRequest(connection, goal, mode, call);
    for (const object of objects) addMember(request, object, Access.Read, call);
    return request;
  } catch (error) {
    connection.core.abandon(request);
    throw error;
  }
}

/** Opens a map or a transfer of bytes [begin, end) of one object. */
export function requestRange(
  object: DeviceObject,
  goal: Goal,
  mode: Mode,
  access: Access,
  subresource: number,
  begin: number,
  end: number,
  call: string,
): [request: number, member: number] {
  let request = 0;
  try {
    request = openRequest(object.connection, goal, mode, call);
    const member = addMember(request, object, access, call);
    object.connection.core.narrowRequest(request, subresource, begin, end);
    return [request, member];
  } catch (error) {
    object.connection.core.abandon(request);
    throw error;
  }
}
