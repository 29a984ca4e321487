import { Kind, ObjectField, Role } from '../../assembly/base/abi.js';
import { Create } from '../../assembly/memory/abi.js';
import type { Connection } from '../runtime/connection.js';
import { invalidArgument } from '../base/memory-error.js';
import { describeObject } from './describe.js';
import { DeviceObject, type Identity, created, checkOwn, stageLabel } from './device-object.js';
import { type TypedArray, type TypedArrayClass, checkTypedArrayClass, makeView } from '../base/typed-arrays.js';
import { type HeapProperties, Trait, heapPropertiesOf, isNonLocal } from './heap-types.js';
import { checkBoolean } from '../base/checks.js';

/** An object's counts, and where its bytes are. For a placed resource all but `mapCount` are its heap's. */
export interface Residency {
  /** Raised by `makeResident`, lowered by `evict`. */
  residencyCount: number;
  mapCount: number;
  leaseCount: number;
  priority: number;
  /** `'memory'` if it has its frames; otherwise `'store'`, or `'nowhere'` while it is all zeros. */
  location: 'memory' | 'store' | 'nowhere';
  /** These count whole pages of 64 KiB. */
  bytesInMemory: number;
  bytesInStore: number;
  dirtyBytes: number;
}

/** An object with bytes behind it: a heap of any kind, or a resource. */
export abstract class Pageable extends DeviceObject {
  /** Its length in bytes. */
  readonly size: number;
  /** @internal */
  readonly role: Role;
  /** @internal */
  readonly traits: number;
  // The last view made, which serves again for as long as the object stays where it is.
  /** @internal */
  protected viewPointer = 0;
  /** @internal */
  protected viewType: TypedArrayClass | undefined = undefined;
  /** @internal */
  protected view: TypedArray | undefined = undefined;

  /** @internal */
  constructor(identity: Identity, role: Role, size: number, traits: number) {
    super(identity);
    this.size = size;
    this.role = role;
    this.traits = traits;
  }

  get residency(): Residency {
    const { connection } = this;
    this.checkBacked('residency');
    connection.checkThreadsOnce();
    this.check(connection.core.describeResidency(this.record, this.generation), 'residency');
    const { results } = connection;
    const { [ObjectField.StoredBytes]: bytesInStore, [ObjectField.DirtyBytes]: dirtyBytes } = results;
    return {
      residencyCount: results[ObjectField.ResidencyCount],
      mapCount: results[ObjectField.MapCount],
      leaseCount: results[ObjectField.LeaseCount],
      priority: results[ObjectField.Priority],
      location: results[ObjectField.IsFramed] ? 'memory' : bytesInStore || dirtyBytes ? 'store' : 'nowhere',
      bytesInMemory: results[ObjectField.FramedBytes],
      bytesInStore,
      dirtyBytes,
    };
  }

  /** Its heap type, and what that means on the device's adapter. */
  get heapProperties(): HeapProperties {
    this.checkBacked('heapProperties');
    return heapPropertiesOf(this.traits);
  }

  /** @internal Where it starts in the GPU's address space. */
  get address(): number {
    const { core, results } = this.connection;
    if (!core.identifyObject(this.record, this.generation)) throw this.goneError('gpuAddress');
    return results[ObjectField.Address];
  }

  /** @internal */
  checkBacked(call: string): void {
    if (this.role === Role.Reserved) {
      throw invalidArgument(
        `${call} does not apply to ${this}, which is reserved: its memory is that of its tiles' heaps.`,
      );
    }
  }

  /** @internal Throws unless the CPU may have a pointer to its bytes. */
  checkViewable(call: string): void {
    if (this.traits & Trait.CpuPage) return;
    this.checkBacked(call);
    throw invalidArgument(
      `${call} cannot show ${this}: the CPU has no access to its heap. Use heap type 'host', 'upload' or 'readback'.`,
    );
  }

  /** @internal */
  checkWritable(call: string): void {
    if (this.traits & Trait.ReadOnly) {
      throw invalidArgument(
        `${call} could write to ${this}, which belongs to a read-only array. Acquire it for reading.`,
      );
    }
  }

  /** @internal A view of all its bytes, which start at this signed pointer. */
  viewAt<T extends TypedArray>(pointer: number, Type: TypedArrayClass<T>): T {
    if (pointer !== this.viewPointer || Type !== this.viewType) {
      checkTypedArrayClass(Type);
      this.view = makeView(Type, this.connection.buffer, pointer >>> 0, this.size);
      this.viewPointer = pointer;
      this.viewType = Type;
    }
    return this.view as T;
  }
}

/** @internal A buffer with none of Direct3D's calls. */
export class PlainBuffer extends Pageable {
  get kind(): Kind {
    return Kind.Buffer;
  }
}

/** @internal Throws unless `value` has memory on this device: its own or, if `mayBePlaced`, its heap's. */
export function checkPageable(
  connection: Connection,
  value: unknown,
  mayBePlaced: boolean,
  call: string,
): asserts value is Pageable {
  if (value instanceof Pageable && value.connection === connection && value.role === Role.Pageable) return;
  checkOwn(connection, value, Pageable, call, 'heaps and resources');
  value.checkBacked(call);
  if (mayBePlaced) return;
  const { core, results } = connection;
  if (!core.identifyObject(value.record, value.generation)) throw value.goneError(call);
  const heap = describeObject(connection, results[ObjectField.ParentRecord], results[ObjectField.ParentGeneration]);
  throw invalidArgument(`${call} does not apply to ${value}, which is placed: give it the heap, ${heap}.`);
}

/** @internal Creates a heap of any kind or a committed resource. Pass its wrapper to `finishPageable` at once. */
export function beginPageable(
  connection: Connection,
  kind: Kind,
  size: number,
  traits: number,
  resident: boolean,
  name: string,
  detail: string,
  gateCount: number,
  call: string,
): Identity {
  const flags =
    (checkBoolean('resident', resident) ? Create.Resident : 0) |
    (isNonLocal(connection.settings.adapter, traits) ? Create.NonLocal : 0) |
    (traits & Trait.LargeAlignment ? Create.LargeAlignment : 0);
  connection.observer?.onCreate(call);
  stageLabel(connection, name, detail);
  const result = connection.core.createPageable(kind, size, flags, traits, gateCount, name.length, detail.length);
  return created(connection, result, name, call);
}
