// What the debug layer reads of the work that queues have still to do. Needs the lock.
import { Kind, PAGE_BYTES, Role } from '../base/abi';
import { asRecord } from '../tables/record';
import { Action, changesTiles, writesTarget } from '../d3d12/queue/abi';
import { Command, queues } from '../d3d12/queue/command';
import { isPassable } from '../d3d12/queue/fence';
import { mappingOf } from '../d3d12/tiles';
import { NO_CHECKSUM } from './abi';
import { isAtHand, isBlank, overlaps, pointerOf } from './objects';

/**
 * Whether a command that has not finished may write to bytes [begin, end). With no record: whether one changes tile
 * mappings.
 */
function isPending(record: usize, begin: u64, end: u64): bool {
  for (let queue = queues().firstBusy; queue; queue = queue!.next) {
    for (let submission = queue.first; submission; submission = submission!.next) {
      for (let at = submission.at; at < submission.end; at += changetype<Command>(at).length) {
        const command = changetype<Command>(at);
        const target = command.target;
        if (!record && changesTiles(command.action)) return true;
        if (!record || !writesTarget(command.action) || !target.record) continue;
        const object = asRecord(record);
        if (target.object.role == <u8>Role.Reserved && object.memory.kind == <u8>Kind.Heap) return true;
        if (overlaps(object, begin, end, target.object, target.offset, target.size)) return true;
      }
    }
  }
  return false;
}

export function isOpenToQueues(record: usize, begin: f64, end: f64): bool {
  return isPending(record, <u64>begin, <u64>end);
}

export function areTilesChanging(): bool {
  return isPending(0, 0, 0);
}

/** Whether a wait holds back the submission with this number. */
export function isGated(record: usize, generation: u32, number: f64): bool {
  for (let queue = queues().firstBusy; queue; queue = queue!.next) {
    if (queue.record != record || queue.generation != generation) continue;
    for (let submission = queue.first; submission && <f64>submission.number < number; submission = submission!.next) {
      if (
        submission.at != submission.end &&
        submission.command.action == <u8>Action.Wait &&
        !isPassable(submission.command)
      ) {
        return true;
      }
    }
  }
  return false;
}

/** The record of the heap that a tile is mapped to, or 0. */
export function heapOfTile(record: usize, tile: u32): usize {
  const mapping = mappingOf(asRecord(record), tile);
  return mapping ? changetype<usize>(mapping.heap) : 0;
}

export function generationOfTile(record: usize, tile: u32): u32 {
  return mappingOf(asRecord(record), tile)!.generation;
}

/** Every step is a bijection of the state, so a change within one word always changes it. */
@inline
function mix(state: u64, word: u64): u64 {
  return rotl<u64>((state ^ word) * 0x9e3779b97f4a7c15, 29);
}

/** A checksum of bytes [begin, end), or `NO_CHECKSUM`. It goes on from the checksum `before`. */
export function checksumOf(record: usize, begin: f64, end: f64, before: f64): f64 {
  const start = asRecord(record).start;
  let state = <u64>before + 1;
  for (let offset = <u64>begin; offset < <u64>end;) {
    const isZero = isBlank(record, <f64>offset);
    if (!isZero && !isAtHand(record, <f64>offset)) return NO_CHECKSUM;
    let at = pointerOf(record) + <usize>offset;
    let left = min(<u64>end - offset, PAGE_BYTES - ((start + offset) % PAGE_BYTES));
    offset += left;
    for (; left >= 8; left -= 8, at += 8) state = mix(state, isZero ? 0 : load<u64>(at));
    for (; left; left--, at++) state = mix(state, isZero ? 0 : load<u8>(at));
  }
  return <f64>(mix(state, state >> 32) >> 11);
}
