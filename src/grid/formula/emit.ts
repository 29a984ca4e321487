// Turns a program into one Wasm function that computes a box:
//
//   run(begin, step, ...counts, ...position, ...now, ...constants, ...next)     as in KernelBox
//
// Strides are compiled in, so that every neighbour is a fixed distance from one pointer.
import type { TypedArrayClass } from '../../base/typed-arrays.js';
import type { KernelContext } from '../kernel.js';
import { type Band, type Instruction, bestBandOf, instructionsOf } from './band.js';
import { Lanes } from './lanes.js';
import { type Program, type Value, argsOf, neededFor } from './program.js';
import { ADD, F64, F64_ADD, F64_FROM_I32, GE, I32, LE, LT, Locals, SELECT, SHL, SUB, V128 } from './wasm.js';
import { type Code, assemble, get, imported, int, repeat, set, when } from './wasm.js';

export interface Layout extends Pick<KernelContext, 'fields' | 'constants' | 'strides'> {
  /** The order of the imported globals. */
  readonly params: readonly string[];
}

/** How often a value changes, and so where it is computed. */
const [ONCE, EACH_ROW, EACH_CELL] = [0, 1, 2];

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

  /** Runs `band(rows)` over all the rows, so many at a time where it can. No extent may be 0. */
  eachBand(rows: number, band: (rows: number) => Code): Code {
    const walk = (axis: number): Code => {
      if (axis === this.counters.length) return band(1);
      const [counter, start] = [this.counters[axis], this.starts[axis + 1]];
      const loop = (by: number, inner: Code): Code =>
        repeat(
          [get(counter), int(by), ADD, get(this.counts[axis]), LE],
          [inner, increase(start, by * this.layout.strides[axis]), increase(counter, by)],
        );
      return [
        [set(counter, int(0)), set(start, get(this.starts[axis]))],
        rows > 1 && axis === this.counters.length - 1 ? loop(rows, band(rows)) : [],
        loop(1, walk(axis + 1)),
      ];
    };
    return walk(0);
  }

  /** The grid coordinate of `cell`, plus `offset`, as an f64. */
  coordinate(axis: number, offset = 0): Code {
    const along =
      axis < this.counters.length ? get(this.counters[axis]) : [get(this.cell), get(this.starts[axis]), SUB];
    return [get(this.position[axis]), along, int(offset), ADD, F64_FROM_I32, F64_ADD];
  }

  distance(offsets: readonly number[]): number {
    return offsets.reduce((sum, offset, axis) => sum + offset * this.layout.strides[axis], 0);
  }
}

/** The code for all the fields of one float type, which share their values. */
class Group {
  readonly #band: Band;
  /** The local that holds each of the band's values, and how often that changes. */
  readonly #locals: number[];
  readonly #stages: number[] = [];
  readonly #inputs = new Map<string, Pointer>();
  readonly #outputs: Map<string, Pointer>;

