// Finds stray writes. While nobody may write to a frame, it is watched: its shadow holds what it should, and any difference
// is a finding. Whoever gains the right to write ends the watch first. No lock is held while bytes are copied or compared:
//
//   - A watch's state is 0, an even ticket while its shadow is being made, or an odd one once it is. Tickets are not reused.
//   - A watcher sets the state and then looks for writers; a writer shows in the core's tables and then clears the state.
//   - So a difference counts only if the state, and the frame's mark, are the same after the comparison as before.
import { platform } from '#platform';
import { type Kind, PAGE_BYTES } from '../../assembly/abi.js';
import { Mark } from '../../assembly/debug/abi.js';
import { nounOf } from '../objects/describe.js';
import type { Pageable } from '../residency/pageable.js';
import type { DebugMessageId } from './message.js';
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
  ['write-outside-range', 'outside the range given to unmap. The byte is kept, but tools for Direct3D would miss it: widen the range'],
  ['write-after-unmap', 'after its last unmap. Keep it mapped for as long as the view is in use'],
  ['write-through-read-lease', "through a read lease, so paging may lose the byte. Acquire it with 'write'"],
  ['write-after-release', 'after its lease was released. Keep the lease for as long as the view is in use'],
  ['write-after-destroy', 'after it was destroyed. Drop its views before destroying it'],
];

/** Positions of a watch's words, which its object's name follows. `Origin`, `Begin` and `End` count from the first frame. */
const enum Field {
  State,
  /** 1 while a thread writes to the shadow or to the words below. */
  IsTaken,
  Reason,
  Record,
  Kind,
  Origin,
  Begin,
  End,
  NameLength,
  Name,
}

const WATCH_WORDS = WATCH_BYTES / 4;
const MAX_NAME_LENGTH = (WATCH_WORDS - Field.Name) * 2;

/** Bytes [begin, end) of the object in a record. */
export interface Span {
  readonly record: number;
  readonly begin: number;
  readonly end: number;
}

/** Bytes [begin, end), counted from the first frame. */
export type Extent = readonly [begin: number, end: number];

export const wholeOf = ({ record, size }: Pageable): Span => ({ record, begin: 0, end: size });

export class Watches {
  readonly everything: Extent;
  private readonly words: Uint32Array;
  private readonly names: Uint16Array;
  private readonly firstFrame: number;
  private readonly marks: Uint8Array;
  private readonly frames: Uint8Array;
  private readonly shadows: Uint8Array;
  private readonly frameWords: Int32Array;
  private readonly shadowWords: Int32Array;

  constructor(private readonly state: State) {
    const { connection, probe, buffer, frameCount, shadowStart } = state;
    const bytes = frameCount * PAGE_BYTES;
    this.everything = [0, bytes];
    this.words = new Uint32Array(buffer, WATCHES_START, frameCount * WATCH_WORDS);
    this.names = new Uint16Array(buffer, WATCHES_START, frameCount * WATCH_WORDS * 2);
    this.firstFrame = probe.firstFrame() >>> 0;
    this.marks = new Uint8Array(connection.buffer, probe.firstMark() >>> 0, frameCount);
    this.frames = new Uint8Array(connection.buffer, this.firstFrame, bytes);
    this.shadows = new Uint8Array(buffer, shadowStart, bytes);
    this.frameWords = new Int32Array(connection.buffer, this.firstFrame, bytes / 4);
    this.shadowWords = new Int32Array(buffer, shadowStart, bytes / 4);
  }

  /** Where a span is just now. It is empty if its object has no frames. */
  extentOf({ record, begin, end }: Span): Extent {
    const origin = (this.state.probe.pointerOf(record) >>> 0) - this.firstFrame;
    return origin >= 0 && origin + end <= this.everything[1] ? [origin + begin, origin + end] : [0, 0];
  }

