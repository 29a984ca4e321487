// Carries out the commands that change tile mappings. Needs the lock.
import { Status } from '../../base/abi';
import { allocateBlock } from '../../tables/arena';
import { pageAt } from '../../tables/header';
import { Record } from '../../tables/record';
import { MAPPING_BYTES, Mapping, mappingOf, setMapping } from '../tiles';
import { Action, Cause } from './abi';
import { Queue } from './command';
import { fault } from './fault';

const PIECE_TILES: u32 = 1024;

/** Does the next piece of the queue's command. Returns `Done`, `Again` or `Removed`. */
export function changeMappings(queue: Queue): Status {
  const submission = queue.first!;
  const command = submission.command;
  const action = <Action>command.action;
  const saves = action == Action.SaveTiles;
  const tiles = saves ? command.source : command.target;
  const other = saves ? command.target : command.source;
  const resource = tiles.object;
  if (!tiles.isAlive) return fault(queue, Cause.Destroyed, resource, tiles.generation, tiles.offset);
  if (saves && !submission.snapshot) submission.snapshot = allocateBlock(<usize>pageAt(other.size) * MAPPING_BYTES);
  let hasRoom = !saves || submission.snapshot != 0;

  const count = pageAt(tiles.size);
  const end = min(count, <u32>submission.done + PIECE_TILES);
  for (let index = <u32>submission.done; hasRoom && index < end; index++) {
    const tile = pageAt(tiles.offset) + index;
    const otherTile = pageAt(other.offset) + (other.size < tiles.size ? 0 : index);
    const saved = changetype<Mapping>(submission.snapshot + <usize>otherTile * MAPPING_BYTES);
    if (saves) {
      const mapping = mappingOf(resource, tile);
      if (mapping) memory.copy(changetype<usize>(saved), changetype<usize>(mapping), MAPPING_BYTES);
    } else if (action == Action.RestoreTiles) {
      hasRoom = setMapping(resource, tile, saved.heap, saved.generation, saved.tile);
    } else {
      hasRoom = setMapping(resource, tile, changetype<Record | null>(other.record), other.generation, otherTile);
    }
  }
  if (!hasRoom) return fault(queue, Cause.OutOfMemory, resource, tiles.generation, tiles.offset);
  submission.done = end;
  return end == count ? Status.Done : Status.Again;
}
