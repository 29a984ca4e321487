// Pieces would hide a kernel's mistakes as wrong numbers. So it is first tried on a few of the grids' own cells, with
// everything that it must not depend on changed from one call to the next.
import type { Device } from 'resheap';
import { invalidArgument } from '../../base/memory-error.js';
import { type TypedArray, makeView } from '../../base/typed-arrays.js';
import { KiB, PAGE_SIZE } from '../../base/units.js';
import { type Box, modulo, product, roundUp, showShape, stridesOf } from '../box.js';
import { copyPlace } from '../copier.js';
import type { KernelBox, KernelFactory, PreparedKernel } from '../kernel.js';
import { grow, readPastEdges } from '../staging.js';
import { type Task, runTaskAsync } from '../task.js';
import { type Tiling, createScratch, takeScratch } from '../tiling.js';
import { KernelFailure } from './error.js';
import { type Job, signatureOf } from './sweeper.js';

/** Long enough for an unrolled loop of vectors, and a remainder. */
const RUN_CELLS = 19;
/** Cells between the rows and planes that may be read. The widest that is affordable is used. */
const MARGINS = [16, 8, 4, 2, 1, 0];
const WANTED_BYTES = 256 * KiB;
const MAX_PADDING = 65536;
/** What is put where a kernel must not look. NaN survives arithmetic, and the others survive comparisons. */
const FILLERS = [NaN, 1, 101, -101];

type Subject = Omit<Job, 'plan' | 'scratch'>;

function fill(cells: TypedArray, value: number): void {
  const isBig = typeof cells[0] === 'bigint';
  cells.fill((isBig ? BigInt(value || 0) : value) as never);
}

