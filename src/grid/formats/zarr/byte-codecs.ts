// The codecs from bytes to bytes.
import type { IHasher } from 'hash-wasm';
import { files } from '#files';
import { keepingAlive } from '../../../base/event-loop.js';
import { dataOf, joinBytes, roomFor } from '../cells.js';
import { packBlosc, unpackBlosc } from '../codecs/blosc.js';
import { storeLz4, unpackLz4 } from '../codecs/lz.js';
import { shuffle, unshuffle } from '../codecs/shuffle.js';
import { packZstd, unpackZstd } from '../codecs/zstd.js';
import { naming, unsupported } from '../errors.js';
import type { Deflation } from '../platform/files.js';
import { type Codec, type Json, malformed } from './metadata.js';
import type { Step } from './step.js';

/** `addedBytes` is left out by a compressor. */
type ByteCodec = Required<Omit<Step, 'name'>> & { readonly addedBytes?: number };
/** `limit` bounds what it decodes to, and `cellBytes` is the size of the array's cells. */
type Maker = (configuration: Json, limit: number, cellBytes: number) => ByteCodec;

const levelOf = (level: unknown, fallback: number): number => (Number.isInteger(level) ? (level as number) : fallback);
const wordBytes = (word: number): Uint8Array => new Uint8Array(Uint32Array.of(word).buffer);

const deflation =
  (format: Deflation): Maker =>
  ({ level }, limit) => ({
    decode: (bytes) => files.inflate(format, bytes, limit).catch(naming(`its ${format} data is damaged or too long`)),
    encode: (bytes) => files.deflate(format, bytes, levelOf(level, 1)),
  });

function checksum(name: string, polynomial: number, usualPlace: string): Maker {
  const create = async (): Promise<IHasher> =>
    keepingAlive((await import('../codecs/hashes.js')).createCRC32(polynomial));
  let hasher: Promise<IHasher> | undefined;
  const sumOf = async (bytes: Uint8Array): Promise<number> =>
    parseInt((await (hasher ??= create())).init().update(bytes).digest(), 16);
  return ({ location }) => {
    const isFirst = (location ?? usualPlace) === 'start';
    return {
      addedBytes: 4,
      async decode(bytes) {
        const rest = isFirst ? bytes.subarray(4) : bytes.subarray(0, -4);
        if (bytes.length >= 4 && dataOf(bytes).getUint32(isFirst ? 0 : rest.length, true) === (await sumOf(rest)))
          return rest;
        throw new Error(`its ${name} checksum is wrong`);
      },
      async encode(bytes, room) {
        const sum = await sumOf(bytes);
        const output = roomFor(bytes.length + 4, room);
        output.set(bytes, isFirst ? 4 : 0);
        dataOf(output).setUint32(isFirst ? 0 : bytes.length, sum, true);
        return output;
      },
    };
  };
}

const MAKERS: Record<string, Maker> = {
  gzip: /* @__PURE__ */ deflation('gzip'),
  zlib: /* @__PURE__ */ deflation('deflate'),
  crc32c: /* @__PURE__ */ checksum('crc32c', 0x82f63b78, 'end'),
  crc32: /* @__PURE__ */ checksum('crc32', 0xedb88320, 'start'),
  zstd: ({ level }, limit) => ({
    decode: (bytes, room) => unpackZstd(bytes, limit, room),
    encode: (bytes, room) => packZstd(bytes, levelOf(level, 0), room),
  }),
  blosc: ({ cname, clevel }, limit, cellBytes) => ({
    decode: (bytes, room) => unpackBlosc(bytes, limit, room),
    encode: (bytes) => packBlosc(bytes, cellBytes, cname === 'zstd' ? levelOf(clevel, 1) || 1 : 1),
  }),
  lz4: (_, limit) => ({
    decode(bytes, room) {
      const length = bytes.length > 4 ? dataOf(bytes).getUint32(0, true) : Infinity;
      if (length > limit) throw new Error(`its LZ4 data is damaged, or unpacks to more than ${limit} bytes`);
      const output = roomFor(length, room);
      unpackLz4(bytes.subarray(4), output);
      return output;
    },
    encode: (bytes) => joinBytes([wordBytes(bytes.length), storeLz4(bytes)]),
  }),
  shuffle({ elementsize }) {
    const size = Math.max(1, levelOf(elementsize, 4));
    if (size > 2 ** 16) malformed('elementsize', size);
    return {
      addedBytes: 0,
      decode: (bytes) => unshuffle(bytes, size, new Uint8Array(bytes.length)),
      encode: (bytes) => shuffle(bytes, size),
    };
  },
};

export function byteCodecOf({ name, configuration }: Codec, limit: number, cellBytes: number): ByteCodec {
  if (Object.hasOwn(MAKERS, name)) return MAKERS[name](configuration, limit, cellBytes);
  throw unsupported(`the codec '${name}' is not supported. Store the array with zstd, Blosc or gzip`);
}
