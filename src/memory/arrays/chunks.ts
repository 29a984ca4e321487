// Walks a range of a paged array, one leased chunk at a time, prefetching as it goes.
import { MAX_DEPTH } from '../../../assembly/pager/abi.js';
import { checkChoice, checkInteger } from '../../base/checks.js';
import type { TypedArray, TypedArrayClass } from '../../base/typed-arrays.js';
import { MemoryError } from '../../base/memory-error.js';
import { amended } from '../failures.js';
import { type Lease, type LeaseSet, acquire, acquireAsync } from '../lease.js';
import type { WaitOptions } from '../../runtime/waiting.js';
import { Lookahead } from './lookahead.js';
import { StandIn } from './stand-in.js';
import { type Chunk, Turn } from './turn.js';
import { Pageable } from '../pageable.js';

export interface ChunkOptions extends WaitOptions {
  /** As for a lease. By default `'write'`; a read-only array then lends copies, and throws if one is changed. */
  access?: 'read' | 'write' | 'overwrite';
  /** The range of elements to visit; by default, all. */
  begin?: number;
  end?: number;
}

/** @internal What a walk needs of its array. */
export interface Chunked<T extends TypedArray> {
  readonly type: TypedArrayClass<T>;
  readonly length: number;
  readonly chunkLength: number;
  readonly isReadOnly: boolean;
  chunk(index: number): Pageable;
}

const ACCESSES = ['read', 'write', 'overwrite'] as const;

/** @internal */
export class Walk<T extends TypedArray> {
  readonly first: number;
  readonly last: number;
  private readonly access: (typeof ACCESSES)[number];
  private readonly begin: number;
  private readonly end: number;
  private readonly wait: WaitOptions | undefined;
  private readonly ahead: Lookahead;
  private readonly standIn: StandIn | undefined;
  private lease: Lease | undefined = undefined;
  private turn: Turn<T> | undefined = undefined;

  constructor(
    private readonly array: Chunked<T>,
    options: ChunkOptions,
  ) {
    const { access = array.isReadOnly ? 'read' : 'write', begin = 0, end = array.length, timeout, signal } = options;
    this.wait = timeout === undefined && signal === undefined ? undefined : { timeout, signal };
    this.access = ACCESSES[checkChoice('access', access, ACCESSES)];
    this.begin = checkInteger('begin', begin, 0, array.length);
    this.end = checkInteger('end', end, begin, array.length);
    this.first = Math.floor(begin / array.chunkLength);
    this.last = begin === end ? -1 : Math.floor((end - 1) / array.chunkLength);
    this.ahead = new Lookahead(array, this.last, MAX_DEPTH);
    this.standIn = array.isReadOnly && options.access === undefined ? new StandIn() : undefined;
  }

  *[Symbol.iterator](): Generator<Chunk<T>, void, undefined> {
    for (let index = this.first; index <= this.last; index++) {
      const chunk = this.array.chunk(index);
      let goesOn = false;
      try {
        this.ahead.beginWait();
        this.lease = acquire(chunk.connection, this.setFor(index, chunk), this.wait, 'chunks');
        const copy = this.standIn?.replace(chunk, this.lease);
        if (copy) this.lease = acquire(chunk.connection, { overwrite: [copy] }, this.wait, 'chunks');
        yield this.beginTurn(index, chunk, copy);
        goesOn = true;
      } catch (error) {
        throw this.explain(error);
      } finally {
        try {
          this.endTurn(goesOn);
        } finally {
          // If the stack had no room for that, nobody else could end the lease.
          if (this.lease?.request) chunk.connection.core.abandon(this.lease.request);
        }
      }
    }
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Chunk<T>, void, undefined> {
    for (let index = this.first; index <= this.last; index++) {
      const chunk = this.array.chunk(index);
      let goesOn = false;
      try {
        this.ahead.beginWait();
        this.lease = await acquireAsync(chunk.connection, this.setFor(index, chunk), this.wait, 'chunksAsync');
        const copy = this.standIn?.replace(chunk, this.lease);
        if (copy) this.lease = await acquireAsync(chunk.connection, { overwrite: [copy] }, this.wait, 'chunksAsync');
        yield this.beginTurn(index, chunk, copy);
        goesOn = true;
      } catch (error) {
        throw this.explain(error);
      } finally {
        this.endTurn(goesOn);
      }
    }
  }

  private explain(error: unknown): unknown {
    if (!(error instanceof MemoryError) || error.code !== 'E_OUTOFMEMORY' || error.cause) return error;
    return amended(
      error,
      `Each turn holds a whole chunk, and chunkLength is ${this.array.chunkLength}: choose a smaller one, or use read and write.`,
    );
  }

  private isPartial(index: number): boolean {
    const { chunkLength, length } = this.array;
    return this.begin > index * chunkLength || this.end < Math.min(length, (index + 1) * chunkLength);
  }

  private setFor(index: number, chunk: Pageable): LeaseSet {
    const chunks = [chunk];
    if (this.access === 'read') return { read: chunks };
    return this.access === 'write' || this.isPartial(index) ? { write: chunks } : { overwrite: chunks };
  }

  private beginTurn(index: number, chunk: Pageable, copy: Pageable | undefined): Turn<T> {
    const { array } = this;
    const lease = this.lease!;
    if (copy) this.standIn!.fill(lease.view(copy));
    this.ahead.advance(index, chunk, this.access !== 'overwrite');
    const start = index * array.chunkLength;
    const begin = Math.max(start, this.begin);
    const end = Math.min(start + array.chunkLength, this.end);
    let data = lease.view(copy ?? chunk, array.type);
    if (this.isPartial(index)) {
      data = data.subarray(begin - start, end - start) as T;
      if (this.access === 'overwrite') new Uint8Array(data.buffer, data.byteOffset, data.byteLength).fill(0);
    }
    return (this.turn = new Turn(index, begin, end, data));
  }

  /** Also ends a turn that failed to begin. */
  private endTurn(goesOn: boolean): void {
    this.turn?.finish();
    try {
      this.standIn?.end();
    } finally {
      this.lease?.release();
      if (!goesOn) this.ahead.end();
    }
  }
}
