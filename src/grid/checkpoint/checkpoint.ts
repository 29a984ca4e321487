// `runStencil`'s checkpoints: whether a run may resume from one, and when the next is due.
import { checkInteger, checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { isSameShape } from '../box.js';
import { reporting } from '../formats/errors.js';
import { type GridLocation, LOCATION_OPTIONS, type LocationOptions, placeOf } from '../formats/keys/place.js';
import { type Place, nameOf } from '../formats/keys/store.js';
import type { Grid } from '../grid.js';
import { CheckpointGroup, type Saved } from './group.js';
import { type Named, type Subject, contentsOf, differenceOf, identityOf } from './identity.js';

export interface CheckpointOptions extends LocationOptions {
  /** A folder, an `s3:` URL or a directory handle, which is new, empty or this run's checkpoint. */
  path: GridLocation;
  /** Saves at every multiple of this. By default, as often as costs at most 5% of the run. */
  everySteps?: number;
}

const MAX_COST = 0.05;
/** Until a save has been timed, it is taken to be this slow. */
const FIRST_MS = 30;
const FIRST_MS_PER_BYTE = 1 / 200e3;

/** @internal */
export class Checkpoint {
  /** The saved fields, from `resume` until the next save. There are none in a fresh run. */
  resumed: [name: string, grid: Grid][] = [];
  readonly everySteps: number | undefined;
  readonly #place: Place;
  readonly #began = performance.now();
  #subject!: Subject;
  #group!: CheckpointGroup;
  #saved!: Saved;
  #spentMs = 0;
  #nextMs = FIRST_MS;

  constructor(
    options: CheckpointOptions,
    private readonly signal?: AbortSignal,
  ) {
    const { path, everySteps } = checkOptions('checkpoint', options, ['path', 'everySteps', ...LOCATION_OPTIONS]);
    if (path === undefined) throw invalidArgument("checkpoint needs a path, such as 'run.zarr'.");
    this.everySteps = everySteps === undefined ? undefined : checkInteger('checkpoint.everySteps', everySteps, 1);
    this.#place = placeOf(path, options);
    if (this.#place.kind === 'http')
      throw invalidArgument('A checkpoint cannot be on a web server, which is only read.');
  }

  /** Returns the step that is saved, or 0. It writes nothing. */
  resume(subject: Subject, steps: number): Promise<number> {
    const { fields } = (this.#subject = subject);
    this.#group = new CheckpointGroup(this.#place, fields);
    for (const [, { array }] of fields) this.#nextMs += array.length * array.type.BYTES_PER_ELEMENT * FIRST_MS_PER_BYTE;
    return this.#reporting('used', async () => {
      const found = await this.#group.read();
      const [run, writer] = [await identityOf(subject, this.signal), crypto.randomUUID()];
      this.#saved = { step: 0, run, writer, separator: '/', chunks: {}, arrays: {} };
      if (!found?.step) return 0;
      const other = await differenceOf(run, found.run, subject, this.signal);
      if (other) {
        const difference = `${other} ${found.run[other]}, and this one has ${run[other]}`;
        throw invalidArgument(`it is of a run with the ${difference}. Remove it, or give another path`);
      }
      if (found.step > steps)
        throw invalidArgument(`it is at step ${found.step}, and a run cannot go back to ${steps}. Give another path`);
      for (const [index, [name, { device, shape, type }]] of fields.entries()) {
        const grid = await this.#group.open(device, found, index);
        this.resumed.push([name, grid]);
        if (!isSameShape(grid.shape, shape) || grid.type.BYTES_PER_ELEMENT !== type.BYTES_PER_ELEMENT)
          throw new Error(`its array for '${name}' is damaged`);
      }
      // A checksum of samples gives way to that of all the cells.
      const renewed = Object.entries(found.run).map(([key, text]) => [key, run[key] ?? text]);
      this.#saved = { ...found, run: Object.fromEntries(renewed), writer };
      return found.step;
    });
  }

  /** Takes the checkpoint over from any other run. So a place that cannot be written is found before the first step. */
  claim(): Promise<void> {
    return this.#reporting('written', async () => {
      const found = await this.#group.read();
      if ((found?.step ?? 0) !== this.#saved.step) throw new Error('another run is writing it');
      await this.#group.commit(this.#saved);
      await this.#group.tidy(this.#saved);
    });
  }

  isDue(step: number): boolean {
    if (this.everySteps) return step % this.everySteps === 0;
    return this.#spentMs + this.#nextMs <= MAX_COST * (performance.now() - this.#began);
  }

  /** With `mayHaveChanged`, the user's code has had the chance to write to the constants. */
  save(step: number, fields: Named, mayHaveChanged: boolean): Promise<void> {
    return this.#reporting('written', async () => {
      const began = performance.now();
      this.release();
      await this.#checkOwn();
      const { run } = this.#saved;
      const constants = mayHaveChanged ? await contentsOf(this.#subject.constants, this.signal) : run.constants;
      const next = await this.#group
        .write({ ...this.#saved, run: { ...run, constants } }, step, fields, this.signal)
        .catch(async (error: unknown) => {
          await this.#checkOwn();
          await this.#group.tidy(this.#saved).catch(() => {});
          throw error;
        });
      await this.#checkOwn();
      await this.#group.commit(next);
      await this.#group.tidy((this.#saved = next));
      this.#spentMs += this.#nextMs = performance.now() - began;
    });
  }

  release(): void {
    for (const [, grid] of this.resumed.splice(0)) grid.destroy();
  }

  async #checkOwn(): Promise<void> {
    if ((await this.#group.read())?.writer !== this.#saved.writer)
      throw new Error('another run has taken it over, or it was removed');
  }

  #reporting<T>(verb: string, call: () => Promise<T>): Promise<T> {
    return reporting(`The checkpoint ${nameOf(this.#place)} cannot be ${verb}`, this.signal, call);
  }
}
