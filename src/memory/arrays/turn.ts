import { invalidArgument } from '../../base/memory-error.js';
import { refuseIndexing } from './indexing.js';

/** One turn of the loop. */
export interface Chunk<View> {
  readonly index: number;
  /** `data[0]` is element `begin` of the array. */
  readonly begin: number;
  readonly end: number;
  /** Valid for this turn alone. Asking for it afterwards throws. */
  readonly data: View;
}

/** @internal */
export class Turn<View> implements Chunk<View> {
  #data: View | undefined;

  constructor(
    readonly index: number,
    readonly begin: number,
    readonly end: number,
    data: View,
  ) {
    this.#data = data;
  }

  get data(): View {
    if (this.#data) return this.#data;
    throw invalidArgument(
      `The data of chunk ${this.index} was asked for after its turn, when its memory may hold another chunk. ` +
        'Use it inside the loop, keep data.slice(), or stream copies with array.readable().',
    );
  }

  finish(): void {
    this.#data = undefined;
  }
}

/** @internal */
export function guardTurns(): void {
  // With these on the prototype, neither making a turn nor awaiting one reaches the proxy.
  Object.assign(Turn.prototype, { index: 0, begin: 0, end: 0, then: undefined });
  refuseIndexing(
    Turn.prototype,
    'A chunk',
    'Its elements are in its data: use data[i], data.length or data.set().',
    'length',
  );
}