  /**
   * Starts watching a span in the name of `object`, unless someone may write to it.
   * `generation` is that of the record of the span.
   */
  watch(object: Pageable, span: Span, reason: Reason, generation = object.generation): void {
    const { state } = this;
    const { probe } = state;
    const ticket = this.takeTicket();
    const isClosed = (): boolean => this.isClosed(span, reason === Reason.Mapped ? 1 : 0);
    let extent = this.extentOf(span);
    const taken: number[] = [];
    this.check(extent);
    const mayCopy = state.locked(() => {
      if (!probe.exists(span.record, generation) || !isClosed()) return false;
      extent = this.extentOf(span);
      this.forEachFrame(extent, (frame, begin) => {
        if (!probe.isAtHand(span.record, span.begin + begin - extent[0]) || !this.take(frame, ticket)) return;
        this.marks[frame] = Mark.Watched;
        taken.push(frame);
      });
      return isClosed();
    });
    for (const frame of taken) this.complete(frame, mayCopy ? ticket : 0, object, extent, reason);
  }

  /** Watches what is in quarantine of an object that was just destroyed at this extent. Needs the lock to be still held. */
  watchPoisoned(object: Pageable, extent: Extent): void {
    const ticket = this.takeTicket();
    this.forEachFrame(extent, (frame) => {
      if (this.marks[frame] === Mark.Quarantined && this.take(frame, ticket)) {
        this.complete(frame, ticket, object, extent, Reason.Destroyed);
      }
    });
  }

  /** Reports the first stray write to each object in these frames. Maps that have not ended are left for `checkEndedMap`. */
  check(extent: Extent): void {
    this.compare(extent, (frame) => (this.field(frame, Field.Reason) === Reason.Mapped ? 0 : this.field(frame, Field.State)));
  }

  /** After an Unmap: if it was the last, whatever no written range has covered is a finding. */
  checkEndedMap(span: Span): void {
    const extent = this.extentOf(span);
    const tickets = new Map<number, number>();
    this.forEachFrame(extent, (frame) => tickets.set(frame, this.ticketOfMap(frame, span.record)));
    if (this.state.locked(() => this.isClosed(span, 0))) this.compare(extent, (frame) => tickets.get(frame)!);
  }

  /** Ends watches, as bytes are about to be written by right. Those of the maps of `mappedRecord` go on, under a new ticket. */
  end(extent: Extent, mappedRecord = 0): void {
    this.forEachFrame(extent, (frame) => {
      const ticket = this.ticketOfMap(frame, mappedRecord);
      if (!ticket || !this.swap(frame, ticket, this.takeTicket() + 1)) Atomics.store(this.words, frame * WATCH_WORDS, 0);
    });
  }

  /**
   * Accepts the writes to a span of a mapped resource.
   * Returns how far apart the first and last lie, or undefined if that is unknown.
   */
  accept(span: Span): number | undefined {
    const extent = this.extentOf(span);
    let [first, last, isKnown] = [Infinity, -1, extent[1] > 0];
    this.forEachFrame(extent, (frame, begin, end) => {
      if (!this.ticketOfMap(frame, span.record) || !this.tryTake(frame)) {
        isKnown = false;
        return Atomics.store(this.words, frame * WATCH_WORDS, 0);
      }
      const changed = this.firstDifference(begin, end);
      if (changed >= 0) {
        first = Math.min(first, changed);
        for (last = end - 1; last > changed && this.frames[last] === this.shadows[last]; ) last--;
        this.copy(changed, end);
      }
      this.release(frame);
    });
    return isKnown ? Math.max(0, last + 1 - first) : undefined;
  }

  private isClosed({ record, begin, end }: Span, ownMaps: number): boolean {
    const { state } = this;
    return !state.hasUnannouncedWrites && !state.probe.isOpenToThreads(record, begin, end, ownMaps)
      && !state.probe.isOpenToQueues(record, begin, end);
  }

