import { Access, Kind, Result, Role } from '../../../assembly/base/abi.js';
import type { Bytes } from '../../runtime/copy.js';
import { checkInteger, checkOptions, show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { DeviceObject, type Identity } from '../device-object.js';
import type { ReadonlyView, TypedArray, TypedArrayClass } from '../../base/typed-arrays.js';
import { type Piece, transferPieces, transferPiecesAsync } from '../transfer.js';
import { Trait } from '../heap-types.js';
import { type WaitOptions, checkWaitOptions } from '../../runtime/waiting.js';
import { type ChunkOptions, Walk } from './chunks.js';
import { destroyArray, flush, flushAsync, flushUnlessEndedAsync } from './flush.js';
import { Lookahead } from './lookahead.js';
import { refuseIndexing } from './indexing.js';
import { attachSource, destroyAndSettle } from './sources.js';
import type { OpenSource } from '../../runtime/stores/store.js';
import { type ArrayStreamOptions, readable, writable } from './streams.js';
import { type Chunk, guardTurns } from './turn.js';
import { Pageable, PlainBuffer } from '../pageable.js';

function* withLookahead(pieces: Piece[], reads: boolean): Generator<Piece> {
  // Of the last chunk, only some pages may be needed.
  const ahead = new Lookahead({ chunk: (index) => pieces[index][0] }, pieces.length - 2, 0);
  try {
    for (const [index, piece] of pieces.entries()) {
      ahead.beginWait();
      yield piece;
      ahead.advance(index, piece[0], reads);
    }
  } finally {
    ahead.end();
  }
}

/** The pieces in turn, with those to come on their way if the store is slow. */
function inTurn(pieces: Piece[], reads: boolean): Iterable<Piece> {
  return pieces.length > 2 ? withLookahead(pieces, reads) : pieces;
}

let isGuarded = false;

/** Runs before the first array is made. At load, it would defeat tree-shaking. */
function guard(): void {
  isGuarded = true;
  // Reads and writes call this, and would otherwise inherit it through the proxy.
  ChunkedArray.prototype.checkAlive = DeviceObject.prototype.checkAlive;
  refuseIndexing(
    ChunkedArray.prototype,
    'A paged array',
    'Its shape is fixed, and read(), write() and chunks() reach its elements.',
  );
  guardTurns();
}

/** All of a paged array that needs nothing of Direct3D. */
export class ChunkedArray<T extends TypedArray = TypedArray> extends DeviceObject implements AsyncDisposable {
  /** @internal */
  readonly traits: number;
  readonly #type: TypedArrayClass<T>;
  readonly #length: number;
  readonly #chunkLength: number;

  /** @internal */
  constructor(identity: Identity, type: TypedArrayClass<T>, length: number, chunkLength: number, traits: number) {
    if (!isGuarded) guard();
    super(identity);
    this.#type = type;
    this.#length = length;
    this.#chunkLength = chunkLength;
    this.traits = traits;
  }

  get type(): TypedArrayClass<T> {
    return this.#type;
  }

  get length(): number {
    return this.#length;
  }

  /** The length of every chunk but the last, which may be shorter. */
  get chunkLength(): number {
    return this.#chunkLength;
  }

  get chunkCount(): number {
    return Math.ceil(this.#length / this.#chunkLength);
  }

  /** @internal */
  get kind(): Kind {
    return Kind.PagedArray;
  }

  get isReadOnly(): boolean {
    return (this.traits & Trait.ReadOnly) !== 0;
  }

  chunk(index: number): Pageable {
    const { connection } = this;
    let known = connection.parts.get(this) as Map<number, Pageable> | undefined;
    if (!known) connection.parts.set(this, (known = new Map()));
    let chunk = known.get(index);
    if (chunk) return chunk;
    checkInteger('The chunk index', index, 0, this.chunkCount - 1);
    const record = connection.core.chunkOfArray(this.record, this.generation, index);
    if (!record) throw this.goneError('chunk');
    const name = `${this.name || 'array'}[${index}]`;
    const size = Math.min(this.chunkLength, this.length - index * this.chunkLength) * this.type.BYTES_PER_ELEMENT;
    const identity = {
      connection,
      record,
      generation: connection.results[Result.Generation] | 0,
      name,
      isOwned: false,
    };
    chunk = this.wrapChunk(identity, size);
    known.set(index, chunk);
    return chunk;
  }

  /** Visits the chunks in order, each leased for its turn of the loop, while the next ones are paged in. */
  chunks(options: ChunkOptions & { access: 'read' }): IterableIterator<Chunk<ReadonlyView<T>>>;
  chunks(options?: ChunkOptions): IterableIterator<Chunk<T>>;
  chunks(options: ChunkOptions = {}): IterableIterator<Chunk<unknown>> {
    return this.walk(options)[Symbol.iterator]();
  }

  /** As `chunks`, for `for await`. */
  chunksAsync(options: ChunkOptions & { access: 'read' }): AsyncIterableIterator<Chunk<ReadonlyView<T>>>;
  chunksAsync(options?: ChunkOptions): AsyncIterableIterator<Chunk<T>>;
  chunksAsync(options: ChunkOptions = {}): AsyncIterableIterator<Chunk<unknown>> {
    return this.walk(options)[Symbol.asyncIterator]();
  }

  /** A stream of copies of the elements' bytes, which reads only as fast as they are taken. */
  readable(options: ArrayStreamOptions = {}): ReadableStream<Uint8Array> {
    return readable(this, options);
  }

  /** A stream that takes exactly the elements' bytes, in pieces of any size. Closing it flushes the array. */
  writable(options: ArrayStreamOptions = {}): WritableStream<Bytes> {
    return writable(this, options);
  }

  /** Fills `target` with the elements from `begin` on, and returns it. */
  read<Target extends T>(begin: number, target: Target): Target {
    transferPieces(this.split(begin, target, Access.Read, 'read'), Access.Read, 'read', inTurn);
    return target;
  }

  /** Copies `source` to the elements from `begin` on. */
  write(begin: number, source: T | ReadonlyView<T>): void {
    transferPieces(this.split(begin, source, Access.Write, 'write'), Access.Write, 'write', inTurn);
  }

  async readAsync<Target extends T>(begin: number, target: Target, options?: WaitOptions): Promise<Target> {
    await this.transferAsync(begin, target, Access.Read, 'readAsync', options);
    return target;
  }

  /** `source` must stay as it is until the promise settles. */
  writeAsync(begin: number, source: T | ReadonlyView<T>, options?: WaitOptions): Promise<void> {
    return this.transferAsync(begin, source, Access.Write, 'writeAsync', options);
  }

  /** Writes every change made so far, by any thread, to the array's file or source, and waits until it is durable. */
  flush(): void {
    flush(this);
  }

  flushAsync(options?: WaitOptions): Promise<void> {
    return flushAsync(this, options);
  }

  /** Flushes, and then destroys an array that was created here. It fails as `destroy` does. */
  async close(): Promise<void> {
    const loss = await flushUnlessEndedAsync(this);
    // Other tasks and threads may have written meanwhile.
    if (this.isOwned) await destroyAndSettle(this);
    if (loss) throw loss;
  }

  /**
   * Opens the array's source on this thread too: with `open`, or else with its module. This thread's blocking calls
   * then read and write it themselves, so that work such as decoding spreads over the threads. It must be synchronous.
   */
  attachSource<Options>(open?: OpenSource<Options>): Promise<void> {
    return attachSource(this, open);
  }

  /**
   * Flushes, and then ends the array and its chunks for every thread. If the flush fails, the array stays as it is.
   * Once a flush has reported writes that are lost for good, this ends the array and throws that again.
   */
  override destroy(): void {
    destroyArray(this);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal */
  protected wrapChunk(identity: Identity, size: number): Pageable {
    return new PlainBuffer(identity, Role.Pageable, size, this.traits);
  }

  private async transferAsync(
    begin: number,
    data: unknown,
    access: Access,
    call: string,
    options: WaitOptions | undefined,
  ): Promise<void> {
    checkWaitOptions(options);
    await transferPiecesAsync(this.split(begin, data, access, call), access, call, inTurn, options);
  }

  /** Splits a range at the chunks' edges. */
  private split(begin: number, data: unknown, access: Access, call: string): Piece[] {
    const { chunkLength, type } = this;
    const given = ArrayBuffer.isView(data) ? (data as T)[Symbol.toStringTag] : undefined;
    if (given !== type.name) {
      throw invalidArgument(`${call} on ${this} takes a ${type.name}, not ${given ? `a ${given}` : show(data)}.`);
    }
    const { buffer, byteOffset, length } = data as T;
    if (checkInteger('begin', begin, 0) + length > this.length) {
      throw invalidArgument(
        `${call} of ${length} elements at ${begin} passes the end of ${this}, which has ${this.length}.`,
      );
    }
    if (access === Access.Write && this.isReadOnly)
      throw invalidArgument(`${call} cannot change ${this}, which is read-only.`);
    this.checkAlive(call);
    const pieces: Piece[] = [];
    const elementBytes = type.BYTES_PER_ELEMENT;
    for (let done = 0; done < length;) {
      const index = Math.floor((begin + done) / chunkLength);
      const within = begin + done - index * chunkLength;
      const count = Math.min(length - done, chunkLength - within);
      const bytes = new Uint8Array(buffer, byteOffset + done * elementBytes, count * elementBytes);
      pieces.push([this.chunk(index), within * elementBytes, bytes]);
      done += count;
    }
    return pieces;
  }

  private walk(options: ChunkOptions): Walk<T> {
    return new Walk(this, checkOptions('options', options, ['access', 'begin', 'end', 'timeout', 'signal']));
  }
}
