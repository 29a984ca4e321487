// Names objects in messages.
import { Kind, ObjectField } from '../../assembly/base/abi.js';
import { HolderField } from '../../assembly/memory/abi.js';
import type { Binding } from '../runtime/binding.js';
import { formatBytes } from '../base/units.js';

const NOUNS: Record<Kind, string> = {
  [Kind.Buffer]: 'buffer',
  [Kind.Texture]: 'texture',
  [Kind.Heap]: 'heap',
  [Kind.DescriptorHeap]: 'descriptor heap',
  [Kind.QueryHeap]: 'query heap',
  [Kind.PagedArray]: 'paged array',
  [Kind.Barrier]: 'barrier',
  [Kind.Fence]: 'fence',
  [Kind.Queue]: 'queue',
  [Kind.CommandList]: 'command list',
  [Kind.Pool]: 'pool',
};

export function nounOf(kind: Kind): string {
  return NOUNS[kind];
}

/** The name that an object was given, or `grid[7]` for a chunk of an array; undefined if it is gone. */
export function nameOf(binding: Binding, record: number, generation: number): string | undefined {
  const { core, results } = binding;
  const name = binding.labelOf(record, generation)?.name;
  if (name !== '' || !core.identifyObject(record, generation)) return name;
  const {
    [ObjectField.Offset]: offset,
    [ObjectField.ParentRecord]: parent,
    [ObjectField.ParentGeneration]: parentGeneration,
  } = results;
  if (!parent || !core.identifyObject(parent, parentGeneration) || results[ObjectField.Kind] !== Kind.PagedArray)
    return name;
  const index = offset / results[ObjectField.Offset];
  return `${binding.labelOf(parent, parentGeneration)?.name || 'array'}[${index}]`;
}

/** Such as `buffer 'vertices'` or `unnamed buffer #12`. */
export function describeObject(binding: Binding, record: number, generation: number): string {
  const name = nameOf(binding, record, generation);
  if (name === undefined || !binding.core.identifyObject(record, generation)) return 'a destroyed object';
  const noun = nounOf(binding.results[ObjectField.Kind]);
  return name ? `${noun} '${name}'` : `unnamed ${noun} #${binding.core.indexOfRecord(record)}`;
}

const MAX_LISTED = 8;

/** Lists the largest objects that are kept in memory, or only those that are pinned. */
export function describeHolders(binding: Binding, onlyPinned: boolean): string {
  const { core, results } = binding;
  const holders = [];
  for (let record, frame = 0; (record = core.nextHolder(frame)); frame = results[HolderField.NextFrame]) {
    const {
      [HolderField.Generation]: generation,
      [HolderField.Bytes]: bytes,
      [HolderField.ResidencyCount]: residency,
    } = results;
    const { [HolderField.MapCount]: maps, [HolderField.LeaseCount]: leases } = results;
    const why = [residency && 'resident', maps && 'mapped', leases && 'leased'].filter(Boolean).join(', ');
    if (onlyPinned ? maps || leases : why) holders.push({ record, generation, bytes, why });
  }
  const listed = holders
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, MAX_LISTED)
    .map(
      ({ record, generation, bytes, why }) =>
        `${describeObject(binding, record, generation)} (${formatBytes(bytes)}, ${why})`,
    );
  if (holders.length > MAX_LISTED) listed.push(`and ${holders.length - MAX_LISTED} more`);
  return listed.join(', ') || 'none';
}
