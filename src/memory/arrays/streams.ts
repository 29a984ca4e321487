// A range of a paged array as a web stream of bytes. Every piece is a copy, and no lease is held between two of them.
import { onAbort } from '../../base/abort.js';
import { Access } from '../../../assembly/base/abi.js';
import { type Bytes, toBytes } from '../../runtime/copy.js';
import { checkInteger, checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import type { TypedArray } from '../../base/typed-arrays.js';
import { detached, transferAsync } from '../transfer.js';
import { type WaitOptions, checkWaitOptions } from '../../runtime/waiting.js';
import { MiB } from '../../base/units.js';
import { Lookahead } from './lookahead.js';
import type { Chunked } from './chunks.js';

/** `timeout` applies to each wait for the array, and not to the other end of the stream. */
export interface ArrayStreamOptions extends WaitOptions {
  /** The range of elements; by default, all. */
  begin?: number;
  end?: number;
}

interface Streamed extends Chunked<TypedArray> {
  checkAlive(call: string): void;
  flushAsync(options?: WaitOptions): Promise<void>;
}

/** A position in a range, in bytes, so that a piece may end within an element. */
class Cursor {
  readonly wait: WaitOptions;
  readonly size: number;
  left: number;
  readonly ahead: Lookahead;
  private readonly end: number;
  private readonly chunkBytes: number;

  constructor(
    private readonly array: Streamed,
    options: ArrayStreamOptions,
    private readonly call: string,
  ) {
    const {
      begin = 0,
      end = array.length,
      timeout,
      signal,
    } = checkOptions('options', options, ['begin', 'end', 'timeout', 'signal']);
    const elementBytes = array.type.BYTES_PER_ELEMENT;
    checkInteger('begin', begin, 0, array.length);
    this.end = checkInteger('end', end, begin, array.length) * elementBytes;
    this.left = this.size = this.end - begin * elementBytes;
    this.chunkBytes = array.chunkLength * elementBytes;
    this.ahead = new Lookahead(array, Math.ceil(this.end / this.chunkBytes) - 1, 1);
    checkWaitOptions((this.wait = { timeout, signal }));
    array.checkAlive(call);
  }

  /** Moves all of `bytes`, or as many as the current chunk has, and returns how many. */
  async move(bytes: Uint8Array, access: Access): Promise<number> {
    const { array, chunkBytes } = this;
    checkWaitOptions(this.wait);
    const position = this.end - this.left;
    const index = Math.floor(position / chunkBytes);
    const chunk = array.chunk(index);
    const length = Math.min(bytes.length, this.leftInChunk);
    this.ahead.beginWait();
    await transferAsync(chunk, position % chunkBytes, bytes.subarray(0, length), access, this.call, this.wait);
    this.ahead.advance(index, chunk, access === Access.Read);
    this.left -= length;
    return length;
  }

  get leftInChunk(): number {
    return Math.min(this.left, this.chunkBytes - ((this.end - this.left) % this.chunkBytes));
  }
}

/** @internal */
export function readable(array: Streamed, options: ArrayStreamOptions): ReadableStream<Uint8Array> {
  const cursor = new Cursor(array, options, 'readable');
  return new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        if (!cursor.left) return controller.close();
        const piece = new Uint8Array(Math.min(cursor.leftInChunk, MiB));
        await cursor.move(piece, Access.Read);
        controller.enqueue(piece);
      },
      cancel: () => cursor.ahead.end(),
    },
    { highWaterMark: 0 },
  );
}

/** @internal */
export function writable(array: Streamed, options: ArrayStreamOptions): WritableStream<Bytes> {
  const cursor = new Cursor(array, options, 'writable');
  const { wait, size } = cursor;
  if (array.isReadOnly) throw invalidArgument(`writable cannot change ${array}, which is read-only.`);
  const miscount = (given: string): Error =>
    invalidArgument(
      `The stream into ${array} ${given} bytes, and its range takes exactly ${size}. Set begin and end to fit it.`,
    );

  async function write(piece: Bytes): Promise<void> {
    const bytes = toBytes('A piece of the stream', piece);
    const { length } = bytes;
    const given = (piece as TypedArray)[Symbol.toStringTag];
    if ((piece as TypedArray).BYTES_PER_ELEMENT && given !== 'Uint8Array' && given !== array.type.name) {
      throw invalidArgument(`The stream into ${array} takes bytes or a ${array.type.name}, not a ${given}.`);
    }
    if (length > cursor.left) throw miscount(`has at least ${size - cursor.left + length}`);
    for (let done = 0; done < length; done += await cursor.move(bytes.subarray(done), Access.Write)) {
      if (bytes.length !== length) throw detached('writable');
    }
  }

  // The signal must also end a pipe whose source has gone quiet.
  let stopListening = (): void => {};
  return new WritableStream<Bytes>({
    start(controller) {
      if (!wait.signal) return;
      stopListening = onAbort(wait.signal, () => {
        try {
          checkWaitOptions(wait);
        } catch (error) {
          controller.error(error);
        }
      });
    },
    write: (piece) =>
      write(piece).catch((error: unknown) => {
        stopListening();
        throw error;
      }),
    close() {
      stopListening();
      if (cursor.left) throw miscount(`ended after ${size - cursor.left}`);
      return array.flushAsync(wait);
    },
    abort: () => stopListening(),
  });
}
