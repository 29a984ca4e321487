// Keeps the chunks that a pass over an array is about to need on their way in.
import { Status } from '../../../assembly/base/abi.js';
import type { Pageable } from '../pageable.js';

/** How far it looks past chunks that are in memory. */
const MAX_HITS_AHEAD = 32;
/** A longer wait for a chunk says that more should have been in flight. */
const STALL_MS = 0.5;

/** @internal */
export class Lookahead {
  /** The chunks ahead that were not in memory, and the next to look at. */
  private readonly awaited: [index: number, chunk: Pageable][] = [];
  private horizon = 0;
  private stalls = 0;
  private waitedFrom = Infinity;

  /** Until the store has proved slow, at most `eagerness` chunks are on their way. */
  constructor(
    private readonly array: { chunk(index: number): Pageable },
    private readonly last: number,
    private readonly eagerness: number,
  ) {}

  /** Call before waiting for a chunk. */
  beginWait(): void {
    this.waitedFrom = performance.now();
  }

  /** Call once that chunk has arrived. A pass that does not read needs only room. */
  advance(index: number, current: Pageable, reads = true): void {
    const { awaited } = this;
    const { connection, record } = current;
    const { core } = connection;
    if (performance.now() - this.waitedFrom > STALL_MS) this.stalls++;
    while (awaited[0]?.[0] <= index) awaited.shift();
    const depth = Math.min(core.depthOf(record, this.stalls, reads ? this.eagerness : 0), this.last - index);
    if (!reads) return void (depth > 0 && core.makeRoomAhead(record, depth));
    const limit = Math.min(this.last, index + depth + MAX_HITS_AHEAD);
    for (this.horizon = Math.max(this.horizon, index + 1); this.horizon <= limit && awaited.length < depth;) {
      const chunk = this.array.chunk(this.horizon++);
      if (core.prefetch(chunk.record, chunk.generation) !== Status.Wait) continue;
      awaited.push([this.horizon - 1, chunk]);
      connection.needService();
    }
  }

  /** Takes back what a pass that ends early has asked for. */
  end(): void {
    for (const [, { connection, record, generation }] of this.awaited.splice(0))
      if (connection.isOpen) connection.core.cancelPrefetch(record, generation);
  }
}
