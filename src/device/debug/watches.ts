// Finds stray writes. While nobody may write to a frame, it is watched: its snapshot holds what it should, and any
// difference is a finding. Whoever gains the right to write ends the watch first. No lock is held while bytes are
// copied or compared:
//
//   - A watch's state is 0, an even version while its snapshot is being made, or an odd one once it is. Versions are
//     not reused.
//   - A watcher sets the state and then looks for writers; a writer shows in the core's tables and then clears the
//     state.
//   - So a difference counts only if the state, and the frame's mark, are the same after the comparison as before.
import { platform } from '#platform';
import { type Kind, PAGE_BYTES } from '../../../assembly/base/abi.js';
import { Mark } from '../../../assembly/debug/abi.js';
import type { ObservedMemory } from '../../runtime/observer.js';
import type { DebugMessageId } from '../../base/debug-message.js';
import { nounOf } from '../../memory/describe.js';
import type { Bytes } from './boxes.js';
import { Header, type State, WATCHES_START, WATCH_BYTES } from './state.js';

/** Why nobody may write. */
export const enum Reason {
  /** Its maps may, but must say where when they end. */
  Mapped,
  Unmapped,
  ReadLease,
  Released,
  Destroyed,
}

const FINDINGS: readonly (readonly [DebugMessageId, string])[] = [
  [
    'write-outside-range',
    'outside the range given to unmap. The byte is kept, but tools for Direct3D would miss it: widen the range',
  ],
  ['write-after-unmap', 'after its last unmap. Keep it mapped for as long as the view is in use'],
  ['write-through-read-lease', "through a read lease, so paging may lose the byte. Acquire it with 'write'"],
  ['write-after-release', 'after its lease was released. Keep the lease for as long as the view is in use'],
  ['write-after-destroy', 'after it was destroyed. Drop its views before destroying it'],
];

/**
 * Positions of a watch's words, which its object's name follows. `Origin`, `Begin` and `End` count from the first
 * frame.
 */
const enum Field {
  State,
  /** 1 while a thread writes to the snapshot or to the words below. */
  IsTaken,
  Reason,
  Record,
  Generation,
  Kind,
  Origin,
  Begin,
  End,
  NameLength,
  Name,
}

const WATCH_WORDS = WATCH_BYTES / 4;
const MAX_NAME_LENGTH = (WATCH_WORDS - Field.Name) * 2;

/** Bytes of the object in a record. */
export interface Span extends Bytes {
  readonly record: number;
}

/** Bytes [begin, end), counted from the first frame. */
export type Extent = readonly [begin: number, end: number];

export const wholeOf = ({ record, size }: { record: number; size: number }): Span => ({ record, begin: 0, end: size });

export class Watches {
  readonly everything: Extent;
  private readonly words: Uint32Array;
  private readonly names: Uint16Array;
  private readonly firstFrame: number;
  private readonly marks: Uint8Array;
  private readonly frames: Uint8Array;
  private readonly snapshots: Uint8Array;
  private readonly frameWords: Int32Array;
  private readonly snapshotWords: Int32Array;

  constructor(private readonly state: State) {
    const { connection, tables, buffer, frameCount, snapshotStart } = state;
    const bytes = frameCount * PAGE_BYTES;
    this.everything = [0, bytes];
    this.words = new Uint32Array(buffer, WATCHES_START, frameCount * WATCH_WORDS);
    this.names = new Uint16Array(buffer, WATCHES_START, frameCount * WATCH_WORDS * 2);
    this.firstFrame = tables.firstFrame() >>> 0;
    this.marks = new Uint8Array(connection.buffer, tables.firstMark() >>> 0, frameCount);
    this.frames = new Uint8Array(connection.buffer, this.firstFrame, bytes);
    this.snapshots = new Uint8Array(buffer, snapshotStart, bytes);
    this.frameWords = new Int32Array(connection.buffer, this.firstFrame, bytes / 4);
    this.snapshotWords = new Int32Array(buffer, snapshotStart, bytes / 4);
  }

  /** Where a span is just now. It is empty if its object has no frames, or the device is removed. */
  extentOf({ record, begin, end }: Span): Extent {
    if (this.state.connection.removal) return [0, 0];
    const origin = (this.state.tables.pointerOf(record) >>> 0) - this.firstFrame;
    return origin >= 0 && origin + end <= this.everything[1] ? [origin + begin, origin + end] : [0, 0];
  }

