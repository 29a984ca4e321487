// Carries out commands that touch memory, a piece at a time and without the lock.
import { PAGE_BYTES, Role } from '../../base/abi';
import { copyBytes, fillBytes } from '../../base/copy';
import { bytesOf, pageAt, pagesFor } from '../../tables/header';
import { now } from '../../tables/host';
import { unlock } from '../../tables/lock';
import { scratch } from '../../tables/thread';
import { copyBox } from '../texels/box';
import { Surface } from '../texels/surface';
import { LEAF_TILES, mappingOf } from '../tiles';
import { Action, At, REFERENCE_BYTES, VIEW_BYTES } from './abi';
import { Command, Reference, Submission, persists, queues } from './command';
import { enterPiece, locate, reach, sourceStart, targetStart, trouble } from './memory';

/** About as many bytes as a piece of a box takes. */
const PIECE_BYTES: u32 = 1 << 20;
/** What a step that moves no bytes counts as. */
export const STEP_COST: u32 = 1024;
/** Where in the scratch area a piece keeps its surfaces or its view. */
const WORKSPACE: usize = 512;

/** The work that the last piece took, in bytes. */
export let cost: u32 = 0;

@inline
function roomInPage(offset: u64): u64 {
  return PAGE_BYTES - (offset & (PAGE_BYTES - 1));
}

/** The last piece is not counted: if its thread stops before the command is seen to be done, it is repeated. */
@inline
function advance(submission: Submission, amount: u64, isLast: bool): bool {
  if (!isLast) submission.done += amount;
  return isLast;
}

function copyPiece(submission: Submission, command: Command): bool {
  const targetOffset = command.target.offset + submission.done;
  const sourceOffset = command.source.offset + submission.done;
  const left = command.target.size - submission.done;
  const size = <u32>min(left, min(roomInPage(targetStart + targetOffset), roomInPage(sourceStart + sourceOffset)));
  const from = locate(command.source, sourceOffset, false);
  const to = locate(command.target, targetOffset, true);
  if (trouble) return false;
  if (to && from) copyBytes(to, from, size);
  else if (to) fillBytes(to, 0, size);
  cost += size;
  return advance(submission, size, <u64>size == left);
}

function prepareSurface(at: usize, recorded: usize, reference: Reference, start: u64, y: u32, z: u32): Surface {
  const surface = changetype<Surface>(at);
  memory.copy(at, recorded, offsetof<Surface>());
  surface.address = start + reference.offset;
  surface.reference = changetype<usize>(reference);
  surface.y += y;
  surface.z += z;
  return surface;
}

/** `done` counts rows, through all the slices. */
function copyBoxPiece(submission: Submission, command: Command): bool {
  const box = changetype<usize>(command);
  const rowBytes = load<u32>(box, At.End),
    height = load<u32>(box, At.End + 4),
    depth = load<u32>(box, At.End + 8);
  const y = <u32>(submission.done % height),
    z = <u32>(submission.done / height);
  // A power of two keeps pieces in step with tiles and swizzles.
  const rows = min(height - y, max<u32>(4, PIECE_BYTES >> (32 - clz(rowBytes - 1))));
  const target = prepareSurface(scratch() + WORKSPACE, box + At.TargetSurface, command.target, targetStart, y, z);
  const source = prepareSurface(
    scratch() + WORKSPACE + offsetof<Surface>(),
    box + At.SourceSurface,
    command.source,
    sourceStart,
    y,
    z,
  );
  copyBox(target, source, rowBytes, rows, 1);
  if (trouble) return false;
  cost += min(rowBytes, PIECE_BYTES) * rows;
  return advance(submission, rows, y + rows == height && z + 1 == depth);
}

/** Targets are aligned to their size, so they lie in one page. */
function storeValue(command: Command): bool {
  const to = locate(command.target, command.target.offset, true);
  if (to && command.action == <u8>Action.Store) {
    store<u32>(to, <u32>command.source.offset);
  } else if (to && enterPiece()) {
    // Threads' clocks may differ by a little, and timestamps must not go back.
    store<u64>(to, (queues().lastTimestamp = max(queues().lastTimestamp, <u64>(now() * 1e6))));
    unlock();
  }
  return !trouble;
}

/** Checks that a range could be read and written: all of it at once or, if it is reserved, the tiles of one leaf. */
function usePiece(submission: Submission, reference: Reference): bool {
  if (!enterPiece()) return false;
  const object = reference.object;
  const first = pageAt(reference.offset);
  const end = pagesFor(reference.offset + reference.size);
  let tile = first + submission.tilesDone;
  if (
    reference.record &&
    persists(object, reference.generation) &&
    object.role == <u8>Role.Reserved &&
    end <= object.pageCount
  ) {
    const leafEnd = min(end, (tile | (LEAF_TILES - 1)) + 1);
    if (!mappingOf(object, tile)) tile = leafEnd;
    while (tile < leafEnd && !trouble) {
      reach(reference, max(reference.offset, bytesOf(tile)));
      tile += <u32>!trouble;
    }
  } else {
    reach(reference, reference.offset);
    if (!trouble) tile = end;
  }
  unlock();
  submission.tilesDone = tile == end ? 0 : tile - first;
  return tile == end;
}

function useViewPiece(submission: Submission, views: Reference): bool {
  const pointer = locate(views, views.offset + submission.done, false);
  const view = changetype<Reference>(scratch() + WORKSPACE);
  if (pointer) memory.copy(changetype<usize>(view), pointer, REFERENCE_BYTES);
  // A null view has no size.
  if (trouble || (pointer && view.size && !usePiece(submission, view))) return false;
  return advance(submission, VIEW_BYTES, submission.done + VIEW_BYTES == views.size);
}

/** Does the next piece of the submission's command, and returns true if that completed it. See `trouble`. */
export function executePiece(submission: Submission): bool {
  const command = submission.command;
  const action = <Action>command.action;
  cost = STEP_COST;
  if (action == Action.Copy) return copyPiece(submission, command);
  if (action == Action.CopyBox) return copyBoxPiece(submission, command);
  if (action == Action.UseViews) return useViewPiece(submission, command.source);
  if (action == Action.Use) return usePiece(submission, command.target.size ? command.target : command.source);
  return storeValue(command);
}
