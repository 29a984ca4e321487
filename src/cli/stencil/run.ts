// `resheap stencil`: runs a formula from files to files, in this process.
import { createDevice } from 'resheap';
import { type Grid, type SaveGridOptions, createGrid, runStencil } from 'resheap/grid';
import { product } from '../../grid/box.js';
import { formatOf, shown, writeWhole } from '../files.js';
import { RAW_TYPES, saveOutput } from '../grids.js';
import { describeFit, exitOnSignals, print, printMemory, whileSaving, withProgress } from '../terminal.js';
import { counted } from '../words.js';
import { type Inputs, closeAll, openInputs, precisionOf } from './inputs.js';
import { draw } from './picture.js';
import type { Settings } from './settings.js';
import { printRun } from './summary.js';

function printInputs({ fields, constants }: Inputs, grids: Grid[], settings: Settings): void {
  const { shape, device } = fields.u;
  const bytes = product(shape) * grids.reduce((sum, { type }) => sum + type.BYTES_PER_ELEMENT, 0);
  print('Grids', `${shape.join(' x ')} cells, ${describeFit(bytes, device.queryVideoMemoryInfo().budget)}`);
  for (const [name, grid] of Object.entries(fields)) {
    const precision = precisionOf(grid, settings);
    const type = precision === grid.dataType ? precision : `${grid.dataType} computed as ${precision}`;
    print('Field', `${name}: ${shown(settings.fields[name])}, ${type}`);
  }
  for (const [name, { dataType }] of Object.entries(constants))
    print('Constant', `${name}: ${shown(settings.constants[name])}, ${dataType}`);
}

/** The library speaks of its own options. */
function reworded(error: Error): never {
  const message = error.message
    .replace(/ The fields (hold step \d+|are between two steps, and cannot be read)\.$/, '')
    .replace(/params\.(\S+?)\. (.*) of params\./, '--param $1. $2.')
    .replace('Give it in params, or as a field or constant.', 'Give it by --param, --field or --constant.')
    .replace('runStencil needs a budget', 'The run needs a --budget');
  throw new Error(message, { cause: error });
}

export async function run(settings: Settings): Promise<void> {
  const { kernel, params, boundary, steps, threads, checkpoint, image } = settings;
  exitOnSignals(checkpoint && ' The same command resumes from the last checkpoint.');
  await using device = await createDevice({ budget: settings.budget });
  const inputs = await openInputs(device, settings);
  const { fields: from, constants } = inputs;
  const fields: Record<string, Grid> = {};
  for (const [name, grid] of Object.entries(from))
    fields[name] = createGrid<Float32Array | Float64Array>(device, RAW_TYPES[precisionOf(grid, settings)], grid.shape, {
      name,
    });
  const save = async (options: SaveGridOptions): Promise<void> => {
    for (const [name, location] of Object.entries(settings.outputs))
      await saveOutput(fields[name], location, formatOf(location)!, from[name], options);
  };
  await save({ dryRun: true });
  printInputs(inputs, [...Object.values(fields), ...Object.values(constants)], settings);

  const result = await withProgress('Running', (onProgress) =>
    runStencil({ fields, from, constants, kernel, params, boundary, steps, threads, checkpoint, onProgress }),
  ).catch(reworded);
  printRun(result, fields.u.shape, `${counted(result.stepsPerPass, 'step')} a pass`);
  const picture = image === undefined ? undefined : await draw(fields.u, settings.slice);
  await whileSaving((signal) => save({ signal, threads }));
  if (picture) writeWhole(image!, (write) => write(picture.png, 0));

  printMemory(device, 'grids');
  print('Wrote', Object.values(settings.outputs).map(shown).join(', '));
  const [low, high] = picture?.range.map((value) => Number(value.toPrecision(4))) ?? [];
  if (picture) print('Drew', `${image}, from ${low} in purple to ${high} in yellow`);
  await closeAll(fields, from, constants);
}