  /**
   * Starts watching a span in the name of `object`, unless someone may write to it.
   * `generation` is that of the record of the span.
   */
  watch(object: ObservedMemory, span: Span, reason: Reason, generation = object.generation): void {
    const { state } = this;
    const { tables } = state;
    const version = this.nextVersion();
    const isClosed = (): boolean => this.isClosed(span, reason === Reason.Mapped ? 1 : 0);
    let extent = this.extentOf(span);
    const taken: number[] = [];
    this.check(extent);
    const mayCopy = state.locked(() => {
      if (!tables.exists(span.record, generation) || !isClosed()) return false;
      extent = this.extentOf(span);
      this.forEachFrame(extent, (frame, begin) => {
        if (!tables.isAtHand(span.record, span.begin + begin - extent[0]) || !this.take(frame, version)) return;
        this.marks[frame] = Mark.Watched;
        taken.push(frame);
      });
      return isClosed();
    });
    for (const frame of taken) this.complete(frame, mayCopy ? version : 0, object, extent, reason);
  }

  /**
   * Watches what is in quarantine of an object that was just destroyed at this extent. Needs the lock to be still held.
   */
  watchPoisoned(object: ObservedMemory, extent: Extent): void {
    const version = this.nextVersion();
    this.forEachFrame(extent, (frame) => {
      if (this.marks[frame] === Mark.Quarantined && this.take(frame, version)) {
        this.complete(frame, version, object, extent, Reason.Destroyed);
      }
    });
  }

  /**
   * Reports the first stray write to each object in these frames. Maps that have not ended are left for
   * `checkEndedMap`.
   */
  check(extent: Extent): void {
    this.compare(extent, (frame) =>
      this.field(frame, Field.Reason) === Reason.Mapped ? 0 : this.field(frame, Field.State),
    );
  }

  /** After an Unmap: if it was the last, whatever no written range has covered is a finding. */
  checkEndedMap(span: Span): void {
    const extent = this.extentOf(span);
    const versions = new Map<number, number>();
    this.forEachFrame(extent, (frame) => versions.set(frame, this.versionOfMap(frame, span.record)));
    if (this.state.locked(() => this.isClosed(span, 0))) this.compare(extent, (frame) => versions.get(frame)!);
  }

  /**
   * Ends watches, as bytes are about to be written by right. Those of the maps of `mappedRecord` go on, under a new
   * version.
   */
  end(extent: Extent, mappedRecord = 0): void {
    this.forEachFrame(extent, (frame) => {
      const version = this.versionOfMap(frame, mappedRecord);
      if (!version || !this.swap(frame, version, this.nextVersion() + 1))
        Atomics.store(this.words, frame * WATCH_WORDS, 0);
    });
  }

  /** Suspends all findings, on every thread. The function that it returns resumes them, given what was written. */
  beginUntrackedWrite(): (written: readonly Extent[]) => void {
    Atomics.add(this.state.header, Header.UntrackedWrites, 1);
    return (written) => {
      for (const extent of written) this.end(extent);
      Atomics.sub(this.state.header, Header.UntrackedWrites, 1);
    };
  }

  /**
   * Accepts the writes to a span of a mapped resource.
   * Returns how far apart the first and last lie, or undefined if that is unknown.
   */
  accept(span: Span): number | undefined {
    const extent = this.extentOf(span);
    let [first, last, isKnown] = [Infinity, -1, extent[1] > 0];
    this.forEachFrame(extent, (frame, begin, end) => {
      if (!this.versionOfMap(frame, span.record) || !this.tryTake(frame)) {
        isKnown = false;
        return Atomics.store(this.words, frame * WATCH_WORDS, 0);
      }
      const changed = this.firstDifference(begin, end);
      if (changed >= 0) {
        first = Math.min(first, changed);
        for (last = end - 1; last > changed && this.frames[last] === this.snapshots[last];) last--;
        this.copy(changed, end);
      }
      this.release(frame);
    });
    return isKnown ? Math.max(0, last + 1 - first) : undefined;
  }

  private isClosed({ record, begin, end }: Span, ownMaps: number): boolean {
    const { state } = this;
    return (
      !state.hasUntrackedWrites &&
      !state.tables.isOpenToThreads(record, begin, end, ownMaps) &&
      !state.tables.isOpenToQueues(record, begin, end)
    );
  }