  constructor(
    private readonly box: Box,
    private readonly lanes: Lanes,
    fields: readonly string[],
  ) {
    const { program, locals, counters } = box;
    const pointer = (cells: Cells, lag: number): Pointer => ({ ...cells, local: locals.add(I32), lag });
    this.#band = bestBandOf(program, fields, lanes.count);
    this.#outputs = new Map(fields.map((name) => [name, pointer(box.outputs.get(name)!, 0)]));
    this.#locals = this.#band.values.map(() => locals.add(V128));
    const lags = new Map<string, number>();
    for (const value of this.#band.values) {
      let stage = Math.max(ONCE, ...argsOf(value).map((arg) => this.#stages[arg]));
      if (value.op === 'position') stage = value.axis < counters.length ? EACH_ROW : EACH_CELL;
      if (value.op === 'read') {
        stage = EACH_CELL;
        lags.set(value.grid, Math.max(lags.get(value.grid) ?? 0, -box.distance(value.offsets)));
      }
      this.#stages.push(stage);
    }
    for (const [name, lag] of lags) this.#inputs.set(name, pointer(box.inputs.get(name)!, lag));
  }

  /** Only rows shorter than a vector go cell by cell. */
  code(): Code {
    const [{ box }, { count }] = [this, this.lanes];
    const once = this.#stages.map((stage, index) => (stage === ONCE ? this.#compute(index, 0) : []));
    const walk = (rows: number, cells: number): Code => box.eachBand(rows, (rows) => this.#sweep(rows, cells));
    return [once, when([get(box.counts.at(-1)!), int(count), GE], walk(this.#band.rows, count), walk(1, 1))];
  }

  /**
   * Goes along so many rows, with `cells` in a vector. The last vector overlaps the one before, so that nothing past a
   * row is touched. That is harmless, since outputs are never read.
   */
  #sweep(rows: number, cells: number): Code {
    const [{ cell, locals, starts, counts }, { values, columns }] = [this.box, this.#band];
    const outputs = this.#band.outputs.filter(({ row }) => row < rows);
    const results = outputs.map(({ result }) => result);
    const known = neededFor(values, results).filter((index) => this.#stages[index] < EACH_CELL);
    const advance = (by: number): Code => {
      const within = outputs.filter(({ column }) => column < by);
      return [this.#work(instructionsOf(values, within, known), cells), increase(cell, by)];
    };
    const [start, end] = [get(starts.at(-1)!), locals.add(I32)];
    const lastOf = (length: number): Code => [get(end), int(length), SUB];
    const stayInRow = set(cell, get(cell), lastOf(cells), [get(cell), lastOf(cells), LT], SELECT);
    return [
      [set(cell, start), set(end, start, get(counts.at(-1)!), ADD)],
      known.map((index) => (this.#stages[index] === EACH_ROW ? this.#compute(index, 0) : [])),
      cells > 1 && columns > cells ? repeat([get(cell), lastOf(columns), LE], advance(columns)) : [],
      repeat([get(cell), get(end), LT], [stayInRow, advance(cells)]),
    ];
  }

  #work(instructions: readonly Instruction[], cells: number): Code {
    const { box, lanes } = this;
    const aim = ({ type, base, local, lag }: Pointer): Code => {
      const size = type.BYTES_PER_ELEMENT;
      return set(local, get(base), int(lag * size), SUB, get(box.cell), int(Math.log2(size)), SHL, ADD);
    };
    const obey = ({ value, to }: Instruction): Code => {
      if (!to) return this.#compute(value, cells);
      const distance = to.column + to.row * (box.layout.strides.at(-2) ?? 0);
      return lanes.store(cells, get(this.#outputs.get(to.field)!.local), distance * lanes.bytes, this.#get(value));
    };
    return [[...this.#inputs.values(), ...this.#outputs.values()].map(aim), instructions.map(obey)];
  }

  /** `cells` is 0 for a value that is the same all along a row. */
  #compute(index: number, cells: number): Code {
    return set(this.#locals[index], this.#value(this.#band.values[index], cells));
  }

  #value(value: Value, cells: number): Code {
    const { box, lanes } = this;
    switch (value.op) {
      case 'number':
        return lanes.number(value.number);
      case 'param':
        return lanes.splat(imported(box.layout.params.indexOf(value.name)));
      case 'step':
        return lanes.splat(get(box.step));
      case 'position':
        return lanes[cells ? 'ramp' : 'splat'](box.coordinate(value.axis, value.offset));
      case 'read': {
        const { type, local, lag } = this.#inputs.get(value.grid)!;
        return lanes.load(type, cells, get(local), (lag + box.distance(value.offsets)) * type.BYTES_PER_ELEMENT);
      }
      default:
        return [value.args.map((arg) => this.#get(arg)), lanes.op(value.op)];
    }
  }

  #get(index: number): Code {
    return get(this.#locals[index]);
  }
}

const increase = (local: number, by: number): Code => set(local, get(local), int(by), ADD);

export function emit(program: Program, layout: Layout): Uint8Array<ArrayBuffer> {
  const box = new Box(program, layout);
  const groups = [4, 8].flatMap((bytes) => {
    const fields = [...layout.fields.keys()].filter((name) => layout.fields.get(name)!.BYTES_PER_ELEMENT === bytes);
    return fields.length ? [new Group(box, new Lanes(bytes), fields)] : [];
  });
  const body = groups.map((group) => group.code());
  return assemble(layout.params.length, box.locals, body);
}
