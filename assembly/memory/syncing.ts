// A descriptor opened after a failed sync has been reported is never told of it. So before its first sync can vouch
// for writes that have left memory, every sync that was under way must have had its outcome recorded.
import { enter, leave } from '../pager/enter';
import { File, chunkCountOf, slotAt, spanOf } from '../tables/array';
import { asRecord } from '../tables/record';
import { lastThreadId, selfId, threadAt } from '../tables/thread';

function hasUnsyncedDrops(file: File): bool {
  for (let span = file.first; span; span = span!.next) {
    for (let index = span.isWritable ? chunkCountOf(span.array) : 0; index-- > 0;) {
      if (slotAt(span.array, index).droppedAt > file.syncedAt) return true;
    }
  }
  return false;
}

/** The first other thread from `id` on whose sync the array's first flush on this thread must wait for, or 0. */
export function nextSyncingThread(record: usize, generation: u32, id: u32): u32 {
  if (!enter()) return 0;
  if (!asRecord(record).isAt(generation)) return leave(0);
  const file = changetype<File>(spanOf(asRecord(record)).file);
  if (!file.pendingSyncs || !hasUnsyncedDrops(file)) return leave(0);
  for (; id <= lastThreadId(); id++) if (id != selfId && threadAt(id).pendingSyncs) return leave(id);
  return leave(0);
}