  /** `versionOf` gives the state under which to compare a frame, or 0 not to. */
  private compare(extent: Extent, versionOf: (frame: number) => number): void {
    const { reporter } = this.state;
    let reported = -1;
    this.forEachFrame(extent, (frame) => {
      const version = this.field(frame, Field.State);
      if (!(version & 1) || versionOf(frame) !== version || this.marks[frame] < Mark.Watched) return;
      const at = this.firstDifference(this.field(frame, Field.Begin), this.field(frame, Field.End));
      if (at < 0) return;
      const origin = this.field(frame, Field.Origin);
      const [id, advice] = FINDINGS[this.field(frame, Field.Reason)];
      const noun = nounOf(this.field(frame, Field.Kind) as Kind);
      const nameStart = (frame * WATCH_WORDS + Field.Name) * 2;
      const name = String.fromCharCode(
        ...this.names.subarray(nameStart, nameStart + this.field(frame, Field.NameLength)),
      );
      if (
        Atomics.load(this.marks, frame) < Mark.Watched ||
        this.state.hasUntrackedWrites ||
        !this.swap(frame, version, 0)
      )
        return;
      const offset = at - origin;
      if (origin !== reported) {
        reporter.error(
          id,
          { name, record: this.field(frame, Field.Record), generation: this.field(frame, Field.Generation) },
          `Byte ${offset} of ${name ? `${noun} '${name}'` : `an unnamed ${noun}`} was written ${advice}.`,
          { offset },
        );
      }
      reported = origin;
    });
  }

  private firstDifference(begin: number, end: number): number {
    const { frames, snapshots, frameWords: a, snapshotWords: b } = this;
    let at = begin;
    while (at < end && at % 4 && frames[at] === snapshots[at]) at++;
    if (at % 4 === 0) {
      let i = at >>> 2;
      for (const last = (end >>> 2) - 4; i <= last; i += 4) {
        if ((a[i] ^ b[i]) | (a[i + 1] ^ b[i + 1]) | (a[i + 2] ^ b[i + 2]) | (a[i + 3] ^ b[i + 3])) break;
      }
      at = i * 4;
    }
    while (at < end && frames[at] === snapshots[at]) at++;
    return at < end ? at : -1;
  }

  private copy(begin: number, end: number): void {
    platform.copy(this.snapshots.subarray(begin, end), this.frames.subarray(begin, end));
  }

  /**
   * Makes the snapshot of a frame that was taken under `version`, and lets go of it. With version 0 it only lets go.
   */
  private complete(
    frame: number,
    version: number,
    { record, generation, kind, name }: ObservedMemory,
    [origin, last]: Extent,
    reason: Reason,
  ): void {
    if (version) {
      const [begin, end] = [Math.max(origin, frame * PAGE_BYTES), Math.min(last, (frame + 1) * PAGE_BYTES)];
      const at = frame * WATCH_WORDS;
      const nameLength = Math.min(name.length, MAX_NAME_LENGTH);
      this.words.set([reason, record, generation, kind, origin, begin, end, nameLength], at + Field.Reason);
      for (let i = 0; i < nameLength; i++) this.names[(at + Field.Name) * 2 + i] = name.charCodeAt(i);
      this.copy(begin, end);
      this.swap(frame, version, version + 1);
    }
    this.release(frame);
  }

  private versionOfMap(frame: number, record: number): number {
    const version = this.field(frame, Field.State);
    const isOfMap =
      this.field(frame, Field.Reason) === Reason.Mapped && this.field(frame, Field.Record) === record >>> 0;
    return version & 1 && isOfMap && this.marks[frame] === Mark.Watched ? version : 0;
  }

  private forEachFrame([begin, end]: Extent, visit: (frame: number, begin: number, end: number) => unknown): void {
    for (let frame = Math.floor(begin / PAGE_BYTES); begin < end; begin = ++frame * PAGE_BYTES) {
      visit(frame, begin, Math.min(end, (frame + 1) * PAGE_BYTES));
    }
  }

  private nextVersion(): number {
    return (Atomics.add(this.state.header, Header.LastVersion, 2) + 2) >>> 0;
  }

  private field(frame: number, field: Field): number {
    return Atomics.load(this.words, frame * WATCH_WORDS + field);
  }

  private swap(frame: number, from: number, to: number): boolean {
    return Atomics.compareExchange(this.words, frame * WATCH_WORDS, from, to) === from;
  }

  /** Whatever watch the frame had ends, even if another thread has it just now. */
  private take(frame: number, version: number): boolean {
    const isTaken = this.tryTake(frame);
    Atomics.store(this.words, frame * WATCH_WORDS, isTaken ? version : 0);
    return isTaken;
  }

  private tryTake(frame: number): boolean {
    return Atomics.exchange(this.words, frame * WATCH_WORDS + Field.IsTaken, 1) === 0;
  }

  private release(frame: number): void {
    Atomics.store(this.words, frame * WATCH_WORDS + Field.IsTaken, 0);
  }
}
