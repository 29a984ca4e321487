// Checks a parsed dump, and puts it in the shape that the page draws.
import type { DumpStats } from '../../device/reports/dump-format.js';
import { Field } from './field.js';

export interface Range {
  offset: number;
  size: number;
  /** `'FREE'` for a free range. */
  type: string;
  name: string;
  /** Only resheap's dumps have it. */
  residency: string;
  /** The part of `size` that only rounds it up to pages, where the dump tells. */
  padding: number;
}

export interface Block {
  label: string;
  size: number;
  residency: string;
  allocationCount: number;
  freeBytes: number;
  freeCount: number;
  /** In order. Empty if the dump does not list them. */
  ranges: Range[];
  aliases: Range[];
}

export interface Pool {
  label: string;
  blocks: Block[];
  dedicated: Range[];
}

export interface Dump {
  source: string;
  totals: DumpStats;
  budgets: { label: string; budget: number; usage: number; stats: DumpStats }[];
  pools: Pool[];
  notes: string[];
}

export const sumOf = <T>(items: readonly T[], value: (item: T) => number): number =>
  items.reduce((sum, item) => sum + value(item), 0);

const STATS = ['BlockCount', 'BlockBytes', 'AllocationCount', 'AllocationBytes', 'UnusedRangeCount'] as const;

/** Before version 3, VulkanMemoryAllocator gave its figures other names. */
function statsOf(field: Field): DumpStats {
  const count = (key: string): number => field.get(key).count();
  if (!field.has('UsedBytes'))
    return Object.fromEntries(STATS.map((name) => [name, count(name)])) as unknown as DumpStats;
  return {
    BlockCount: count('Blocks'),
    BlockBytes: count('UsedBytes') + count('UnusedBytes'),
    AllocationCount: count('Allocations'),
    AllocationBytes: count('UsedBytes'),
    UnusedRangeCount: count('UnusedRanges'),
  };
}

/** `residency` is empty in other libraries' dumps, where `CustomData` is the user's own. */
function rangeOf(field: Field, offset: number, residency: string): Range {
  return {
    offset,
    size: field.get('Size').count(),
    type: field.get('Type').text || 'UNKNOWN',
    name: field.get('Name').text || field.get('UserData').tag || (residency ? '' : field.get('CustomData').tag),
    residency,
    padding: 0,
  };
}

function blockOf(field: Field, label = `heap ${field.key}`): Block {
  const [size, residency, name] = [
    field.get('TotalBytes').count(),
    field.get('Residency').text,
    field.get('Name').text,
  ];
  const rangesIn = (key: string): Range[] =>
    field
      .get(key)
      .children.map((child) => {
        const range = rangeOf(child, child.get('Offset').count(), residency);
        return range.offset + range.size <= size ? range : child.fail(`ends past the ${size} bytes of its block`);
      })
      .sort((a, b) => a.offset - b.offset);
  // Some versions of D3D12MemoryAllocator misspell it.
  const freeBytes = field.get(field.has('UnusuedBytes') ? 'UnusuedBytes' : 'UnusedBytes').count();
  if (freeBytes > size) field.fail('has more UnusedBytes than TotalBytes');
  return {
    label: `${label}${name && `: ${name}`}`,
    size,
    residency,
    freeBytes,
    allocationCount: field.get('Allocations').count(),
    freeCount: field.get('UnusedRanges').count(),
    ranges: rangesIn('Suballocations'),
    aliases: rangesIn('Aliases'),
  };
}

const blocksOf = (field: Field): Block[] => field.children.map((block) => blockOf(block));

function poolOf(field: Field, label: string, isOurs: boolean): Pool {
  const dedicated = field.get('DedicatedAllocations').children.map((child) => {
    const range = rangeOf(child, 0, isOurs ? child.get('CustomData').text : '');
    const requested = field.get('Requested').get(child.key);
    const padding = Math.max(0, range.size - requested.get('Size').count(range.size));
    return { ...range, type: requested.get('Type').text || range.type, padding };
  });
  return { label, blocks: blocksOf(field.get('Blocks')), dedicated };
}

/** A dedicated allocation counts as one block and one allocation. */
function totalsOf(pools: Pool[]): DumpStats {
  const blocks = pools.flatMap((pool) => pool.blocks),
    dedicated = pools.flatMap((pool) => pool.dedicated);
  const BlockBytes = sumOf(blocks, ({ size }) => size) + sumOf(dedicated, ({ size }) => size);
  return {
    BlockCount: blocks.length + dedicated.length,
    BlockBytes,
    AllocationCount: sumOf(blocks, ({ allocationCount }) => allocationCount) + dedicated.length,
    AllocationBytes: BlockBytes - sumOf(blocks, ({ freeBytes }) => freeBytes),
    UnusedRangeCount: sumOf(blocks, ({ freeCount }) => freeCount),
  };
}

