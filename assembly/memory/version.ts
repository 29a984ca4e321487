// A buffer's version, which tells whoever keeps a copy of it whether that is out of date. It takes no lock.
//
// Writers only set a bit, mostly in an instruction that they need anyway. Whoever asks turns the bit into a step of the
// gate's tag, and sets it again if the writer is not done. A placed buffer outside a pool may also be written through
// its heap, whose gates tell that, or through what overlaps it, which its pages tell.
import { Access, Kind, Role } from '../base/abi';
import { WRITTEN, collectWritten, countOf, gateHas, noteNewVersion, noteWrite, tagsOf } from '../tables/gate';
import { pageAt, pagesFor, shared } from '../tables/header';
import { Page, clearPages, countPages } from '../tables/page-table';
import { Flag, Record, asRecord } from '../tables/record';
import { CellType, memberAt } from '../tables/request';

/** Versions are small integers for JavaScript. */
const VERSION_MASK: u32 = (1 << 30) - 1;

@inline
function isWritten(object: Record): bool {
  return ((atomic.load<u64>(object.maps) | atomic.load<u64>(object.leases)) & WRITTEN) != 0;
}

/** A member is filled in before it pins, so none that has set a bit is missed. */
function hasWriter(object: Record, isHeap: bool): bool {
  const memory = object.memory;
  if (!isHeap && countOf(object.maps)) return true;
  if (!countOf(memory.leases) && !memory.has(Flag.Aliased)) return false;
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const member = memberAt(index);
    if (member.type != <u8>CellType.Member || member.access == Access.Read) continue;
    if (member.resource == object) return true;
    if (!isHeap && member.memory == memory && member.begin < object.start + object.size && object.start < member.end)
      return true;
  }
  return false;
}

function collect(object: Record, isHeap: bool): void {
  collectWritten(object.maps);
  collectWritten(object.leases);
  if (hasWriter(object, isHeap)) noteWrite(object);
}

/** Moves what the pages of a placed buffer say into its gate, and returns its heap's part of the version. */
function collectFromHeap(buffer: Record): u32 {
  const heap = buffer.memory;
  const first = pageAt(buffer.start);
  const end = pagesFor(buffer.start + buffer.size);
  if (countPages(heap, first, end, Page.Written, Page.Written)) {
    // If it was written through another resource, that may still be mapped.
    const isOver = isWritten(buffer) || !countOf(heap.maps);
    noteWrite(buffer);
    if (isOver) clearPages(heap, first, end, Page.Written);
    else noteNewVersion();
  }
  if (gateHas(heap.leases, WRITTEN)) collect(heap, true);
  return tagsOf(heap);
}

/** Returns -1 for a dead object. */
export function versionOf(record: usize, generation: u32): i32 {
  const buffer = asRecord(record);
  if (!buffer.isAt(generation)) return -1;
  if (buffer.kind != <u8>Kind.Buffer || buffer.role == <u8>Role.Reserved) return 0;
  const ofHeap = buffer.role == <u8>Role.Placed && !buffer.has(Flag.Pooled) ? collectFromHeap(buffer) : 0;
  if (isWritten(buffer)) collect(buffer, false);
  return (tagsOf(buffer) + ofHeap) & VERSION_MASK;
}
