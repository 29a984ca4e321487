/**
 * Wasm's operations. Comparisons give masks, and `select(a, b, mask)` is `mask ? a : b`. `pmin(a, b)` is
 * `b < a ? b : a`, and `pmax(a, b)` is `a < b ? b : a`.
 */
export type Operation =
  | ('add' | 'sub' | 'mul' | 'div' | 'neg' | 'min' | 'max' | 'pmin' | 'pmax' | 'abs' | 'sqrt' | 'floor')
  | ('eq' | 'ne' | 'lt' | 'gt' | 'le' | 'ge' | 'and' | 'andNot' | 'or' | 'not' | 'select');

/** One value that a formula needs. `args` are indices of earlier values. */
export type Value =
  | { readonly op: 'number'; readonly number: number }
  | { readonly op: 'param'; readonly name: string }
  | { readonly op: 'step' }
  | { readonly op: 'position'; readonly axis: number; readonly offset?: number }
  | { readonly op: 'read'; readonly grid: string; readonly offsets: readonly number[] }
  | { readonly op: Operation; readonly args: readonly number[] };

/** The checked formulas of all the fields. It is plain data, so that a worker needs no parser. */
export interface Program {
  /** All are needed. No two are the same, so whatever is written twice is computed once. */
  readonly values: readonly Value[];
  /** Each field's next value, as an index of `values`. */
  readonly results: ReadonlyMap<string, number>;
  /** The farthest offset on each axis. */
  readonly radius: readonly number[];
}

export const argsOf = (value: Value): readonly number[] => ('args' in value ? value.args : []);

/** The indices of the values that `results` need, themselves included, in order. */
export function neededFor(values: readonly Value[], results: Iterable<number>): number[] {
  const needed = new Set(results);
  for (const index of needed) argsOf(values[index]).forEach((arg) => needed.add(arg));
  return [...needed].sort((a, b) => a - b);
}

/** Collects values, and gives equal ones one index. */
export class ValueTable {
  readonly #values: Value[] = [];
  readonly #indices = new Map<string, number>();

  get values(): readonly Value[] {
    return this.#values;
  }

  add(value: Value): number {
    // JSON has no infinities or NaN, and no sign for zero.
    const key = value.op === 'number' ? `${value.number} ${1 / value.number}` : JSON.stringify(value);
    if (!this.#indices.has(key)) this.#indices.set(key, this.#values.push(value) - 1);
    return this.#indices.get(key)!;
  }

  number(number: number): number {
    return this.add({ op: 'number', number });
  }

  apply(op: Operation, ...args: number[]): number {
    return this.#cheaper(op, args) ?? this.add({ op, args });
  }

  /** Leaves out the values that no result needs. */
  prune(results: ReadonlyMap<string, number>): Omit<Program, 'radius'> {
    const needed = neededFor(this.#values, results.values());
    const places = new Map(needed.map((index, place) => [index, place]));
    const moved = (value: Value): Value =>
      'args' in value ? { ...value, args: value.args.map((arg) => places.get(arg)!) } : value;
    return {
      values: needed.map((index) => moved(this.#values[index])),
      results: new Map([...results].map(([name, index]) => [name, places.get(index)!])),
    };
  }

  /** The same bits for less work. On x86 a `min` takes eight instructions and a `select` three; these take one. */
  #cheaper(op: Operation, [a, b, mask]: number[]): number | undefined {
    const [first, second] = [a, b]
      .map((index) => this.#values[index])
      .map((it) => (it?.op === 'number' ? it.number : NaN));
    if (op === 'gt') return this.apply('lt', b, a);
    if (op === 'neg' && !Number.isNaN(first)) return this.number(-first);
    if (op === 'min' || op === 'max') {
      const [other, literal, number] = Number.isNaN(second) ? [b, a, first] : [a, b, second];
      // They differ only if the literal is NaN, or ties with a zero of the other sign.
      if (Math.fround(number)) return this.apply(`p${op}`, other, literal);
      if (Object.is(number, 0) && op === 'min') return this.apply('pmin', other, literal);
      if (Object.is(number, 0)) return this.apply('abs', this.apply('pmax', other, literal));
    }
    if (op === 'select') {
      const test = this.#values[mask];
      if (test.op === 'lt' && test.args[0] === a && test.args[1] === b) return this.apply('pmin', b, a);
      if (test.op === 'lt' && test.args[0] === b && test.args[1] === a) return this.apply('pmax', b, a);
      if (Object.is(second, 0)) return this.apply('and', a, mask);
      if (Object.is(first, 0)) return this.apply('andNot', b, mask);
    }
    return undefined;
  }
}
