// Finds every arena block that is in use. A recovery frees the others, and `validate` checks that there are none.
import { Role } from '../base/abi';
import { TOMBSTONE_COUNT, tombstoneAt } from '../tables/addresses';
import { beginKeeping, keepBlock } from '../tables/arena';
import { File } from '../tables/array';
import { shared } from '../tables/header';
import { Flag, recordAt } from '../tables/record';
import { keepLeaves } from '../tables/store-slots';
import { lastThreadId, threadAt } from '../tables/thread';

/** Needs the lock. */
export function keepAllBlocks(rebuilds: bool): void {
  beginKeeping(rebuilds);
  for (let index: u32 = 1; index <= shared().objectHighWater; index++) {
    const object = recordAt(index);
    if (object.role == <u8>Role.Free) continue;
    keepBlock(object.label);
    for (let block = object.data; block; block = object.has(Flag.Chained) ? load<usize>(block) : 0) keepBlock(block);
  }
  for (let age: u32 = 0; age < TOMBSTONE_COUNT; age++) keepBlock(tombstoneAt(age).label);
  for (let id: u32 = 1; id <= lastThreadId(); id++) {
    keepBlock(threadAt(id).combiner);
    keepBlock(threadAt(id).pageCopy);
  }
  for (let file = changetype<File | null>(shared().firstFile); file; file = file!.next)
    keepBlock(changetype<usize>(file));
  keepLeaves();
  keepBlock(shared().trace);
  Extension.keepBlocks();
}
