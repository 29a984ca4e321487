/** What the threads of a run share: the next piece to take, whether to stop, and the work that each has done. */
export class Board {
  readonly #words: Int32Array;
  readonly #work: Float64Array;

  constructor(readonly buffer: ArrayBufferLike) {
    this.#words = new Int32Array(buffer, 0, 2);
    this.#work = new Float64Array(buffer, LINE);
  }

  static create(threads: number, isShared: boolean): Board {
    return new Board(new (isShared ? SharedArrayBuffer : ArrayBuffer)(LINE * (1 + threads)));
  }

  /** Only while no thread is in a pass. */
  beginPass(): void {
    Atomics.store(this.#words, NEXT_PIECE, 0);
    this.#work.fill(0);
  }

  takePiece(): number {
    return Atomics.add(this.#words, NEXT_PIECE, 1);
  }

  stop(): void {
    Atomics.store(this.#words, IS_STOPPED, 1);
  }

  get isStopped(): boolean {
    return Atomics.load(this.#words, IS_STOPPED) !== 0;
  }

  addWork(thread: number, cells: number): void {
    this.#work[(thread * LINE) / 8] += cells;
  }

  /** Updates of cells in this pass, not counting those in halos. */
  get work(): number {
    return this.#work.reduce((sum, cells) => sum + cells);
  }
}

/** Each thread writes to a cache line of its own. */
const LINE = 64;
const NEXT_PIECE = 0;
const IS_STOPPED = 1;
