// Which edition of a URL's file an array has read. It is kept here, so that it outlives a service thread.
import { enterIfAlive, leave } from '../pager/enter';
import { Span } from '../tables/array';
import { asRecord } from '../tables/record';
import { scratchText } from '../tables/thread';
import { Status } from '../base/abi';

const FNV_BASIS: u32 = 0x811c9dc5;
const FNV_PRIME: u32 = 0x01000193;

/**
 * Whether the text in the scratch area is what was first shown for this `part` of the edition, of which there may be
 * four. Such an array is on no file, so its span's `begin` and `end` are free to hold a hash of each, or 0.
 */
export function isSameEdition(record: usize, generation: u32, part: u32, length: u32): bool {
  let hash = FNV_BASIS;
  for (let at: usize = 0; at < length; at++) hash = (hash ^ load<u16>(scratchText() + 2 * at)) * FNV_PRIME;
  hash = max<u32>(hash, 1);
  if (enterIfAlive(record, generation) != Status.Done) return false;
  const place = asRecord(record).data + offsetof<Span>('begin') + part * sizeof<u32>();
  if (!load<u32>(place)) store<u32>(place, hash);
  return leave(load<u32>(place) == hash);
}
