// Orders a program's work. The processor's limit is the number of vector instructions, so the aim is to have fewer.
//
// A *band* is a few vectors of a few rows. They are computed together, so that what several need is computed once.
import { type Program, type Value, ValueTable, argsOf, neededFor } from './program.js';

/** A field's next value, so many rows and cells into a band. */
export interface Output {
  readonly field: string;
  readonly row: number;
  readonly column: number;
  readonly result: number;
}

export interface Band {
  readonly rows: number;
  readonly columns: number;
  /** Offsets and positions count from the first cell. */
  readonly values: readonly Value[];
  /** Down the rows first. */
  readonly outputs: readonly Output[];
}

/** Computes a value or, with `to`, stores it. */
export interface Instruction {
  readonly value: number;
  readonly to?: Output;
}

const ROWS = 4;
/** More rows hold more values in registers, which they must repay. */
const MIN_LOADS_SAVED = 1 / 4;
const MAX_BAND_VALUES = 1024;
/** Rows are so many vectors long, as far as that keeps the loop short. */
const MAX_VECTORS = 4;
const LOOP_VALUES = 256;
const LOADS_PUT_OFF = 6;

function bandOf(program: Program, fields: readonly string[], rows: number, vectors: number, lanes: number): Band {
  const [{ values, results, radius }, table] = [program, new ValueTable()];
  const resultOf = (field: string): number => results.get(field)!;
  const needed = neededFor(values, fields.map(resultOf));
  const outputs = Array.from({ length: rows * vectors }, (_, at) => {
    const [row, column] = [at % rows, Math.floor(at / rows) * lanes];
    const shift = (axis: number): number => [column, row][radius.length - 1 - axis] ?? 0;
    const places: number[] = [];
    const shifted = (value: Value): Value => {
      if (value.op === 'read') return { ...value, offsets: value.offsets.map((offset, axis) => offset + shift(axis)) };
      if (value.op === 'position') return { ...value, offset: shift(value.axis) };
      return 'args' in value ? { ...value, args: value.args.map((arg) => places[arg]) } : value;
    };
    for (const index of needed) places[index] = table.add(shifted(values[index]));
    return fields.map((field) => ({ field, row, column, result: places[resultOf(field)] }));
  });
  return { rows, columns: vectors * lanes, values: table.values, outputs: outputs.flat() };
}

/** `lanes` is the cells in a vector. */
export function bestBandOf(program: Program, fields: readonly string[], lanes: number): Band {
  const loadsInRow = ({ values, rows }: Band): number => values.filter(({ op }) => op === 'read').length / rows;
  let band = bandOf(program, fields, 1, 1, lanes);
  if (program.radius.length > 1 && ROWS * band.values.length <= MAX_BAND_VALUES) {
    const tall = bandOf(program, fields, ROWS, 1, lanes);
    if (loadsInRow(tall) < (1 - MIN_LOADS_SAVED) * loadsInRow(band)) band = tall;
  }
  const vectors = Math.min(MAX_VECTORS, Math.floor(LOOP_VALUES / band.values.length));
  return vectors > 1 ? bandOf(program, fields, band.rows, vectors, lanes) : band;
}

/**
 * Computes and stores each output in turn, leaving out the values that are `known`.
 *
 * V8 keeps loads and stores in their order, but puts off arithmetic until a store needs it. A long formula would load
 * all its cells first, and run out of registers. So every few loads, the value so far is stored in the output's place,
 * which nothing reads and the result overwrites.
 */
export function instructionsOf(values: Band['values'], outputs: Band['outputs'], known: number[]): Instruction[] {
  const done = new Set(known);
  const instructions: Instruction[] = [];
  const isLoad = (index: number): boolean => values[index]?.op === 'read';
  for (const to of outputs) {
    const needed = neededFor(values, [to.result]).filter((index) => !done.has(index));
    /** Of each value that nothing has used yet, the loads that it holds in registers. */
    const putOff = new Map<number, number>();
    needed.forEach((value, at) => {
      let loads = +isLoad(value);
      for (const arg of argsOf(values[value])) {
        loads += putOff.get(arg) ?? 0;
        putOff.delete(arg);
      }
      done.add(value);
      instructions.push({ value });
      if (loads >= LOADS_PUT_OFF && isLoad(needed[at + 1])) instructions.push({ value, to });
      else putOff.set(value, loads);
    });
    instructions.push({ value: to.result, to });
  }
  return instructions;
}
