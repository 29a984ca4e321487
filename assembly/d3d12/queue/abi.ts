// What the queues' core and its TypeScript binding agree on. Both compilers read this file.
//
//   command    | action, verb, length | number | target | source |
//   box        | command | row bytes, height, depth, 0 | target surface | source surface |
//   reference  | record | generation | offset | size |
//   view       | reference | GPU address |
//
// command.ts does not compile if its structs disagree with these positions.
import { SurfaceWord } from '../texels/abi';

/** Positions in a `Reference`, in 32-bit words. */
export const enum ReferenceWord {
  Record = 0,
  Generation = 1,
  Offset = 2,
  OffsetHigh = 3,
  Size = 4,
  SizeHigh = 5,
  Count = 6,
}

export const REFERENCE_BYTES = ReferenceWord.Count * 4;
export const VIEW_BYTES = REFERENCE_BYTES + 8;

/**
 * Byte offsets in a command. Whatever its action, it writes at most the target's range and reads at most the source's.
 */
export const enum At {
  /** These three share the first word. */
  Action = 0,
  Verb = 1,
  Length = 2,
  Number = 4,
  Target = 8,
  Source = Target + REFERENCE_BYTES,
  /** A box's extent starts here. */
  End = Source + REFERENCE_BYTES,
  TargetSurface = End + 16,
  SourceSurface = TargetSurface + SurfaceWord.Count * 4,
  BoxEnd = SourceSurface + SurfaceWord.Count * 4,
}

/** Lists in one submission, whose records and generations pass through the scratch area. */
export const MAX_LISTS = 1024;

export const enum Action {
  Copy,
  CopyBox,
  /** Writes the low bytes of the source's offset. */
  Store,
  Timestamp,
  /** Checks the source, or the target if it has one, without moving a byte. */
  Use,
  /** Likewise for what the views in the source refer to. The target's offset is 1 if they are written through. */
  UseViews,
  /** Starts the list that is its target. */
  Begin,
  /** The target is a fence, and its offset the value. */
  Signal,
  /** Likewise. The source's offset becomes 1 if the fence is rewound after reaching the value. */
  Wait,
  /** Maps the target's tiles to the source's, which repeat if they are fewer. With no source it unmaps them. */
  MapTiles,
  /** Copies the source's mappings to the submission's snapshot. The target is their place in it, and its whole size. */
  SaveTiles,
  /** Copies mappings from the source's offset in the snapshot to the target. */
  RestoreTiles,
}

export function writesTarget(action: Action): boolean {
  return action == Action.Copy || action == Action.CopyBox || action == Action.Store || action == Action.Timestamp;
}

/** The others run under the lock. */
export function touchesMemory(action: Action): boolean {
  return writesTarget(action) || action == Action.Use || action == Action.UseViews;
}

export function changesTiles(action: Action): boolean {
  return action == Action.MapTiles || action == Action.SaveTiles || action == Action.RestoreTiles;
}

export const enum ListState {
  Open,
  Closed,
  /** Open, with an error to report. */
  Failing,
  Failed,
}

/** A queue's or list's `size` is its type, plus this for a queue that is stepped by hand. */
export const MANUAL = 4;

export const enum Cause {
  NotResident,
  Destroyed,
  Unmapped,
  OutOfMemory,
  OpenList,
  FailedList,
  WrongType,
}

/** Positions of the results of `describeFault`. */
export const enum FaultField {
  Cause,
  Address,
  /** The owner's `Kind`, or -1 if there is none or it is forgotten. */
  Kind,
  NameLength,
  /** The submissions made before the owner was evicted or destroyed, or -1. */
  Since,
  Submission,
  Verb,
  Number,
  Queue,
  QueueGeneration,
  List,
  ListGeneration,
  Count,
}
