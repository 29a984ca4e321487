// Tells a raw file of heights from one that is read as the wrong type, or in the wrong byte order.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { type TypedArrayClass, makeView } from '../../base/typed-arrays.js';
import { swapBytes } from '../../grid/formats/cells.js';
import { RAW_TYPES, type RawLayout } from '../grids.js';
import type { RawOptions } from '../options.js';

type Reading = Pick<RawLayout, 'type' | 'byteOrder'>;

const WINDOWS = 64;
const WINDOW_BYTES = 1024;
const LIKELY_TYPES = ['float32', 'int16', 'float64', 'int32', 'uint8'] as const;
/** No unit puts heights outside these. */
const [TINY, WILD] = [1e-12, 1e12];
/** So many wild values may be marks for missing cells. */
const MAX_MARKS = 4;
/** Fewer cells may be smooth or rough by chance. */
const MIN_CELLS = 128;

function sampleOf(path: string, offset: number): Uint8Array[] {
  const file = openSync(path, 'r');
  try {
    const size = fstatSync(file).size - offset;
    const count = Math.min(WINDOWS, Math.ceil(size / WINDOW_BYTES));
    return Array.from({ length: count }, (_, index) => {
      const [bytes, start] = [new Uint8Array(WINDOW_BYTES), 8 * Math.floor((index * size) / count / 8)];
      return bytes.subarray(0, readSync(file, bytes, 0, WINDOW_BYTES, offset + start));
    });
  } finally {
    closeSync(file);
  }
}

function valuesOf(sample: Uint8Array[], { type, byteOrder }: Reading): number[] {
  const Type: TypedArrayClass = RAW_TYPES[type];
  return sample.flatMap((window) => {
    const bytes = window.slice(0, window.length - (window.length % Type.BYTES_PER_ELEMENT));
    if (byteOrder === 'big') swapBytes(bytes, Type.BYTES_PER_ELEMENT);
    return Array.from(makeView(Type, bytes.buffer, 0, bytes.length) as ArrayLike<number>, Number).filter(
      Number.isFinite,
    );
  });
}

/** Returns a value that shows these to be no heights. Each value counts once, so that a sea or a void does not. */
function absurdityOf(values: number[]): number | undefined {
  const distinct = [...new Set(values)].filter(Boolean);
  const [tiny, wild] = [distinct.filter((one) => Math.abs(one) < TINY), distinct.filter((one) => Math.abs(one) > WILD)];
  if (wild.length > Math.max(MAX_MARKS, distinct.length / 20)) return wild[0];
  return tiny.length > 0.9 * (distinct.length - wild.length) ? tiny[0] : undefined;
}

interface Verdict extends Reading {
  absurdity: number | undefined;
  /** The mean difference between neighbours. */
  step: number;
  /** That, against cells that are far apart: about 1 for noise, and far less for land. */
  roughness: number;
}

function judge(sample: Uint8Array[], { type, byteOrder }: Reading): Verdict {
  const all = valuesOf(sample, { type, byteOrder });
  const values = all.filter((value) => Math.abs(value) <= WILD);
  const { length } = values;
  const differenceAt = (lag: number): number =>
    values.reduce((sum, value, at) => sum + Math.abs(value - values[(at + lag) % length]), 0) / length;
  const [step, far] = [differenceAt(1), Math.floor(0.382 * length)];
  const roughness = (length >= MIN_CELLS && (2 * step) / (differenceAt(far) + differenceAt(far + 1))) || 1;
  return { type, byteOrder, absurdity: absurdityOf(all), step, roughness };
}

/** Only what the user has not stated is doubted. */
export function checkReading(path: string, layout: RawLayout, stated: RawOptions): void {
  if (stated.type !== undefined && stated.byteOrder !== undefined) return;
  const sample = sampleOf(path, layout.offset ?? 0);
  const orders = stated.byteOrder === undefined ? (['little', 'big'] as const) : [layout.byteOrder];
  // Integers in the wrong order may be smooth too, but with steps that are 256 times as high.
  const landOf = (type: Reading['type']): Verdict[] =>
    orders
      .map((byteOrder) => judge(sample, { type, byteOrder }))
      .filter(({ absurdity, roughness }) => absurdity === undefined && roughness < 0.4)
      .sort((a, b) => a.step - b.step)
      .slice(0, 1);
  const own = judge(sample, layout);
  const isSwapped = layout.type.includes('int') && landOf(layout.type)[0]?.step < own.step / 16;
  const isPossible = own.absurdity === undefined && !isSwapped;
  if (isPossible && own.roughness < 0.5) return;
  const fitting = (stated.type === undefined ? LIKELY_TYPES : [layout.type]).flatMap(landOf);
  // The bits of smooth floats are smooth integers too, so among readings that are about as good the likeliest wins.
  const least = Math.min(...fitting.map(({ roughness }) => roughness));
  const best = fitting.find(({ roughness }) => roughness < 2 * least);
  if (isPossible && least > own.roughness / 3) return;
  const flagsOf = ({ type, byteOrder }: Reading): string => `--type ${type} --byte-order ${byteOrder}`;
  const finding = own.absurdity === undefined ? 'is noise' : `has values such as ${own.absurdity.toPrecision(2)}`;
  throw new Error(
    `${path} does not hold heights as ${layout.byteOrder}-endian ${layout.type}: read so, it ${finding}. ` +
      `${best ? `Try ${flagsOf(best)}` : 'Give its --type and --byte-order'}, or insist with ${flagsOf(layout)}.`,
  );
}
