// Map and Unmap in full. `Resource` has a short cut for the usual case, which is small enough to be inlined.
import { Access, CacheTrait, Goal, Status } from '../../../assembly/base/abi.js';
import { invalidArgument } from '../../base/memory-error.js';
import { type Ask, complete, completeAsync, tidy } from '../../memory/requests.js';
import { type WaitOptions, checkWaitOptions } from '../../runtime/waiting.js';
import { subresourceLayoutOf } from '../texture/storage.js';
import { type Described, type Range, checkMap, checkSubresource, describeSubresource } from './access-checks.js';

type MaybeRange = Range | null | undefined;

type Mappable = Described & { pinAtOnce(subresource: number): number; unpin(subresource: number): Status };

/** Maps a subresource, and returns the signed pointer of its first byte. */
export function pin(resource: Mappable, subresource: number, readRange: MaybeRange, call: string): number {
  checkMap(resource, subresource, readRange, call !== 'mapOpaque', 'map');
  const finish = beginMap(resource, subresource, readRange, call);
  return take(resource, subresource, complete, 'map', undefined, finish) as number;
}

/** As `pin`, without blocking. `show` is given the pointer at once, before any other code can unmap. */
export function pinAsync<T>(
  resource: Mappable,
  subresource: number,
  readRange: MaybeRange,
  options: WaitOptions | undefined,
  show: (pointer: number) => T,
): T | Promise<T> {
  const call = 'mapAsync';
  checkMap(resource, subresource, readRange, true, call);
  checkWaitOptions(options);
  const finish = beginMap(resource, subresource, readRange, call);
  return take(resource, subresource, completeAsync, call, options, (pointer) => show(finish(pointer)));
}

/** Pins, and gives the pointer to `show`. If that throws, as it may for want of stack, the map is taken back. */
function take<T>(
  resource: Mappable,
  subresource: number,
  run: typeof completeAsync,
  call: string,
  options: WaitOptions | undefined,
  show: (pointer: number) => T,
): T | Promise<T> {
  const { core } = resource.connection;
  // With no request, it tries for a hit. The handler must be in the function that is handed the pointer.
  const finish = (request: number, member: number): T | Promise<T> => {
    const pointer = request ? core.pointerOfMember(member) : resource.pinAtOnce(subresource);
    if (request) core.closeRequest(request);
    else if (!pointer) return run(ask(resource, subresource, call, options), finish) as T | Promise<T>;
    try {
      return show(pointer);
    } catch (error) {
      core.undoMap(resource.record, resource.generation, subresource);
      throw error;
    }
  };
  return finish(0, 0);
}

/** Tells the observer, if there is one. Returns the map's last step, which passes the pointer on. */
function beginMap(
  resource: Described,
  subresource: number,
  readRange: MaybeRange,
  call: string,
): (pointer: number) => number {
  const after = resource.connection.observer?.onMap(
    resource,
    describeSubresource(resource, subresource),
    readRange,
    call,
  );
  return (pointer) => {
    if (resource.traits & CacheTrait.NonCoherent) invalidate(resource, subresource, readRange);
    after?.();
    return pointer;
  };
}

function ask(resource: Described, subresource: number, call: string, options?: WaitOptions): Ask {
  const { offset, size } = subresourceLayoutOf(resource.desc, subresource);
  const part = [Access.Write, subresource, offset, offset + size] as const;
  return { connection: resource.connection, goal: Goal.Map, objects: [resource], call, options, part };
}

/** Where queues do not snoop the CPU's cache, every map ends by invalidating its read range. */
function invalidate({ connection, record, desc }: Described, subresource: number, readRange: MaybeRange): void {
  const { offset, size } = subresourceLayoutOf(desc, subresource);
  const { begin, end } = readRange ?? { begin: 0, end: size };
  connection.core.refreshMap(record, subresource, offset, size, Math.min(begin, size), Math.min(end, size));
}

export function unmap(resource: Mappable, subresource: number, writtenRange: MaybeRange): void {
  if (subresource !== 0) checkSubresource(resource, subresource);
  const after = resource.connection.observer?.onUnmap(
    resource,
    describeSubresource(resource, subresource),
    writtenRange,
  );
  const status = resource.unpin(subresource);
  if (status !== Status.Done) afterUnmap(resource, status);
  after?.();
}

export function afterUnmap(resource: Described, status: Status): void {
  if (status === Status.DoneOverBudget) return tidy(resource.connection);
  resource.checkAlive('unmap');
  throw invalidArgument(`unmap was called on ${resource}, which is not mapped.`);
}