/** With `totals` as the dump states them, if it does. */
type Listing = Pick<Dump, 'source' | 'budgets' | 'pools'> & { totals?: DumpStats };

const poolLabelOf = (pool: Field): string => `Pool ${pool.get('Name').text || pool.key}`;

/** The layout that resheap shares with both libraries' version 3. */
function readShared(root: Field): Listing {
  const [api, gpu] = ['API', 'GPU'].map((key) => root.get('General').get(key).text);
  const isOurs = gpu.startsWith('resheap');
  const poolsOfType = (type: Field): Pool[] =>
    type.children.map((pool) => poolOf(pool, `${poolLabelOf(pool)} (${type.key})`, isOurs));
  return {
    source: [gpu, api].filter(Boolean).join(', '),
    totals: statsOf(root.get('Total')),
    budgets: root
      .get('MemoryInfo')
      .children.map((memory) => ({
        label: memory.key,
        budget: memory.get('Budget').get('BudgetBytes').count(0),
        usage: memory.get('Budget').get('UsageBytes').count(0),
        stats: statsOf(memory.get('Stats')),
      })),
    pools: [
      ...root.get('DefaultPools').children.map((pool) => poolOf(pool, pool.key, isOurs)),
      ...root.get('CustomPools').children.flatMap(poolsOfType),
    ],
  };
}

/** Dedicated allocations stand apart from the pools, and a heap has a budget only from version 2.3 on. */
function readVma2(root: Field): Listing {
  const [pools, dedicated] = [root.get('DefaultPools'), root.get('DedicatedAllocations')];
  const types = new Set([...pools.children, ...dedicated.children].map(({ key }) => key));
  const heaps = root.children.filter((heap) => /^Heap \d+$/.test(heap.key) && heap.has('Stats'));
  return {
    source: 'VulkanMemoryAllocator 2',
    totals: statsOf(root.get('Total')),
    budgets: heaps.map((heap) => {
      const [stats, budget] = [statsOf(heap.get('Stats')), heap.get('Budget')];
      return {
        label: heap.key,
        budget: budget.get('Budget').count(heap.get('Size').count(0)),
        usage: budget.get('Usage').count(stats.BlockBytes),
        stats,
      };
    }),
    pools: [
      ...Array.from(types, (label) => ({
        label,
        blocks: blocksOf(pools.get(label).get('Blocks')),
        dedicated: dedicated.get(label).children.map((child) => rangeOf(child, 0, '')),
      })),
      ...root.get('Pools').children.map((pool) => poolOf(pool, poolLabelOf(pool), false)),
    ],
  };
}

/** VulkanMemoryAllocator puts the block beside its figures. D3D12MemoryAllocator writes it alone. */
function readVirtualBlock(root: Field): Listing {
  const block = root.has('Stats') ? root.get('Details') : root;
  const blocks = block.has('TotalBytes') ? [blockOf(block, 'block')] : [];
  return {
    source: 'A virtual block',
    totals: root.has('Stats') ? statsOf(root.get('Stats')) : undefined,
    budgets: [],
    pools: [{ label: 'Virtual', blocks, dedicated: [] }],
  };
}

function listingOf(root: Field): Listing {
  if (root.has('General')) return readShared(root);
  if (root.has('Heap 0') || root.has('DefaultPools') || root.has('Pools')) return readVma2(root);
  if (root.has('Stats') || root.has('TotalBytes')) return readVirtualBlock(root);
  if (!root.has('Total')) root.fail("has none of 'General', 'Total', 'Stats' and 'TotalBytes'");
  return root.fail("is in a layout that report does not know, such as an early D3D12MemoryAllocator's");
}

export function readDump(json: unknown): Dump {
  const listing = listingOf(new Field(json));
  const pools = listing.pools.filter(({ blocks, dedicated }) => blocks.length + dedicated.length > 0);
  const listed = totalsOf(pools);
  const stated = listing.totals ?? listed;
  const totals = pools.length ? listed : stated;
  const notes = STATS.filter((name) => totals[name] !== stated[name]).map(
    (name) => `The dump states a ${name} of ${stated[name]}, but what it lists adds up to ${totals[name]}.`,
  );
  if (!pools.length && stated.BlockCount) {
    notes.push('The dump has totals only. For the heaps, make it again with the detailed map turned on.');
  }
  return { ...listing, totals, pools, notes };
}
