// Walks a grid tile by tile, with others in step. A grid is lent in place if its tiles have the walk's strides, and
// otherwise as a copy.
import type { Lease, Pageable, WaitOptions } from 'resheap';
import { invalidArgument } from '../base/memory-error.js';
import { type TypedArray, makeView } from '../base/typed-arrays.js';
import type { Boundary } from './boundary.js';
import { type Box, isSameShape, offsetOf, product, roundUp, stridesOf } from './box.js';
import { asWords, copierOf } from './copier.js';
import { clip, grow, readPastEdges, transferBox } from './staging.js';
import { type Task, runTask, runTaskAsync } from './task.js';
import { type Access, type Cut, Cuts, Lookahead, type Part, type Scratch, type Tiling } from './tiling.js';
import { accessTo, createScratch, shareOf, takeScratch, tileBytesOf } from './tiling.js';

/** One turn of the loop. Cell `origin + [i, j]` is `data[begin + i * strides[0] + j * strides[1]]`. */
export interface Tile<View, Others = object> {
  /** Which of the grid's tiles it is, in C order. */
  readonly index: number;
  /** The part of the tile that is in the grid and in the box. */
  readonly origin: readonly number[];
  readonly shape: readonly number[];
  /** In cells. Rows are apart by more than their length where `shape` is less than the whole tile. */
  readonly strides: readonly number[];
  /** The index of the cell at `origin`: 0, unless there is a halo. */
  readonly begin: number;
  /** Valid for this turn alone. Asking for it afterwards throws. */
  readonly data: View;
  /** The other grids' cells by name, at the same indices. */
  readonly with: Others;
}

export interface Member {
  readonly name: string;
  readonly tiling: Tiling;
  /** `'guarded'` lends a copy, and throws if it is changed. */
  readonly access: Access | 'guarded';
}

export interface WalkPlan {
  /** Throws if a run has overtaken an async loop, whose tiles would then be of different steps. */
  readonly checkCurrent: () => void;
  /** The first is the grid whose tiles are walked. */
  readonly members: readonly Member[];
  readonly box: Box;
  readonly halo: readonly number[];
  readonly boundaries: readonly Boundary[];
  readonly part: Part;
  readonly wait: WaitOptions;
}

class Turn implements Tile<TypedArray> {
  #views: [data: TypedArray, others: object] | undefined;
  readonly index: number;
  readonly origin: readonly number[];
  readonly shape: readonly number[];

  constructor(
    cut: Cut,
    readonly strides: readonly number[],
    readonly begin: number,
    views: [TypedArray, object],
  ) {
    [this.index, this.origin, this.shape] = [cut.index, [...cut.origin], [...cut.shape]];
    this.#views = views;
  }

  get data(): TypedArray {
    return this.#lent()[0];
  }

  get with(): object {
    return this.#lent()[1];
  }

  finish(): void {
    this.#views = undefined;
  }

  #lent(): [TypedArray, object] {
    if (this.#views) return this.#views;
    throw invalidArgument(
      `The data of tile ${this.index} was asked for after its turn, when its memory may hold another tile. ` +
        'Use it inside the loop, or keep data.slice().',
    );
  }
}

export class TileWalk {
  readonly #lead: Tiling;
  readonly #cuts: Cuts;
  readonly #first: number;
  readonly #end: number;
  readonly #strides: readonly number[];
  readonly #begin: number;
  readonly #length: number;
  readonly #copied: Member[];
  readonly #inPlace: Member[];
  readonly #ahead: Lookahead;
  readonly #copies = new Map<Member, TypedArray>();
  readonly #originals = new Map<Member, Int32Array>();
  #scratch: Scratch | undefined;
  #lease: Lease | undefined;