const isSame = (a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean =>
  Array.prototype.every.call(a, (value, index) => Object.is(value, b[index]));

class Trial {
  readonly #names: string[];
  readonly #fieldCount: number;
  /** The run of cells that is being tried, and each grid's cells within the radius of it. */
  #run!: Box;
  #samples: TypedArray[] = [];
  /** The same arrays, from call to call. */
  readonly #pointers: Pick<KernelBox, 'now' | 'next' | 'constants'>;

  constructor(
    private readonly device: Device,
    private readonly subject: Subject,
    private readonly kernel: PreparedKernel,
    private readonly step: number,
    private readonly strides: readonly number[],
    /** Where the first cell that may be read lies. */
    private readonly corner: number,
    private readonly inputs: TypedArray[],
    private readonly outputs: TypedArray[],
  ) {
    this.#names = [...subject.sides[0], ...subject.constants].map(([name]) => name);
    this.#fieldCount = outputs.length;
    const [read, next] = [inputs, outputs].map((arrays) => arrays.map(({ byteOffset }) => byteOffset));
    this.#pointers = { now: read.slice(0, next.length), next, constants: read.slice(next.length) };
  }

  get #begin(): number {
    return this.subject.problem.radius.reduce((sum, reach, axis) => sum + reach * this.strides[axis], this.corner);
  }

  *sample(run: Box, tilings: readonly Tiling[]): Task {
    const { radius, boundaries } = this.subject.problem;
    this.#run = run;
    for (const [index, cells] of this.inputs.entries()) {
      fill(cells, 0);
      const place = { cells, begin: this.corner, strides: this.strides };
      yield* readPastEdges(tilings[index], grow(run, radius), place, boundaries);
    }
    this.#samples = this.inputs.map((cells) => cells.slice());
  }

  /** Throws for the first mistake that shows. */
  check(): void {
    const length = this.#run.shape.at(-1)!;
    const differing = (a: TypedArray[], b: TypedArray[]): string | undefined =>
      this.#names.find((_, index) => index < this.#fieldCount && !isSame(a[index], b[index]));
    const expected = this.#call(0, length, 0, 0);
    let name = differing(expected, this.#call(0, length, 0, 0));
    if (name !== undefined) {
      const advice = 'It must be pure: derive what varies, random numbers too, from position and step.';
      this.#refuse(`keeps state: given the same cells twice, it gave two values of '${name}'`, advice);
    }
    for (const filler of FILLERS) {
      name = differing(expected, this.#call(0, length, 0, filler));
      if (name === undefined) continue;
      const advice = 'It must set every cell from begin to end of every field, even one that does not change.';
      this.#refuse(`leaves next.${name} unwritten, or reads it`, advice);
    }
    const radius = showShape(this.subject.problem.radius);
    for (const [first, count] of [[0, length], ...[0, length >> 1, length - 1].map((cell) => [cell, 1])]) {
      const plain = this.#call(first, count, 0, 0);
      for (const filler of FILLERS) {
        if (differing(plain, this.#call(first, count, filler, 0)) === undefined) continue;
        const culprit = this.#names.find((_, only) => differing(plain, this.#call(first, count, filler, 0, only)));
        this.#refuse(`reads ${culprit ? `'${culprit}' ` : ''}past its radius of ${radius}`, 'Give a larger radius.');
      }
      const part = expected.map((cells) => cells.subarray(first, first + count));
      name = differing(part, plain);
      if (name === undefined) continue;
      const advice = `Carry nothing from cell to cell, read no further than the radius of ${radius}, and find a cell's place from position, not from its index.`;
      this.#refuse(`gives a cell of '${name}' a value that depends on where its run begins or ends`, advice);
    }
  }

  #refuse(mistake: string, advice: string): never {
    throw invalidArgument(`The kernel ${mistake}, in a trial at ${showShape(this.#run.origin)}. ${advice}`);
  }

  /**
   * Computes `count` cells of the run from `first` on, and returns them. `next` starts as `stale`, and all that is past
   * the radius is `filler`, in every grid or in `only` one.
   */
  #call(first: number, count: number, filler: number, stale: number, only?: number): TypedArray[] {
    const [{ radius, frame }, { strides, inputs, outputs }] = [this.subject.problem, this];
    const counts = this.#run.shape.with(-1, count);
    const reach = grow({ origin: counts, shape: counts }, radius).shape;
    inputs.forEach((cells, index) => {
      fill(cells, (only ?? index) === index ? filler : 0);
      const place = { cells, begin: this.corner + first, strides };
      copyPlace(this.device, place, { ...place, cells: this.#samples[index] }, reach);
    });
    for (const cells of outputs) fill(cells, stale);
    const arrays = [...inputs, ...outputs];
    const before = filler === 0 && stale === 1 ? arrays.map((cells) => cells.slice()) : [];
    const origin = this.#run.origin.with(-1, this.#run.origin.at(-1)! + first);
    const position = origin.map((cell, axis) => modulo(frame.origin[axis] + cell, frame.shape[axis]));
    const begin = this.#begin + first;
    this.kernel({ ...this.#pointers, begin, counts, position, step: this.step });
    before.forEach((original, index) => {
      const isOutput = index >= inputs.length;
      if (isOutput) original.set(arrays[index].subarray(begin, begin + count) as never, begin);
      if (hasSameBytes(original, arrays[index])) return;
      const name = this.#names[isOutput ? index - inputs.length : index];
      const target = isOutput ? 'next' : index < this.#fieldCount ? 'now' : 'constants';
      const mistake = `writes to ${target}.${name}${isOutput ? ' outside its run' : ''}`;
      this.#refuse(mistake, 'It may write only the cells of next from begin up to, but not including, end.');
    });
    return outputs.map((cells) => cells.slice(begin, begin + count));
  }
}

/** The arrays are whole multiples of four bytes. */
function hasSameBytes(a: TypedArray, b: TypedArray): boolean {
  const [left, right] = [a, b].map((cells) => makeView(Int32Array, cells.buffer, cells.byteOffset, cells.byteLength));
  for (let i = 0; i < left.length; i++) if (left[i] !== right[i]) return false;
  return true;
}

/** `room` is the scratch memory that it may take. */
export async function tryKernel(subject: Subject, factory: KernelFactory, step: number, room: number): Promise<void> {
  const { problem, sides, constants, params } = subject;
  const tilings = [...sides[0], ...constants].map(([, tiling]) => tiling);
  const types = [...tilings, ...tilings.slice(0, sides[0].length)].map(({ array }) => array.type);
  const cellBytes = types.reduce((sum, Type) => sum + Type.BYTES_PER_ELEMENT, 0);
  const { device, shape } = tilings[0];
  const run = shape.map((size, axis) => (axis === shape.length - 1 ? Math.min(size, RUN_CELLS) : 1));
  // A kernel that takes the grid's width for the stride should land on a filler too.
  const width = shape.length > 1 ? shape.at(-1)! : 0;
  const paddings = width <= MAX_PADDING ? [width, 0] : [0];
  const layouts = MARGINS.flatMap((margin) => {
    const extents = run.map((count, axis) => count + 2 * problem.radius[axis] + margin);
    const strides = stridesOf(extents);
    const lead = strides.reduce((sum, stride) => sum + margin * stride, 0);
    const cells = lead + product(extents);
    if (strides.at(-2) === width || (margin > 1 && cells * cellBytes > WANTED_BYTES)) return [];
    return paddings.map((padding) => ({ strides, corner: lead + padding, length: roundUp(cells + 2 * padding, 16) }));
  });
  const layout = layouts.find(({ length }) => roundUp(length * cellBytes, PAGE_SIZE) <= room);
  if (!layout) return;
  const { strides, corner, length } = layout;
  const context = { ...signatureOf(subject), memory: device.memory, strides, length, params };
  const kernel = await KernelFailure.prepare(factory, context);
  function* task(): Task {
    const scratch = yield* takeScratch(createScratch(device, length * cellBytes, 'stencil trial'));
    try {
      let { pointer } = scratch;
      const arrays = types.map((Type) => {
        const cells = makeView(Type, device.memory.buffer, pointer, length * Type.BYTES_PER_ELEMENT);
        pointer += cells.byteLength;
        return cells;
      });
      const outputs = arrays.splice(tilings.length);
      const trial = new Trial(device, subject, kernel, step, strides, corner, arrays, outputs);
      // Kernels often treat edges apart, and sources often lie in the middle.
      for (const share of [0.5, 0, 1]) {
        const origin = shape.map((size, axis) => Math.ceil(share * (size - run[axis])));
        const position = modulo(problem.frame.origin.at(-1)! + origin.at(-1)!, problem.frame.shape.at(-1)!);
        if (position + run.at(-1)! > problem.frame.shape.at(-1)!) continue;
        yield* trial.sample({ origin, shape: run }, tilings);
        trial.check();
      }
    } finally {
      scratch.release();
    }
  }
  await runTaskAsync(device, task());
}
