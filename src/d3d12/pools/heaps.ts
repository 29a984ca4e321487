import { PoolField, Status } from '../../../assembly/base/abi.js';
import type { DeviceObject } from '../../memory/device-object.js';
import { Heap } from '../resources/heap.js';

interface PoolHeap {
  heap: Heap;
  allocationCount: number;
  allocatedBytes: number;
  isDedicated: boolean;
}

/** Oldest first. The walk starts again if another thread destroys the heap that it stands on. */
export function listHeaps(pool: DeviceObject, call: string): PoolHeap[] {
  const { connection, name } = pool;
  const { core, results } = connection;
  for (const list: PoolHeap[] = []; ;) {
    const last = list.at(-1)?.heap ?? pool;
    const status: Status = core.describeNextHeap(last.record, last.generation);
    if (status === Status.Done) return list;
    if (status === Status.Again) {
      const identity = {
        connection,
        record: results[PoolField.Record] | 0,
        generation: results[PoolField.Generation] | 0,
        name,
        isOwned: false,
      };
      list.push({
        heap: new Heap(identity, results[PoolField.Size], results[PoolField.Traits] | 0),
        allocationCount: results[PoolField.AllocationCount],
        allocatedBytes: results[PoolField.AllocatedBytes],
        isDedicated: results[PoolField.IsDedicated] > 0,
      });
    } else {
      pool.checkAlive(call);
      list.length = 0;
    }
  }
}
