// Checks a parsed dump, and puts it in the shape that the page draws.
import type { DumpStats } from '../../device/reports/dump-format.js';

export interface Range {
  offset: number;
  size: number;
  /** `'FREE'` for a free range. */
  type: string;
  name: string;
  /** Only resheap's dumps have it. */
  residency: string;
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

/** A place in the JSON, which names itself when it does not hold what it should. */
class Field {
  constructor(
    private readonly value: unknown,
    private readonly path: string,
    readonly key = '',
  ) {}

  fail(problem: string): never {
    throw new Error(`${this.path || 'the file'} ${this.value === undefined ? 'is missing' : problem}`);
  }

  get(key: string): Field {
    if (typeof this.value !== 'object' || this.value === null) this.fail('must be an object');
    return new Field((this.value as Record<string, unknown>)[key], this.path ? `${this.path}.${key}` : key, key);
  }

  /** Of an object or an array, which may be absent. */
  get children(): Field[] {
    if (this.value === undefined) return [];
    if (typeof this.value !== 'object' || this.value === null) this.fail('must be an object or an array');
    return Object.keys(this.value).map((key) => this.get(key));
  }

  get text(): string {
    return this.value === undefined ? '' : typeof this.value === 'string' ? this.value : this.fail('must be text');
  }

  count(fallback?: number): number {
    const value = this.value ?? fallback;
    return Number.isInteger(value) && (value as number) >= 0
      ? (value as number)
      : this.fail('must be a whole number, 0 or more');
  }
}

const statsOf = (field: Field): DumpStats =>
  Object.fromEntries(STATS.map((name) => [name, field.get(name).count()])) as unknown as DumpStats;

function rangeOf(field: Field, offset: number, residency: string): Range {
  return {
    offset,
    size: field.get('Size').count(),
    type: field.get('Type').text || 'UNKNOWN',
    name: field.get('Name').text,
    residency,
  };
}

function blockOf(field: Field): Block {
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
  const freeBytes = field.get('UnusedBytes').count();
  if (freeBytes > size) field.fail('has more UnusedBytes than TotalBytes');
  return {
    label: `heap ${field.key}${name && `: ${name}`}`,
    size,
    residency,
    freeBytes,
    allocationCount: field.get('Allocations').count(),
    freeCount: field.get('UnusedRanges').count(),
    ranges: rangesIn('Suballocations'),
    aliases: rangesIn('Aliases'),
  };
}

function poolOf(field: Field, label: string, isOurs: boolean): Pool {
  return {
    label,
    blocks: field.get('Blocks').children.map(blockOf),
    // In other libraries' dumps CustomData is the user's pointer.
    dedicated: field
      .get('DedicatedAllocations')
      .children.map((child) => rangeOf(child, 0, isOurs ? child.get('CustomData').text : '')),
  };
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

export function readDump(json: unknown): Dump {
  const root = new Field(json, '');
  const [api, gpu] = ['API', 'GPU'].map((key) => root.get('General').get(key).text);
  const isOurs = gpu.startsWith('resheap');
  const stated = statsOf(root.get('Total'));
  const budgets = root
    .get('MemoryInfo')
    .children.map((memory) => ({
      label: memory.key,
      budget: memory.get('Budget').get('BudgetBytes').count(0),
      usage: memory.get('Budget').get('UsageBytes').count(0),
      stats: statsOf(memory.get('Stats')),
    }));
  const pools = [
    ...root.get('DefaultPools').children.map((pool) => poolOf(pool, pool.key, isOurs)),
    ...root
      .get('CustomPools')
      .children.flatMap((type) =>
        type.children.map((pool) => poolOf(pool, `Pool ${pool.get('Name').text || pool.key} (${type.key})`, isOurs)),
      ),
  ].filter(({ blocks, dedicated }) => blocks.length + dedicated.length > 0);

  const totals = pools.length ? totalsOf(pools) : stated;
  const notes = STATS.filter((name) => totals[name] !== stated[name]).map(
    (name) => `The dump states a ${name} of ${stated[name]}, but what it lists adds up to ${totals[name]}.`,
  );
  if (!pools.length && stated.BlockCount) {
    notes.push('The dump has totals only. For the heaps, make it again with the detailed map turned on.');
  }
  return { source: [gpu, api].filter(Boolean).join(', '), totals, budgets, pools, notes };
}
