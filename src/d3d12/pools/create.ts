import { ObjectField, PAGE_BYTES } from '../../../assembly/base/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { checkBoolean, checkInteger, checkOptions } from '../../base/checks.js';
import { type Identity, created, stageLabel } from '../../memory/device-object.js';
import { traitsOfHeap } from '../resources/create.js';
import { HEAP_FLAGS, type HeapFlags } from '../resources/heap.js';
import { type HeapType, Trait, isNonLocal } from '../../memory/heap-types.js';
import { alignUp } from '../texture/extent.js';
import { MiB } from '../../base/units.js';
import { Pool, type PoolSettings } from './pool.js';

export interface PoolOptions extends Partial<HeapFlags> {
  heapType: HeapType;
  /**
   * The size of the heaps that allocations share, rounded up to 64 KiB. By default an eighth of the budget, up to 16
   * MiB.
   */
  heapSize?: number;
  /** True makes `allocate` fail rather than create a heap that would pass the budget. */
  withinBudget?: boolean;
  /**
   * False creates the heaps evicted: they are then paged in by `map` and `acquire`, and may add up to more than memory.
   */
  resident?: boolean;
  /** For errors and reports. Its heaps carry it too. */
  name?: string;
}

/** @internal */
export function createPool(connection: Connection, options: PoolOptions): Pool {
  const {
    core,
    settings: { adapter, maxMemory },
  } = connection;
  checkOptions('options', options, ['heapType', 'heapSize', 'withinBudget', 'resident', 'name', ...HEAP_FLAGS]);
  const { name = '', resident = true, withinBudget = false } = options;
  const traits = traitsOfHeap(connection, options) | Trait.Pooled;
  const {
    heapSize = Math.max(1, Math.min(16 * MiB, Math.floor(core.budgetOfSegment(+isNonLocal(adapter, traits)) / 8))),
  } = options;
  const size = alignUp(checkInteger('heapSize', heapSize, 1, maxMemory), PAGE_BYTES);
  const settings: PoolSettings = [checkBoolean('resident', resident), checkBoolean('withinBudget', withinBudget)];
  const detail = JSON.stringify(settings);
  stageLabel(connection, name, detail);
  const result = core.createPool(size, traits, name.length, detail.length);
  return new Pool(created(connection, result, name, 'createPool'), size, traits, settings);
}

/** @internal `fields` are the results of `identifyObject`. */
export function openPool(identity: Identity, fields: Float64Array, detail: string): Pool {
  return new Pool(
    identity,
    fields[ObjectField.Size],
    fields[ObjectField.Traits] | 0,
    JSON.parse(detail) as PoolSettings,
  );
}
