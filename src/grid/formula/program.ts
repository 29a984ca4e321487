/** Operations on numbers. Comparisons give masks, which `and`, `or` and `not` combine and `select` uses. */
export type Operation =
  | ('add' | 'sub' | 'mul' | 'div' | 'neg' | 'min' | 'max' | 'abs' | 'sqrt' | 'floor')
  | ('eq' | 'ne' | 'lt' | 'gt' | 'le' | 'ge' | 'and' | 'or' | 'not' | 'select');

/** One value that a formula needs. `args` are indices of earlier values. */
export type Value =
  | { readonly op: 'number'; readonly number: number }
  | { readonly op: 'param'; readonly name: string }
  | { readonly op: 'step' }
  | { readonly op: 'position'; readonly axis: number }
  | { readonly op: 'read'; readonly grid: string; readonly offsets: readonly number[] }
  | { readonly op: Operation; readonly args: readonly number[] };

/** The checked formulas of all the fields. It is plain data, so that a worker needs no parser. */
export interface Program {
  /** No two are the same, so whatever is written twice is computed once. */
  readonly values: readonly Value[];
  /** Each field's next value, as an index of `values`. */
  readonly results: ReadonlyMap<string, number>;
  /** The farthest offset on each axis. */
  readonly radius: readonly number[];
}

/** Collects values, and gives equal ones one index. */
export class ValueTable {
  readonly values: Value[] = [];
  readonly #indices = new Map<string, number>();

  add(value: Value): number {
    // JSON has no infinities or NaN, and no sign for zero.
    const key = value.op === 'number' ? `${value.number} ${1 / value.number}` : JSON.stringify(value);
    if (!this.#indices.has(key)) this.#indices.set(key, this.values.push(value) - 1);
    return this.#indices.get(key)!;
  }

  number(number: number): number {
    return this.add({ op: 'number', number });
  }

  apply(op: Operation, ...args: number[]): number {
    const first = this.values[args[0]];
    return op === 'neg' && first.op === 'number' ? this.number(-first.number) : this.add({ op, args });
  }
}
