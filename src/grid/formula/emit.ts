// Turns a program into one Wasm function that computes a box:
//
//   run(begin, step, ...counts, ...position, ...now, ...constants, ...next)     as in KernelBox
//
// Strides are compiled in, so that every neighbour is a fixed distance from one pointer.
import type { TypedArrayClass } from '../../base/typed-arrays.js';
import type { KernelContext } from '../kernel.js';
import { Lanes } from './lanes.js';
import { type Program, type Value, argsOf, neededFor } from './program.js';
import { ADD, F64, F64_ADD, F64_FROM_I32, GE, I32, LE, LT, Locals, SELECT, SHL, SUB, V128 } from './wasm.js';
import { type Code, assemble, doWhile, get, imported, int, set, when } from './wasm.js';

export interface Layout extends Pick<KernelContext, 'fields' | 'constants' | 'strides'> {
  /** The order of the imported globals. */
  readonly params: readonly string[];
}

/** How often a value changes, and so where it is computed. */
const [ONCE, EACH_ROW, EACH_CELL] = [0, 1, 2];
/** The inner loop is repeated until it has about this many values, and at most `MAX_UNROLL` times. */
const UNROLLED_VALUES = 256;
const MAX_UNROLL = 4;

/** An array, and the argument that points to its cell 0. */
interface Cells {
  readonly type: TypedArrayClass;
  readonly base: number;
}

/** A local that points into an array. Offsets in loads cannot be negative, so it trails the cell by `lag` cells. */
interface Pointer extends Cells {
  readonly local: number;
  readonly lag: number;
}

/** The function's arguments, and the locals that walk the box. */
class Box {
  readonly locals = new Locals();
  readonly counts: number[];
  readonly position: number[];
  readonly step: number;
  readonly inputs: Map<string, Cells>;
  readonly outputs: Map<string, Cells>;
  /** For each axis but the last, how far along it the walk is. */
  readonly counters: number[];
  /** For each axis, the cell at which the walk along it began. */
  readonly starts: number[];
  readonly cell: number;

  constructor(
    readonly program: Program,
    readonly layout: Layout,
  ) {
    const [{ locals }, { strides }] = [this, layout];
    const arrays = (...types: [string, TypedArrayClass][]): Map<string, Cells> =>
      new Map(types.map(([name, type]) => [name, { type, base: locals.argument(I32) }]));
    const begin = locals.argument(I32);
    this.step = locals.argument(F64);
    this.counts = strides.map(() => locals.argument(I32));
    this.position = strides.map(() => locals.argument(F64));
    this.inputs = arrays(...layout.fields, ...layout.constants);
    this.outputs = arrays(...layout.fields);
    this.counters = strides.slice(1).map(() => locals.add(I32));
    this.starts = [begin, ...strides.slice(1).map(() => locals.add(I32))];
    this.cell = locals.add(I32);
  }

  /** Runs `row` for every row. No extent may be 0. */
  eachRow(row: Code): Code {
    return this.counters.reduceRight((inner, counter, axis) => {
      const start = this.starts[axis + 1];
      const advance = [increase(start, this.layout.strides[axis]), increase(counter, 1)];
      return [
        [set(counter, int(0)), set(start, get(this.starts[axis]))],
        doWhile([inner, advance], [get(counter), get(this.counts[axis]), LT]),
      ];
    }, row);
  }

  /** The grid coordinate of `cell`, as an f64. */
  coordinate(axis: number): Code {
    const along =
      axis < this.counters.length ? get(this.counters[axis]) : [get(this.cell), get(this.starts[axis]), SUB];
    return [get(this.position[axis]), along, F64_FROM_I32, F64_ADD];
  }

  distance(offsets: readonly number[]): number {
    return offsets.reduce((sum, offset, axis) => sum + offset * this.layout.strides[axis], 0);
  }
}

/** The code for all the fields of one float type, which share their values. */
class Group {
  /** The local that holds each value that these fields need, in the program's order. */
  readonly #locals = new Map<number, number>();
  /** Those values, by how often they change. */
  readonly #stages: number[][] = [[], [], []];
  readonly #inputs = new Map<string, Pointer>();
  readonly #outputs: (Pointer & { readonly result: number })[];

