// Blosc's container, as c-blosc 1.x writes it.
//
//   0 version   2 flags   3 size of a cell   4 bytes unpacked   8 bytes in a block   12 bytes packed
//   16 where each block starts. A block is one stream, or one for each byte of a cell; a stream starts with its length.
import { files } from '#files';
import { KiB } from '../../../base/units.js';
import { dataOf, joinBytes, roomFor } from '../cells.js';
import { unpackBloscLz, unpackLz4, unpackSnappy } from './lz.js';
import { shuffle, unshuffle, unshuffleBits } from './shuffle.js';
import { packZstd, unpackZstd } from './zstd.js';

const enum Flag {
  Shuffled = 1,
  Copied = 2,
  BitShuffled = 4,
  Unsplit = 16,
}

const HEADER_BYTES = 16;
const VERSION = 2;
const ZSTD = 4;
const MAX_SPLITS = 16;
const MIN_SPLIT_BYTES = 128;
const WRITTEN_BLOCK_BYTES = 256 * KiB;

function setExactly(output: Uint8Array, bytes: Uint8Array): void {
  if (bytes.length !== output.length) throw new Error('a Blosc block of it has the wrong length');
  output.set(bytes);
}

/** By the top three bits of the flags. */
const FORMATS: ((input: Uint8Array, output: Uint8Array) => void | Promise<void>)[] = [
  unpackBloscLz,
  unpackLz4,
  unpackSnappy,
  async (input, output) => setExactly(output, await files.inflate('deflate', input, output.length)),
  (input, output) => setExactly(output, unpackZstd(input, output.length, output)),
];

export async function unpackBlosc(input: Uint8Array, limit: number, room?: Uint8Array): Promise<Uint8Array> {
  const data = dataOf(input);
  const wordAt = (at: number): number => {
    if (at + 4 > input.length) throw new Error('its Blosc data is cut short');
    return data.getUint32(at, true);
  };
  const [[version, , flags, size], length, blockBytes, packed] = [input, wordAt(4), wordAt(8), wordAt(12)];
  const unpack = FORMATS[flags >> 5];
  if (version !== VERSION || !unpack || !size || !blockBytes) throw new Error('it has no header of Blosc 1');
  if (packed !== input.length) throw new Error(`it has ${input.length} bytes, and its Blosc header says ${packed}`);
  if (length > limit) throw new Error(`it unpacks to ${length} bytes, and can have at most ${limit}`);
  const output = roomFor(length, room);
  if (flags & Flag.Copied) return (setExactly(output, input.subarray(HEADER_BYTES)), output);
  const isShuffled = flags & Flag.Shuffled && size > 1;
  const shuffled = (isShuffled || flags & Flag.BitShuffled) && new Uint8Array(Math.min(length, blockBytes));
  const isSplit = !(flags & Flag.Unsplit) && size <= MAX_SPLITS && blockBytes / size >= MIN_SPLIT_BYTES;
  for (let begin = 0, index = 0; begin < length; begin += blockBytes, index++) {
    const block = output.subarray(begin, begin + blockBytes);
    const target = shuffled ? shuffled.subarray(0, block.length) : block;
    const streamBytes = isSplit && block.length === blockBytes ? blockBytes / size : block.length;
    for (let at = 0, from = wordAt(HEADER_BYTES + 4 * index); at < block.length; at += streamBytes) {
      const end = from + 4 + wordAt(from);
      if (end > input.length || streamBytes % 1) throw new Error('its Blosc data is damaged');
      const [stream, part] = [input.subarray(from + 4, end), target.subarray(at, at + streamBytes)];
      if (stream.length === part.length) part.set(stream);
      else await unpack(stream, part);
      from = end;
    }
    if (shuffled) (isShuffled ? unshuffle : unshuffleBits)(target, size, block);
  }
  return output;
}

/** Shuffles, and packs with zstd. Readers go by the header, whatever the array's metadata names. */
export function packBlosc(input: Uint8Array, size: number, level: number): Uint8Array {
  const blockBytes = Math.min(input.length, WRITTEN_BLOCK_BYTES);
  const count = Math.ceil(input.length / blockBytes);
  const words = new Uint32Array(HEADER_BYTES / 4 + count);
  const pieces: Uint8Array[] = [new Uint8Array(words.buffer)];
  let end = words.byteLength;
  for (let index = 0; index < count; index++) {
    const block = shuffle(input.subarray(index * blockBytes, (index + 1) * blockBytes), size);
    const packed = packZstd(block, level);
    const stream = packed.length < block.length ? packed : block;
    words[HEADER_BYTES / 4 + index] = end;
    pieces.push(new Uint8Array(Uint32Array.of(stream.length).buffer), stream);
    end += 4 + stream.length;
  }
  const isCopied = end > HEADER_BYTES + input.length;
  words.set([input.length, blockBytes, isCopied ? HEADER_BYTES + input.length : end], 1);
  pieces[0].set([VERSION, 1, (ZSTD << 5) | Flag.Unsplit | (isCopied ? Flag.Copied : Flag.Shuffled), size]);
  return joinBytes(isCopied ? [pieces[0].subarray(0, HEADER_BYTES), input] : pieces);
}
