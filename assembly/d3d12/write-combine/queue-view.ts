// The page that a queue reads in place of a frame whose bytes are partly still in write-combine buffers.
import { PAGE_BYTES } from '../../base/abi';
import { enter } from '../../pager/enter';
import { allocateBlock } from '../../tables/arena';
import { Record } from '../../tables/record';
import { stalled } from '../../tables/host';
import { unlock } from '../../tables/lock';
import { self } from '../../tables/thread';
import { undoBuffered } from './visibility';

/** Returns the pinned frame, or a copy that holds until this thread's next call. Call without the lock. */
export function withoutBuffered(object: Record, frame: usize): usize {
  if (!undoBuffered(object, frame, 0)) return frame;
  // The buffers' thread may have died unnoticed.
  stalled(0);
  const thread = self();
  if (!thread.pageCopy && enter()) {
    thread.pageCopy = allocateBlock(PAGE_BYTES);
    unlock();
  }
  // A buffer is always free to drain early.
  if (!thread.pageCopy) return frame;
  memory.copy(thread.pageCopy, frame, PAGE_BYTES);
  undoBuffered(object, frame, thread.pageCopy);
  return thread.pageCopy;
}
