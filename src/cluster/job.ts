// One job: a block and its halo, from one round's arrays to the next's.
import type { Device, TypedArray } from 'resheap';
import { type Grid, createGrid, internals, openGrid } from 'resheap/grid';
import { type Box, modulo, product, unravel } from '../grid/box.js';
import { blockAt } from '../grid/formats/cells.js';
import { inParallel } from '../grid/formats/in-parallel.js';
import { type Place, nameOf } from '../grid/formats/keys/store.js';
import { Spares } from '../grid/formats/spares.js';
import { spansOf, withHalo } from './blocks.js';
import { Ledger, PRECISIONS, type Problem, documentOf, readManifest, runFolderOf } from './ledger.js';
import { isBeneath } from './locations.js';
import type { JobData } from './queue.js';

/** What a worker's own command line said. */
export interface Permits {
  readonly allowed: readonly string[];
  /** The URL of each kernel module, by its hash. */
  readonly modules: ReadonlyMap<string, string>;
  readonly threads: number | undefined;
}

/** It pauses after reading, and after computing. */
export type Stages = AsyncGenerator<void, void>;

const { placeOf } = internals;
const READS_IN_FLIGHT = 16;
const spares = new Spares();

function checkAllowed(place: Place, { allowed }: Permits): Place {
  if (allowed.some((root) => isBeneath(place, placeOf(root)))) return place;
  throw new Error(`${nameOf(place)} is outside the locations that the worker may use. Start it with --allow.`);
}

function kernelOf({ kernel }: Problem, { modules }: Permits): string | Readonly<Record<string, string>> | URL {
  if ('formula' in kernel) return kernel.formula;
  const url = modules.get(kernel.hash);
  if (url) return new URL(url);
  throw new Error(`the worker was not given this version of the kernel ${kernel.module}. Start it with --module.`);
}

/** The box may wrap around the grid. */
async function copyBox(target: Grid, source: Grid, box: Box): Promise<void> {
  const spans = spansOf(box, source.shape, source.tile);
  const counts = spans.map(({ length }) => length);
  const [From, To] = [source.type, target.type] as Float64ArrayConstructor[];
  await inParallel(product(counts), READS_IN_FLIGHT, async (index) => {
    const piece = unravel(index, counts).map((at, axis) => spans[axis][at]);
    const shape = piece.map(({ count }) => count);
    await spares.lend(product(shape) * From.BYTES_PER_ELEMENT, async ({ buffer }) => {
      const cells = new From(buffer, 0, product(shape));
      await source.readAsync({ origin: piece.map(({ from }) => from), shape }, cells);
      // This thread may block, which spares each piece a round trip to the service thread.
      target.write({ origin: piece.map(({ to }) => to), shape }, From === To ? cells : To.from(cells, Number));
    });
  });
}

async function* advance(device: Device, ledger: Ledger, { round, block: index }: JobData, permits: Permits): Stages {
  const { problem, between, last, block: blockShape } = ledger.manifest;
  const { shape, radius, boundaries, params } = problem;
  const { threads } = permits;
  const kernel = kernelOf(problem, permits);
  const [firstStep, steps] = [ledger.stepAfter(round - 1), ledger.stepAfter(round)];
  const block = blockAt(unravel(index, ledger.blockCounts), blockShape, shape);
  const box = withHalo(
    block,
    shape,
    radius.map((reach) => reach * (steps - firstStep)),
    boundaries.map((one) => one === 'wrap'),
  );
  const placeOfField = (round: number, name: string): Place => checkAllowed(ledger.placeOfField(round, name), permits);

  const locals: Grid[] = [];
  async function load(named: Problem['fields'], isInput: boolean): Promise<Record<string, Grid>> {
    const grids: Record<string, Grid> = {};
    for (const [name, location] of Object.entries(named)) {
      await using source = isInput
        ? await openGrid(device, location, { threads })
        : await internals.openArray(device, placeOfField(round - 1, name), documentOf(between[name]), {
            isWritable: false,
            threads,
          });
      const type = PRECISIONS[problem.precision[name]] ?? source.type;
      locals.push((grids[name] = createGrid<TypedArray>(device, type, box.shape, { name })));
      await copyBox(grids[name], source, box);
    }
    return grids;
  }

  try {
    const [fields, constants] = [await load(problem.fields, round === 1), await load(problem.constants, true)];
    // What lies past a side that is no edge of the grid only reaches the halo.
    const boundary = boundaries.map((one, axis) =>
      one === 'wrap' && block.shape[axis] < shape[axis] ? 'nearest' : one,
    );
    const frame = { origin: box.origin.map((cell, axis) => modulo(cell, shape[axis])), shape };
    yield;
    await internals.runStencilWith(
      { fields, constants, kernel, radius, boundary, params, steps, threads },
      { firstStep, frame },
    );
    yield;
    if (!(await ledger.isOpen(round))) return;
    const part = { ...block, from: block.origin.map((cell, axis) => cell - box.origin[axis]) };
    for (const [name, text] of Object.entries(round < ledger.rounds ? between : last))
      await internals.writeChunks(fields[name], placeOfField(round, name), documentOf(text), { threads }, part);
    await ledger.markDone(round, index);
  } finally {
    for (const grid of locals) grid.destroy();
  }
}

/** A job that is done already, or whose round or run is over, does nothing. */
export async function* stagesOf(device: Device, job: JobData, permits: Permits): Stages {
  checkAllowed(placeOf(job.folder), permits);
  const manifest = await readManifest(job.folder);
  // If the run is over, nobody hears of this.
  if (!manifest) throw new Error(`the worker finds no run in ${job.folder}. Every machine must have it at that place.`);
  if (manifest.id !== job.id) return;
  const { fields, constants, outputs } = manifest.problem;
  const locations = [fields, constants, outputs].flatMap(Object.values<string>);
  for (const location of [...locations, ...Object.values(outputs).map(runFolderOf)])
    checkAllowed(placeOf(location), permits);
  const ledger = new Ledger(manifest);
  if (!(await ledger.isOpen(job.round)) || (await ledger.isDone(job.round, job.block))) return;
  try {
    yield* advance(device, ledger, job, permits);
  } catch (error) {
    if (await ledger.isOpen(job.round)) throw error;
  }
  // It may have written after the run had been cleared away.
  if (!(await ledger.isCurrent())) await ledger.remove();
}