  constructor(
    private readonly box: Box,
    private readonly lanes: Lanes,
    fields: readonly string[],
  ) {
    const { program, locals } = box;
    const pointer = (cells: Cells, lag: number): Pointer => ({ ...cells, local: locals.add(I32), lag });
    this.#outputs = fields.map((name) => ({
      ...pointer(box.outputs.get(name)!, 0),
      result: program.results.get(name)!,
    }));
    const results = this.#outputs.map(({ result }) => result);
    const stageOf: number[] = [];
    const lags = new Map<string, number>();
    for (const index of neededFor(program.values, results)) {
      const value = program.values[index];
      stageOf[index] = Math.max(ONCE, ...argsOf(value).map((arg) => stageOf[arg]));
      if (value.op === 'position') stageOf[index] = value.axis < box.counters.length ? EACH_ROW : EACH_CELL;
      if (value.op === 'read') {
        stageOf[index] = EACH_CELL;
        lags.set(value.grid, Math.max(lags.get(value.grid) ?? 0, -box.distance(value.offsets)));
      }
      this.#stages[stageOf[index]].push(index);
      this.#locals.set(index, locals.add(V128));
    }
    for (const [name, lag] of lags) this.#inputs.set(name, pointer(box.inputs.get(name)!, lag));
  }

  once(): Code {
    return this.#compute(ONCE, 0, 0);
  }

  /**
   * A row ends with a vector that overlaps the one before, which is harmless since outputs are never read. So only a
   * row shorter than a vector goes cell by cell, and nothing past a row is touched.
   */
  row(): Code {
    const [{ cell, locals, starts, counts }, { count }] = [this.box, this.lanes];
    const [start, length, end] = [get(starts.at(-1)!), get(counts.at(-1)!), locals.add(I32)];
    const lastOf = (cells: number): Code => [get(end), int(cells), SUB];
    const unroll = Math.min(MAX_UNROLL, Math.floor(UNROLLED_VALUES / (this.#stages[EACH_CELL].length || 1)));
    const fitsUnrolled = [get(cell), lastOf(unroll * count), LE];
    const isUnfinished = [get(cell), get(end), LT];
    const stayInRow = set(cell, get(cell), lastOf(count), [get(cell), lastOf(count), LT], SELECT);
    const vectors = [
      unroll > 1 ? when(fitsUnrolled, doWhile(this.#advance(count, unroll), fitsUnrolled)) : [],
      when(isUnfinished, doWhile([stayInRow, this.#advance(count, 1)], isUnfinished)),
    ];
    return [
      [set(cell, start), set(end, start, length, ADD), this.#compute(EACH_ROW, 0, 0)],
      when([length, int(count), GE], vectors, doWhile(this.#advance(1, 1), isUnfinished)),
    ];
  }

  /** Computes and stores `times` runs of `cells` cells, and moves past them. */
  #advance(cells: number, times: number): Code {
    const { box, lanes } = this;
    const aim = ({ type, base, local, lag }: Pointer): Code => {
      const size = type.BYTES_PER_ELEMENT;
      return set(local, get(base), int(lag * size), SUB, get(box.cell), int(Math.log2(size)), SHL, ADD);
    };
    const run = (first: number): Code => [
      this.#compute(EACH_CELL, cells, first),
      this.#outputs.map(({ local, result }) => lanes.store(cells, get(local), first * lanes.bytes, this.#get(result))),
    ];
    return [
      [...this.#inputs.values(), ...this.#outputs].map(aim),
      Array.from({ length: times }, (_, time) => run(time * cells)),
      increase(box.cell, cells * times),
    ];
  }

  /** The values of a stage, for `cells` cells that begin `first` after the box's current one. */
  #compute(stage: number, cells: number, first: number): Code {
    const { values } = this.box.program;
    return this.#stages[stage].map((index) => set(this.#locals.get(index)!, this.#value(values[index], cells, first)));
  }

  #value(value: Value, cells: number, first: number): Code {
    const { box, lanes } = this;
    switch (value.op) {
      case 'number':
        return lanes.number(value.number);
      case 'param':
        return lanes.splat(imported(box.layout.params.indexOf(value.name)));
      case 'step':
        return lanes.splat(get(box.step));
      case 'position':
        return cells ? lanes.ramp(box.coordinate(value.axis), first) : lanes.splat(box.coordinate(value.axis));
      case 'read': {
        const { type, local, lag } = this.#inputs.get(value.grid)!;
        return lanes.load(
          type,
          cells,
          get(local),
          (lag + box.distance(value.offsets) + first) * type.BYTES_PER_ELEMENT,
        );
      }
      default:
        return [value.args.map((arg) => this.#get(arg)), lanes.op(value.op)];
    }
  }

  #get(index: number): Code {
    return get(this.#locals.get(index)!);
  }
}

const increase = (local: number, by: number): Code => set(local, get(local), int(by), ADD);

export function emit(program: Program, layout: Layout): Uint8Array<ArrayBuffer> {
  const box = new Box(program, layout);
  const groups = [4, 8].flatMap((bytes) => {
    const fields = [...layout.fields.keys()].filter((name) => layout.fields.get(name)!.BYTES_PER_ELEMENT === bytes);
    return fields.length ? [new Group(box, new Lanes(bytes), fields)] : [];
  });
  const body = [groups.map((group) => group.once()), box.eachRow(groups.map((group) => group.row()))];
  return assemble(layout.params.length, box.locals, body);
}
