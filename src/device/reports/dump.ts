// Describes every heap and resource. Other threads run on meanwhile; the totals always agree with what is listed.
import { Kind, ObjectField, PAGE_BYTES, PoolField, Result, Role, Status } from '../../../assembly/base/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { descOf } from '../../d3d12/resources/detail.js';
import { nameOf, nounOf } from '../../memory/describe.js';
import { deviceRemoved } from '../../memory/failures.js';
import { queryVideoMemoryInfo } from '../../memory/budget.js';
import { heapPropertiesOf } from '../../memory/heap-types.js';
import type { DumpAllocation, DumpBlock, DumpPool, DumpResidency, DumpStats, MemoryDump } from './dump-format.js';

interface Memory {
  record: number;
  kind: Kind;
  traits: number;
  entry: DumpAllocation;
  residency: DumpResidency;
}

const constantCase = (words: string): string => words.toUpperCase().replace(/\W/g, '_');
const noStats = (): DumpStats => ({
  BlockCount: 0,
  BlockBytes: 0,
  AllocationCount: 0,
  AllocationBytes: 0,
  UnusedRangeCount: 0,
});

/** In the order of their bits. */
const RESOURCE_FLAGS = ['allowRenderTarget', 'allowDepthStencil', 'allowUnorderedAccess'] as const;

function blockOf({ entry: { Name }, residency }: Memory, TotalBytes: number, placed: DumpAllocation[]): DumpBlock {
  const Suballocations: DumpAllocation[] = [],
    Aliases: DumpAllocation[] = [];
  let end = 0,
    UnusedBytes = 0,
    UnusedRanges = 0;
  const freeUpTo = (offset: number): void => {
    if (offset <= end) return;
    Suballocations.push({ Offset: end, Type: 'FREE', Size: offset - end });
    UnusedBytes += offset - end;
    UnusedRanges++;
    end = offset;
  };
  for (const resource of placed.sort((a, b) => a.Offset! - b.Offset! || b.Size - a.Size)) {
    const Size = resource.Offset! + resource.Size - Math.max(end, resource.Offset!);
    freeUpTo(resource.Offset!);
    if (Size < resource.Size) Aliases.push(resource);
    if (Size > 0) Suballocations.push({ ...resource, Offset: end, Size });
    end += Math.max(Size, 0);
  }
  freeUpTo(TotalBytes);
  const Allocations = Suballocations.length - UnusedRanges;
  return {
    ...(Name && { Name }),
    Residency: residency,
    TotalBytes,
    UnusedBytes,
    Allocations,
    UnusedRanges,
    Suballocations,
    Aliases,
  };
}

function residencyOf(fields: Float64Array): Memory['residency'] {
  if (fields[ObjectField.ResidencyCount]) return 'resident';
  if (fields[ObjectField.MapCount] || fields[ObjectField.LeaseCount]) return 'pinned';
  if (fields[ObjectField.IsFramed]) return 'cached';
  return fields[ObjectField.StoredBytes] || fields[ObjectField.DirtyBytes] ? 'stored' : 'empty';
}

export function dump(connection: Connection): MemoryDump {
  const {
    core,
    results,
    settings: { adapter },
  } = connection;
  const Total = noStats(),
    MemoryInfo: MemoryDump['MemoryInfo'] = {};
  const DefaultPools: Record<string, DumpPool> = {},
    CustomPools: Record<string, DumpPool[]> = {};
  (adapter === 'discrete' ? ['L1', 'L0'] : ['L0']).forEach((memoryPool, index) => {
    const { budget, currentUsage } = queryVideoMemoryInfo(connection, index ? 'non-local' : 'local');
    MemoryInfo[memoryPool] = { Budget: { BudgetBytes: budget, UsageBytes: currentUsage }, Stats: noStats() };
  });

  const memories: Memory[] = [],
    placedIn = new Map<number, DumpAllocation[]>(),
    poolOf = new Map<number, DumpPool>();
  for (let record = 0; (record = core.nextObject(record, -1));) {
    const generation = results[Result.Generation];
    const Name = nameOf(connection, record, generation);
    if (!core.identifyObject(record, generation)) continue;
    const { [ObjectField.Role]: role, [ObjectField.Kind]: kind, [ObjectField.Traits]: traits } = results;
    const { [ObjectField.Size]: Size, [ObjectField.Offset]: Offset, [ObjectField.ParentRecord]: parent } = results;
    const isResource = kind === Kind.Buffer || kind === Kind.Texture;
    const desc = isResource ? descOf(connection.labelOf(record, generation)?.detail ?? '', Size, traits) : undefined;
    const Usage = RESOURCE_FLAGS.reduce((bits, flag, bit) => bits | (desc?.[flag] ? 1 << bit : 0), 0);
    const entry = { Type: constantCase(desc?.dimension ?? nounOf(kind)), Size, Usage, ...(Name && { Name }) };
    if (role === Role.Placed) {
      if (!placedIn.has(parent)) placedIn.set(parent, []);
      placedIn.get(parent)!.push({ Offset, ...entry });
    } else if (kind === Kind.Pool) {
      // AMD's GpuMemDumpVis.py tells pools apart by name, and needs every list, even an empty one.
      const pools = (CustomPools[constantCase(heapPropertiesOf(traits).type)] ??= []);
      const isUnique = Name && !pools.some((other) => other.Name === Name);
      const pool = {
        Name: isUnique ? Name : `${Name ?? ''}#${pools.length}`,
        PreferredBlockSize: Size,
        Blocks: {},
        DedicatedAllocations: [],
      };
      pools.push(pool);
      let [at, atGeneration] = [record, generation];
      while (core.describeNextHeap(at, atGeneration) === Status.Again) {
        [at, atGeneration] = [results[PoolField.Record], results[PoolField.Generation]];
        poolOf.set(at, pool);
      }
    } else if (role === Role.Pageable && core.describeResidency(record, generation) === Status.Done) {
      memories.push({ record, kind, traits, entry, residency: residencyOf(results) });
    }
  }
  if (connection.removal) throw deviceRemoved(connection);

  for (const memory of memories) {
    const { type, memoryPool } = heapPropertiesOf(memory.traits),
      { entry } = memory;
    const pool =
      poolOf.get(memory.record) ??
      (DefaultPools[constantCase(type)] ??= { Blocks: {}, DedicatedAllocations: [], Requested: [] });
    const Size = Math.ceil(entry.Size / PAGE_BYTES) * PAGE_BYTES;
    // What a heap held before its record was reused, during the walk, may not fit it.
    const placed = (placedIn.get(memory.record) ?? []).filter(({ Offset, Size }) => Offset! + Size <= entry.Size);
    const block = memory.kind === Kind.Heap ? blockOf(memory, Size, placed) : undefined;
    if (block) pool.Blocks![Total.BlockCount] = block;
    else {
      const Type = entry.Type.endsWith('HEAP') ? 'UNKNOWN' : entry.Type;
      pool.DedicatedAllocations!.push({ ...entry, Type, Size, CustomData: memory.residency });
      pool.Requested?.push({ Type: entry.Type, Size: entry.Size });
    }
    for (const stats of [Total, MemoryInfo[memoryPool].Stats]) {
      stats.BlockCount++;
      stats.BlockBytes += Size;
      stats.AllocationCount += block?.Allocations ?? 1;
      stats.AllocationBytes += Size - (block?.UnusedBytes ?? 0);
      stats.UnusedRangeCount += block?.UnusedRanges ?? 0;
    }
  }
  return { General: { API: 'Direct3D 12', GPU: `resheap (${adapter})` }, Total, MemoryInfo, DefaultPools, CustomPools };
}
