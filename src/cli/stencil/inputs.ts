// Opens the inputs of `resheap stencil`, and checks the options that depend on their shape.
import type { Device } from 'resheap';
import type { Grid, OpenedGrid } from 'resheap/grid';
import { isSameShape, showShape } from '../../grid/box.js';
import { shown } from '../files.js';
import { openInput } from '../grids.js';
import { counted } from '../words.js';
import type { Settings } from './settings.js';

export interface Inputs {
  fields: Record<string, OpenedGrid>;
  constants: Record<string, OpenedGrid>;
}

/** As NumPy promotes: float32 where it holds every value of the input's type. */
export function precisionOf({ type, dataType }: OpenedGrid, { precision }: Settings): 'float32' | 'float64' {
  return precision ?? (type.BYTES_PER_ELEMENT <= 2 || dataType === 'float32' ? 'float32' : 'float64');
}

/** Closing the device would end them too, but the debug layer takes that for a leak. */
export async function closeAll(...named: Record<string, Grid>[]): Promise<void> {
  for (const grid of new Set(named.flatMap((grids) => Object.values(grids)))) await grid.close();
}

export async function openInputs(device: Device, settings: Settings): Promise<Inputs> {
  const { raw, boundary, slice } = settings;
  const opened = new Map<string, OpenedGrid>();
  for (const location of [...Object.values(settings.fields), ...Object.values(settings.constants)]) {
    if (!opened.has(location)) opened.set(location, await openInput(device, location, raw, '--type and --shape'));
    const [{ shape }, first] = [opened.get(location)!, opened.get(settings.fields.u)!];
    if (!isSameShape(shape, first.shape))
      throw new Error(`${shown(location)} has the shape ${showShape(shape)}, but IN has ${showShape(first.shape)}.`);
  }
  if (raw && [...opened.values()].every(({ format }) => format !== 'raw'))
    throw new Error('--type and --shape describe a raw input, and there is none. To convert, use --precision.');

  const { shape } = opened.get(settings.fields.u)!;
  const axes = `one for each axis of ${showShape(shape)}`;
  if (!shape.length) throw new Error(`${shown(settings.fields.u)} is a single number, and not a grid.`);
  if (Array.isArray(boundary) && boundary.length !== shape.length)
    throw new Error(`--boundary has ${counted(boundary.length, 'rule')}. Give one, or ${axes}.`);
  if (slice && (slice.length !== shape.length || slice.some((index, axis) => (index ?? 0) >= shape[axis])))
    throw new Error(`--slice must have an index within the grid or a colon, ${axes}.`);
  if (settings.image !== undefined && shape.includes(0)) throw new Error('--image has nothing to draw: IN is empty.');
  const gridsOf = (locations: Record<string, string>): Record<string, OpenedGrid> =>
    Object.fromEntries(Object.entries(locations).map(([name, location]) => [name, opened.get(location)!]));
  return { fields: gridsOf(settings.fields), constants: gridsOf(settings.constants) };
}