  constructor(private readonly plan: WalkPlan) {
    const { members, halo, part, boundaries } = plan;
    const lead = (this.#lead = members[0].tiling);
    this.#cuts = new Cuts(lead, plan.box);
    [this.#first, this.#end] = shareOf(this.#cuts.length, part);
    const padded = lead.tile.map((size, axis) => size + 2 * halo[axis]);
    this.#strides = Object.freeze(stridesOf(padded));
    this.#begin = halo.reduce((sum, reach, axis) => sum + reach * this.#strides[axis], 0);
    this.#length = roundUp(product(padded), 16);
    this.#inPlace = members.filter(
      ({ tiling, access }) => !this.#begin && access !== 'guarded' && isSameShape(tiling.tile, lead.tile),
    );
    this.#copied = members.filter((member) => !this.#inPlace.includes(member));
    const turnBytes = members.reduce((sum, { tiling }) => sum + tileBytesOf(tiling), 0);
    const chunksAt = (position: number): Pageable[] => {
      const box = clip(grow(this.#cuts.at(position), halo), lead.shape, boundaries);
      const needed = members.filter(({ access }) => access !== 'overwrite').map(({ tiling }) => new Cuts(tiling, box));
      return needed.flatMap((cuts) => Array.from({ length: cuts.length }, (_, at) => cuts.chunkAt(at)));
    };
    const isDistant = members.some(({ tiling }) => tiling.isDistant);
    this.#ahead = new Lookahead(lead.device, turnBytes, this.#end, chunksAt, isDistant);
  }

  *[Symbol.iterator](): Generator<Tile<TypedArray>, void, undefined> {
    const { device } = this.#lead;
    try {
      for (let position = this.#first; position < this.#end; position++) {
        const turn = runTask(device, this.#beginTurn(position), this.plan.wait);
        try {
          yield turn;
        } finally {
          runTask(device, this.#endTurn(position, turn));
        }
      }
    } finally {
      this.#release();
    }
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Tile<TypedArray>, void, undefined> {
    const { device } = this.#lead;
    try {
      for (let position = this.#first; position < this.#end; position++) {
        const turn = await runTaskAsync(device, this.#beginTurn(position), this.plan.wait);
        this.plan.checkCurrent();
        try {
          yield turn;
          this.plan.checkCurrent();
        } finally {
          // With no signal: what the turn wrote is kept, as it is where a tile is lent in place.
          await runTaskAsync(device, this.#endTurn(position, turn));
        }
      }
    } finally {
      this.#release();
    }
  }

  #release(): void {
    this.#lease?.release();
    this.#scratch?.release();
  }

  *#makeCopies(): Task {
    const { device } = this.#lead;
    const sizes = this.#copied.map(({ tiling }) => this.#length * tiling.array.type.BYTES_PER_ELEMENT);
    const bytes = sizes.reduce((sum, size) => sum + size);
    let { pointer } = (this.#scratch = yield* takeScratch(createScratch(device, bytes, 'copies of tiles')));
    this.#copied.forEach((member, index) => {
      this.#copies.set(member, makeView(member.tiling.array.type, device.memory.buffer, pointer, sizes[index]));
      pointer += sizes[index];
    });
  }

  *#beginTurn(position: number): Task<Turn> {
    const { members, halo, boundaries } = this.plan;
    const [cut, strides] = [this.#cuts.at(position), this.#strides];
    if (this.#copied.length && !this.#scratch) yield* this.#makeCopies();
    this.#ahead.after(position);
    const lastCell = cut.origin.map((start, axis) => start + cut.shape[axis] - 1);
    const span = offsetOf(lastCell, cut.origin, strides) + 1;
    const views = new Map<Member, TypedArray>();
    for (const [member, cells] of this.#copies) {
      // The walk has asked for these tiles already.
      const [tiling, { access }] = [{ ...member.tiling, isAtHand: this.#ahead.isOn }, member];
      if (access === 'write') yield* transferBox(tiling, cut, { cells, begin: this.#begin, strides }, 'read');
      else if (access !== 'overwrite')
        yield* readPastEdges(tiling, grow(cut, halo), { cells, begin: 0, strides }, boundaries);
      if (access === 'guarded') this.#originals.set(member, asWords(cells).slice());
      views.set(member, cells.subarray(0, span + 2 * this.#begin));
    }
    const set: Record<Access, Pageable[]> = { read: [], write: [], overwrite: [] };
    for (const { tiling, access } of this.#inPlace)
      set[accessTo(cut, access as Access)].push(tiling.array.chunk(cut.index));
    this.#lease = yield set;
    for (const member of this.#inPlace) {
      const { array } = member.tiling;
      views.set(member, this.#lease.view(array.chunk(cut.index), array.type).subarray(cut.begin, cut.begin + span));
    }
    for (const [member, { byteOffset, BYTES_PER_ELEMENT: size }] of views) {
      if (member.access === 'overwrite' && (!cut.isWhole || this.#copies.has(member)))
        copierOf(this.#lead.device).fill(byteOffset + this.#begin * size, strides, cut.shape, size, [0, 0]);
    }
    const others = Object.fromEntries(members.slice(1).map((member) => [member.name, views.get(member)]));
    return new Turn(cut, strides, this.#begin, [views.get(members[0])!, others]);
  }

  *#endTurn(position: number, turn: Turn): Task {
    turn.finish();
    this.#lease!.release();
    for (const [{ tiling, access }, cells] of this.#copies) {
      const place = { cells, begin: this.#begin, strides: this.#strides };
      if (access === 'write' || access === 'overwrite')
        yield* transferBox(tiling, this.#cuts.at(position), place, 'overwrite');
    }
    for (const [member, original] of this.#originals) {
      const words = asWords(this.#copies.get(member)!);
      for (let i = 0; i < words.length; i++) {
        if (words[i] === original[i]) continue;
        const reason = this.#begin ? 'a walk with a halo only reads it' : 'it is read-only';
        throw invalidArgument(`Tile ${turn.index} of ${member.name} was changed, but ${reason}. It stays as it was.`);
      }
    }
  }
}
