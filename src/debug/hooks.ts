// Which rules each public call runs. A call that hands something out, or that would do harm, delivers its findings first, so
// that a throw leaves it undone. One that gives something up delivers them last, so that a throw leaves it done.
import { Kind } from '../../assembly/abi.js';
import type { Bytes } from '../copy/copy.js';
import type { Device } from '../device/device.js';
import type { DeviceObject } from '../objects/device-object.js';
import type { CommandList } from '../queue/command-list.js';
import type { CommandQueue } from '../queue/command-queue.js';
import type { Fence, FenceValue } from '../queue/fence.js';
import type { Pageable } from '../residency/pageable.js';
import type { Range } from '../resources/access-checks.js';
import type { Resource } from '../resources/resource.js';
import type { Library } from './index.js';
import { type Call, intercept } from './intercept.js';
import { subresourceSpan } from './layer.js';
import { type Span, wholeOf } from './watches.js';
import { Step } from './work-log.js';

type Hook<Self, Args extends unknown[]> = <Result>(call: Call<Self, Result>, ...args: Args) => Result;

/** Runs `check`, and then the call. */
function before<Self, Args extends unknown[]>(check: (call: Call<Self, unknown>, ...args: Args) => void): Hook<Self, Args> {
  return <Result>(call: Call<Self, Result>, ...args: Args): Result => {
    try {
      check(call, ...args);
      call.deliver();
    } catch (error) {
      if (call.name.endsWith('Async')) return Promise.reject(error) as Result;
      throw error;
    }
    return call.proceed();
  };
}

/** Runs `next` on a result, once it is there. */
function then<Result>(result: Result, next: (value: Awaited<Result>) => void): Result {
  if (result instanceof Promise) {
    return (async () => {
      const value = await result;
      next(value);
      return value;
    })() as Result;
  }
  next(result as Awaited<Result>);
  return result;
}

/** Runs the call, and then `check` if it has succeeded and the device is still there. */
function after<Self, Args extends unknown[]>(
  check: (call: Call<Self, unknown>, result: unknown, ...args: Args) => void,
): Hook<Self, Args> {
  return (call, ...args) => then(call.proceed(), (result) => {
    if (!call.layer.state.connection.removal) check(call, result, ...args);
    call.deliver();
  });
}

function spanOfTransfer({ record, size }: Resource, offset: number, data: Bytes): Span | undefined {
  const end = Number.isInteger(offset) ? offset + data?.byteLength : NaN;
  return offset >= 0 && end <= size ? { record, begin: offset, end } : undefined;
}

function isFenceValue(value: FenceValue): boolean {
  return typeof value === 'bigint' ? BigInt.asUintN(64, value) === value : Number.isSafeInteger(value) && value >= 0;
}