  /** `ticketOf` gives the state under which to compare a frame, or 0 not to. */
  private compare(extent: Extent, ticketOf: (frame: number) => number): void {
    const { reporter } = this.state;
    let reported = -1;
    this.forEachFrame(extent, (frame) => {
      const ticket = this.field(frame, Field.State);
      if (!(ticket & 1) || ticketOf(frame) !== ticket || this.marks[frame] < Mark.Watched) return;
      const at = this.firstDifference(this.field(frame, Field.Begin), this.field(frame, Field.End));
      if (at < 0) return;
      const origin = this.field(frame, Field.Origin);
      const [id, advice] = FINDINGS[this.field(frame, Field.Reason)];
      const noun = nounOf(this.field(frame, Field.Kind) as Kind);
      const nameStart = (frame * WATCH_WORDS + Field.Name) * 2;
      const name = String.fromCharCode(...this.names.subarray(nameStart, nameStart + this.field(frame, Field.NameLength)));
      if (Atomics.load(this.marks, frame) < Mark.Watched || this.state.hasUnannouncedWrites || !this.swap(frame, ticket, 0)) return;
      const offset = at - origin;
      if (origin !== reported) {
        reporter.error(
          id, { name }, `Byte ${offset} of ${name ? `${noun} '${name}'` : `an unnamed ${noun}`} was written ${advice}.`, { offset },
        );
      }
      reported = origin;
    });
  }

  private firstDifference(begin: number, end: number): number {
    const { frames, shadows, frameWords: a, shadowWords: b } = this;
    let at = begin;
    while (at < end && at % 4 && frames[at] === shadows[at]) at++;
    if (at % 4 === 0) {
      let i = at >>> 2;
      for (const last = (end >>> 2) - 4; i <= last; i += 4) {
        if ((a[i] ^ b[i]) | (a[i + 1] ^ b[i + 1]) | (a[i + 2] ^ b[i + 2]) | (a[i + 3] ^ b[i + 3])) break;
      }
      at = i * 4;
    }
    while (at < end && frames[at] === shadows[at]) at++;
    return at < end ? at : -1;
  }

  private copy(begin: number, end: number): void {
    platform.copy(this.shadows.subarray(begin, end), this.frames.subarray(begin, end));
  }

  /** Makes the shadow of a frame that was taken under `ticket`, and lets go of it. With ticket 0 it only lets go. */
  private complete(frame: number, ticket: number, { record, kind, name }: Pageable, [origin, last]: Extent, reason: Reason): void {
    if (ticket) {
      const [begin, end] = [Math.max(origin, frame * PAGE_BYTES), Math.min(last, (frame + 1) * PAGE_BYTES)];
      const at = frame * WATCH_WORDS;
      const nameLength = Math.min(name.length, MAX_NAME_LENGTH);
      this.words.set([reason, record, kind, origin, begin, end, nameLength], at + Field.Reason);
      for (let i = 0; i < nameLength; i++) this.names[(at + Field.Name) * 2 + i] = name.charCodeAt(i);
      this.copy(begin, end);
      this.swap(frame, ticket, ticket + 1);
    }
    this.release(frame);
  }

  private ticketOfMap(frame: number, record: number): number {
    const ticket = this.field(frame, Field.State);
    const isOfMap = this.field(frame, Field.Reason) === Reason.Mapped && this.field(frame, Field.Record) === record >>> 0;
    return ticket & 1 && isOfMap && this.marks[frame] === Mark.Watched ? ticket : 0;
  }

  private forEachFrame([begin, end]: Extent, visit: (frame: number, begin: number, end: number) => unknown): void {
    for (let frame = Math.floor(begin / PAGE_BYTES); begin < end; begin = ++frame * PAGE_BYTES) {
      visit(frame, begin, Math.min(end, (frame + 1) * PAGE_BYTES));
    }
  }

  private takeTicket(): number {
    return (Atomics.add(this.state.header, Header.Tickets, 2) + 2) >>> 0;
  }

  private field(frame: number, field: Field): number {
    return Atomics.load(this.words, frame * WATCH_WORDS + field);
  }

  private swap(frame: number, from: number, to: number): boolean {
    return Atomics.compareExchange(this.words, frame * WATCH_WORDS, from, to) === from;
  }

  /** Whatever watch the frame had ends, even if another thread has it just now. */
  private take(frame: number, ticket: number): boolean {
    const isTaken = this.tryTake(frame);
    Atomics.store(this.words, frame * WATCH_WORDS, isTaken ? ticket : 0);
    return isTaken;
  }

  private tryTake(frame: number): boolean {
    return Atomics.exchange(this.words, frame * WATCH_WORDS + Field.IsTaken, 1) === 0;
  }

  private release(frame: number): void {
    Atomics.store(this.words, frame * WATCH_WORDS + Field.IsTaken, 0);
  }
}
