// Instructions on vectors of one float type, and how every other type of cell gets into one.
import type { TypedArrayClass } from '../../base/typed-arrays.js';
import type { Operation } from './program.js';
import { ADD, type Code, F32_FROM_F64, I64_LOAD, access, int, simd, vector } from './wasm.js';

/** SIMD opcodes, for float32 and float64. */
const OPCODES = {
  add: [0xe4, 0xf0],
  sub: [0xe5, 0xf1],
  mul: [0xe6, 0xf2],
  div: [0xe7, 0xf3],
  neg: [0xe1, 0xed],
  min: [0xe8, 0xf4],
  max: [0xe9, 0xf5],
  abs: [0xe0, 0xec],
  sqrt: [0xe3, 0xef],
  floor: [0x68, 0x75],
  eq: [0x41, 0x47],
  ne: [0x42, 0x48],
  lt: [0x43, 0x49],
  gt: [0x44, 0x4a],
  le: [0x45, 0x4b],
  ge: [0x46, 0x4c],
  not: [0x4d, 0x4d],
  and: [0x4e, 0x4e],
  or: [0x50, 0x50],
  select: [0x52, 0x52],
  andNot: [0x4f, 0x4f],
  pmin: [0xea, 0xf6],
  pmax: [0xeb, 0xf7],
  splat: [0x13, 0x14],
  replaceLane: [0x20, 0x22],
  storeLane: [0x5a, 0x5b],
  fromInt32: [0xfa, 0xfe],
  fromUint32: [0xfb, 0xff],
} satisfies Record<Operation, number[]> & Record<string, number[]>;

/** Loads of exactly this many bytes, into the low end of a vector. */
const LOADS: Readonly<Record<number, number>> = { 1: 0x07, 2: 0x08, 4: 0x5c, 8: 0x5d, 16: 0x00 };
const [STORE, DEMOTE, PROMOTE, F64_SPLAT] = [0x0b, 0x5e, 0x5f, 0x14].map(simd);
const JOIN_LOW_HALVES = [simd(0x0d), 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23];

/**
 * For accesses of part of a vector. If one has an offset of its own, Node 20 keeps that offset in a register, also for
 * the whole vectors that share it, and soon has none left.
 */
const plus = (address: Code, byteOffset: number): Code => [address, int(byteOffset), ADD];

export class Lanes {
  readonly count: number;
  readonly #isDouble: boolean;

  constructor(readonly bytes: number) {
    this.count = 16 / bytes;
    this.#isDouble = bytes === 8;
  }

  op(name: keyof typeof OPCODES): Code {
    return simd(OPCODES[name][+this.#isDouble]);
  }

  number(value: number): Code {
    return vector(new (this.#isDouble ? Float64Array : Float32Array)(this.count).fill(value));
  }

  /** Rounds an f64, and puts it in every lane. */
  splat(double: Code): Code {
    return [double, this.#isDouble ? [] : F32_FROM_F64, this.op('splat')];
  }

  /** `start`, `start + 1` and so on, each rounded once. `start` is an f64. */
  ramp(start: Code): Code {
    const steps = (lane: number): Code => vector(Float64Array.of(lane, lane + 1));
    return this.#fromDoubles(this.count, (lane) => [start, F64_SPLAT, steps(lane), simd(OPCODES.add[1])]);
  }

  /** Loads `cells` cells and not a byte more, and rounds each once. `cells` is 1 or `count`. */
  load(type: TypedArrayClass, cells: number, address: Code, byteOffset: number): Code {
    const size = type.BYTES_PER_ELEMENT;
    const raw = (n: number, lane = 0): Code =>
      n * size === 16
        ? [address, access(simd(LOADS[16]), byteOffset + lane * size)]
        : [plus(address, byteOffset + lane * size), access(simd(LOADS[n * size]), 0)];
    if (type.name === 'Float32Array') return [raw(cells), this.#isDouble ? PROMOTE : []];
    if (type.name === 'Float64Array') return this.#fromDoubles(cells, (lane) => raw(Math.min(cells, 2), lane));
    const isUnsigned = type.name.includes('Uint');
    if (size === 8) {
      // No vector instruction converts these.
      const convert = (this.#isDouble ? 0xb9 : 0xb4) + +isUnsigned;
      return Array.from({ length: cells }, (_, lane) => [
        [address, access(I64_LOAD, byteOffset + lane * size), convert],
        lane ? [this.op('replaceLane'), lane] : this.op('splat'),
      ]);
    }
    const [to16, to32] = (isUnsigned ? [0x89, 0xa9] : [0x87, 0xa7]).map(simd);
    const convert = this.op(isUnsigned && size === 4 ? 'fromUint32' : 'fromInt32');
    return [raw(cells), size < 2 ? to16 : [], size < 4 ? to32 : [], convert];
  }

  store(cells: number, address: Code, byteOffset: number, value: Code): Code {
    if (cells > 1) return [address, value, access(STORE, byteOffset)];
    return [plus(address, byteOffset), value, access(this.op('storeLane'), 0), 0];
  }

  /** `pair(lane)` gives two f64s, from that lane on. */
  #fromDoubles(cells: number, pair: (lane: number) => Code): Code {
    if (this.#isDouble) return pair(0);
    return [pair(0), DEMOTE, cells > 2 ? [pair(2), DEMOTE, JOIN_LOW_HALVES] : []];
  }
}