/** Returns a function that takes the hooks out again. Bad arguments are left for the calls themselves to refuse. */
export function installHooks({ CommandQueue, Device, DeviceObject, Fence, Lease, PagedArray, Pool, Resource }: Library): () => void {
  const isOwn = (value: unknown, { connection }: { connection: unknown }, ...kinds: Kind[]): boolean =>
    value instanceof DeviceObject && value.connection === connection && kinds.includes(value.kind);
  const isPageable = (value: unknown, owner: Device | DeviceObject): value is Pageable =>
    isOwn(value, owner, Kind.Buffer, Kind.Texture, Kind.Heap, Kind.DescriptorHeap, Kind.QueryHeap);

  const checkMap = before(({ layer, self, name }: Call<Resource, unknown>, subresource: number, range?: Range | null) =>
    layer.beforeMap(self, subresource, range, name));
  const map = <Result>(call: Call<Resource, Result>, subresource = 0, range?: Range | null): Result =>
    then(checkMap(call, subresource, range), () => call.self.connection.removal || call.layer.afterMap(call.self, subresource));
  const read = before(({ layer, self, name }: Call<Resource, unknown>, offset: number, target: Bytes) => {
    const span = spanOfTransfer(self, offset, target);
    if (span) layer.beforeRead(self, span, 0, name);
  });
  const write = before(({ layer, self, name }: Call<Resource, unknown>, offset: number, source: Bytes) => {
    const span = spanOfTransfer(self, offset, source);
    if (!span) return;
    layer.check(span);
    layer.hazards.checkWrite(self, span, name);
  });
  const readTexels = before(({ layer, self, name }: Call<Resource, unknown>, subresource: number) => {
    const span = subresourceSpan(self, subresource);
    if (span) layer.beforeRead(self, span, span.begin, name);
  });
  const checkWhole = before(({ layer, self }: Call<Resource, unknown>) => layer.check(wholeOf(self)));
  const writeTexels = <Result>(call: Call<Resource, Result>): Result => {
    const { layer, self, proceed } = call;
    return checkWhole({ ...call, proceed: () => layer.writeUnannounced(proceed, () => [layer.watches.extentOf(wholeOf(self))]) });
  };

  const checkAll = before(({ layer }: Call<unknown, unknown>) => layer.check());
  const defragment = <Result>(call: Call<unknown, Result>): Result =>
    checkAll({ ...call, proceed: () => call.layer.writeUnannounced(call.proceed, () => [call.layer.watches.everything]) });
  const create = <Result extends Pageable>({ layer, proceed, deliver }: Call<Device, Result>): Result => {
    layer.beforeCreate();
    deliver();
    return then(proceed(), (object) => layer.afterCreate(object));
  };
  const destroy = ({ layer, self, proceed, deliver }: Call<DeviceObject, void>): void => {
    layer.beforeDestroy(self);
    deliver();
    if (isPageable(self, self)) layer.destroy(self, proceed);
    else proceed();
    deliver();
  };

  const fenceCommand = (step: Step): Hook<CommandQueue, [Fence, FenceValue]> => before(({ layer, self }, fence, value) => {
    if (isOwn(fence, self, Kind.Fence) && isFenceValue(value)) layer.hazards.noteFenceCommand(step, self, fence, BigInt(value));
  });
  const step = after(({ layer, self }: Call<CommandQueue, unknown>) => layer.hazards.noteStepped(self));
  const wait = after(({ layer, self }: Call<Fence, unknown>, _, value: FenceValue) => layer.hazards.noteReached(self, BigInt(value)));
  const waitForSeveral = after((
    { layer }: Call<Device, unknown>, first, fences: readonly Fence[], values: readonly FenceValue[], options?: { mode?: string },
  ) =>
    fences.forEach((fence, i) => (options?.mode !== 'any' || i === first) && layer.hazards.noteReached(fence, BigInt(values[i]))));

  function execute(
    { layer, self, proceed, deliver }: Call<CommandQueue, void>, lists: readonly CommandList[], options?: { makeResident?: boolean },
  ): void {
    if (!Array.isArray(lists) || !lists.every((list) => isOwn(list, self, Kind.CommandList))) return proceed();
    const { hazards, watches, state: { probe } } = layer;
    const isManaged = options?.makeResident === true;
    const accesses = hazards.inspect(self, lists, isManaged);
    const written = accesses.filter(({ writes }) => writes);
    const writesTiles = written.some(({ record }) => probe.isReserved(record));
    for (const access of accesses) layer.check(access);
    if (writesTiles) layer.check();
    deliver();
    layer.writeUnannounced(() => {
      proceed();
      hazards.noteSubmission(self, accesses, isManaged);
    }, () => (writesTiles ? [watches.everything] : written.map((access) => watches.extentOf(access))));
  }

  const restorers = [
    intercept(Resource, {
      map, mapOpaque: map, mapAsync: map, mapTraced: map,
      mapAs: (call, _, subresource, range) => map(call, subresource, range),
      unmap({ layer, self, proceed, deliver }, subresource = 0, range) {
        layer.unmap(self, subresource, range, proceed);
        deliver();
      },
      read, readAsync: read, write, writeAsync: write,
      readFromSubresource: readTexels, readFromSubresourceAsync: readTexels,
      writeToSubresource: writeTexels, writeToSubresourceAsync: writeTexels,
    }),
    intercept(Lease, {
      view: after(({ layer, self }, _, object: Pageable) => layer.afterView(self, object)),
      release({ layer, self, proceed, deliver }) {
        layer.release(self, proceed);
        deliver();
      },
    }),
    intercept(DeviceObject, { destroy }),
    intercept(PagedArray, { destroy }),
    intercept(Pool, {
      allocate: ({ layer, proceed }) => layer.writeUnannounced(proceed, (resource) =>
        [resource ? layer.watches.extentOf(wholeOf(resource)) : layer.watches.everything]),
      defragment, defragmentAsync: defragment,
    }),
    intercept(CommandQueue, {
      executeCommandLists: execute, signal: fenceCommand(Step.Signal), wait: fenceCommand(Step.Wait), step, stepAsync: step,
    }),
    intercept(Fence, {
      wait, waitAsync: wait,
      signal: after(({ layer }) => layer.hazards.noteOpenedGates()),
      completedValue: after(({ layer, self }, value) => layer.hazards.noteReached(self, value as bigint)),
    }),
    intercept(Device, {
      createCommittedResource: create, createHeap: create,
      waitForFences: waitForSeveral, waitForFencesAsync: waitForSeveral,
      validate: checkAll, setBudget: checkAll,
      evict: before(({ layer, self }, objects: readonly Pageable[]) => {
        const counts = new Map<Pageable, number>();
        for (const object of Array.isArray(objects) ? objects : []) {
          if (isPageable(object, self)) counts.set(object, (counts.get(object) ?? 0) + 1);
        }
        for (const [object, count] of counts) {
          layer.check(wholeOf(object));
          layer.hazards.checkEvict(object, count);
        }
      }),
      async close({ layer, self, proceed, deliver }) {
        if (self.isOwned) {
          layer.check();
          layer.reportLive();
        }
        // Delivered now, while the call site is on the stack; but whatever is thrown, the device closes.
        try {
          deliver();
        } finally {
          await proceed();
        }
      },
    }),
  ];
  return () => restorers.forEach((restore) => restore());
}
