// Orders a program's work. The processor's limit is the number of vector instructions, so the aim is to have fewer.
//
// A *band* is a few neighbouring rows that are computed together, so that a cell which several read is loaded once.
import { type Program, type Value, ValueTable, argsOf, neededFor } from './program.js';

/** A field's next value in one row of a band. */
export interface Output {
  readonly field: string;
  readonly row: number;
  readonly result: number;
}

export interface Band {
  readonly rows: number;
  /** Offsets and positions count from the first row. */
  readonly values: readonly Value[];
  /** Row by row. */
  readonly outputs: readonly Output[];
}

/** Computes a value or, with `to`, stores it. */
export interface Instruction {
  readonly value: number;
  readonly to?: Output;
}

const ROWS = 4;
/** A band holds more values in registers, which it must repay. */
const MIN_LOADS_SAVED = 1 / 4;
const MAX_BAND_VALUES = 1024;
const LOADS_PUT_OFF = 6;

function bandOf({ values, results, radius }: Program, fields: readonly string[], rows: number): Band {
  const [table, axis] = [new ValueTable(), radius.length - 2];
  const resultOf = (field: string): number => results.get(field)!;
  const needed = neededFor(values, fields.map(resultOf));
  const outputs = Array.from({ length: rows }, (_, row) => {
    const places: number[] = [];
    const shifted = (value: Value): Value => {
      if (row && value.op === 'read') return { ...value, offsets: value.offsets.with(axis, value.offsets[axis] + row) };
      if (row && value.op === 'position' && value.axis === axis) return { ...value, offset: row };
      return 'args' in value ? { ...value, args: value.args.map((arg) => places[arg]) } : value;
    };
    for (const index of needed) places[index] = table.add(shifted(values[index]));
    return fields.map((field) => ({ field, row, result: places[resultOf(field)] }));
  });
  return { rows, values: table.values, outputs: outputs.flat() };
}

export function bestBandOf(program: Program, fields: readonly string[]): Band {
  const single = bandOf(program, fields, 1);
  if (program.radius.length < 2 || ROWS * single.values.length > MAX_BAND_VALUES) return single;
  const band = bandOf(program, fields, ROWS);
  const loadsInRow = ({ values, rows }: Band): number => values.filter(({ op }) => op === 'read').length / rows;
  return loadsInRow(band) < (1 - MIN_LOADS_SAVED) * loadsInRow(single) ? band : single;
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
