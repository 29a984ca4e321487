// The arrays whose source this thread has opened for itself. Only this thread uses its list, so it needs no lock.
import { ATTACHMENTS, MAX_ATTACHMENTS } from './header';
import { Record, asRecord } from './record';
import { selfId } from './thread';

/** Being the instance's own, it is 0 for the next thread in this slot. */
let count: u32 = 0;

/** Each is a record and its generation. */
@inline
function attachmentAt(index: u32): usize {
  return ATTACHMENTS + <usize>(selfId * MAX_ATTACHMENTS + index) * 8;
}

@inline
function isLiveAt(index: u32): bool {
  return load<Record>(attachmentAt(index)).isAt(load<u32>(attachmentAt(index), 4));
}

export function isAttached(array: Record): bool {
  for (let index: u32 = 0; index < count; index++) {
    if (load<Record>(attachmentAt(index)) == array && isLiveAt(index)) return true;
  }
  return false;
}

/** If the list is full, the array's I/O stays with the service thread. */
export function attachSource(record: usize, generation: u32): void {
  let index: u32 = 0;
  while (index < count && isLiveAt(index)) index++;
  if (index == MAX_ATTACHMENTS) return;
  store<Record>(attachmentAt(index), asRecord(record));
  store<u32>(attachmentAt(index), generation, 4);
  count = max(count, index + 1);
}
