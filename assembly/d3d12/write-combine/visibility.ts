// What other threads make of a thread's buffers: Unmap drains them, and queues cannot see into them. Needs no lock.
import { PAGE_BYTES } from '../../base/abi';
import { copyLine } from '../../base/copy';
import { Record } from '../../tables/record';
import { lastThreadId, threadAt } from '../../tables/thread';
import { Combiner, Line } from './state';

/** The buffers of thread `id` that hide bytes. Those of a thread that has left or died hide none. */
function hidingBuffers(id: u32): u32 {
  const thread = threadAt(id);
  const combiner = changetype<Combiner>(thread.combiner);
  const isInUse = thread.combiner != 0 && thread.isLive && combiner.incarnation == thread.incarnation;
  return isInUse && !atomic.load<u32>(combiner.drainWord) ? combiner.open : 0;
}

@inline
function lineOf(id: u32, open: u32): Line {
  return changetype<Combiner>(threadAt(id).combiner).lineAt(ctz(open));
}

/**
 * Drains every thread that has bytes of this resource, or of its heap, whose resources may share lines. Call before the
 * map ends, while the bytes cannot yet move.
 */
export function drainResource(resource: Record): void {
  for (let id = lastThreadId(); id; id--) {
    for (let open = hidingBuffers(id); open; open &= open - 1) {
      if (lineOf(id, open).meter.resource.memory != resource.memory) continue;
      atomic.store<u32>(changetype<Combiner>(threadAt(id).combiner).drainWord, 1);
    }
  }
}

/**
 * Tells whether any buffer hides bytes of the pinned frame. Given a `copy` of the frame, it also puts back there what
 * those bytes were before.
 */
export function undoBuffered(memory: Record, frame: usize, copy: usize): bool {
  let isAny = false;
  for (let id = lastThreadId(); id; id--) {
    for (let open = hidingBuffers(id); open; open &= open - 1) {
      const line = lineOf(id, open);
      const serial = atomic.load<u32>(changetype<usize>(line), offsetof<Line>('serial'));
      const offset = line.pointer - frame;
      if (offset >= <usize>PAGE_BYTES) continue;
      // A destroyed resource's lines stay open until their thread next drains, and its frames may be another's by now.
      const meter = line.meter;
      if (!meter.resource.isAt(meter.generation) || meter.resource.memory != memory) continue;
      isAny = true;
      if (!copy) continue;
      for (let mask = line.mask; mask; mask &= mask - 1) {
        store<u8>(copy + offset + <usize>ctz(mask), load<u8>(line.before + <usize>ctz(mask)));
      }
      // The buffer has gone on to another line meanwhile, so this one has drained.
      if (atomic.load<u32>(changetype<usize>(line), offsetof<Line>('serial')) != serial)
        copyLine(copy + offset, frame + offset);
    }
  }
  return isAny;
}
