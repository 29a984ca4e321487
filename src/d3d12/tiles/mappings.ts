// Checks changes of tile mappings, and turns them into commands.
import { Role } from '../../../assembly/base/abi.js';
import { Action } from '../../../assembly/d3d12/queue/abi.js';
import { checkArray, checkChoice, checkInteger, checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { checkOwn } from '../../memory/device-object.js';
import { NOTHING, NO_BYTES, type Reference, type Referent } from '../queue/encode.js';
import { checkResource } from '../queue/heaps.js';
import type { Recorder } from '../queue/recorder.js';
import { Trait } from '../../memory/heap-types.js';
import { Heap, checkHolds } from '../resources/heap.js';
import type { Resource } from '../resources/resource.js';
import { type Run, type TileCoordinate, type TileRegionSize, countOf, runsOf, tileCountOf } from './region.js';
import { TILE_BYTES } from '../../../assembly/d3d12/texels/abi.js';

/** What becomes of the next `count` tiles of the regions. */
export interface TileRange {
  /**
   * `'none'`, the default, maps them to consecutive tiles of the heap; `'null'` unmaps them; `'skip'` leaves them
   * alone.
   */
  flag?: 'none' | 'null' | 'skip' | 'reuse-single-tile';
  /** The first tile of the heap, by default 0. */
  heapOffset?: number;
  /** By default 1 or, if it is the only range, all of them. */
  count?: number;
}

/** The tiles of the regions are paired in order with those of the ranges. */
export interface TileMappings {
  /** Where each region starts. By default there is one, at the origin. */
  coordinates?: readonly TileCoordinate[];
  /** By default 1 tile for each coordinate or, with no coordinates, the whole resource. */
  sizes?: readonly TileRegionSize[];
  /** Needed unless every range is `'null'` or `'skip'`. */
  heap?: Heap | null;
  /** By default, the heap's tiles from its start. */
  ranges?: readonly TileRange[];
}

const tilesOf = (object: Referent, first: number, count: number): Reference => [
  object,
  first * TILE_BYTES,
  count * TILE_BYTES,
];

function checkReserved({ connection, call }: Recorder, resource: Resource): void {
  checkResource(connection, resource, false, call);
  if (resource.role !== Role.Reserved) throw invalidArgument(`${call} takes reserved resources, not ${resource}.`);
}

function checkHeapTiles(
  { connection, call }: Recorder,
  resource: Resource,
  heap: unknown,
  first: number,
  count: number,
): void {
  checkOwn(connection, heap, Heap, call, 'a heap');
  heap.checkAlive(call);
  checkHolds(heap.traits, resource.desc, call);
  if (heap.traits & Trait.Pooled) throw invalidArgument(`${call} was given ${heap}, which belongs to a pool.`);
  if ((checkInteger('heapOffset', first, 0) + count) * TILE_BYTES > heap.size) {
    throw invalidArgument(
      `${call} was given ${count} tiles from tile ${first} of ${heap}, which has ${Math.floor(heap.size / TILE_BYTES)}.`,
    );
  }
}

export function updateTileMappings(recorder: Recorder, resource: Resource, mappings: TileMappings): void {
  checkReserved(recorder, resource);
  checkOptions('The mappings', mappings, ['coordinates', 'sizes', 'heap', 'ranges']);
  const { coordinates, sizes, heap, ranges = [{}] } = mappings;
  const starts = checkArray('coordinates', coordinates ?? [{}]);
  if (sizes !== undefined)
    checkInteger('The number of sizes', checkArray('sizes', sizes).length, starts.length, starts.length);
  const runs = [...starts].flatMap((start, index) =>
    runsOf(resource, start, sizes ? sizes[index] : coordinates ? 1 : tileCountOf(resource)),
  );
  const total = countOf(runs);
  let left = total,
    position = 0;
  for (const range of checkArray('ranges', ranges)) {
    checkOptions('A range', range, ['flag', 'heapOffset', 'count']);
    const { flag = 'none', heapOffset = 0, count = ranges.length > 1 ? 1 : total } = range;
    const usesHeap = checkChoice('flag', flag, ['none', 'reuse-single-tile', 'null', 'skip']) < 2;
    // As drivers do, it lets the ranges have tiles to spare.
    const used = Math.min(checkInteger('count', count, 0), left);
    const repeats = flag !== 'none';
    if (usesHeap && used) checkHeapTiles(recorder, resource, heap, heapOffset, repeats ? 1 : used);
    for (let done = 0; done < used;) {
      while (!runs[position][1]) position++;
      const run = runs[position],
        length = Math.min(run[1], used - done);
      const source = !usesHeap
        ? NO_BYTES
        : repeats
          ? tilesOf(heap!, heapOffset, 1)
          : tilesOf(heap!, heapOffset + done, length);
      if (flag !== 'skip') recorder.add(Action.MapTiles, tilesOf(resource, run[0], length), source);
      run[0] += length;
      run[1] -= length;
      done += length;
    }
    left -= used;
  }
  if (left)
    throw invalidArgument(`${recorder.call} was given regions of ${total} tiles, but ranges of only ${total - left}.`);
}

export function copyTileMappings(
  recorder: Recorder,
  target: Resource,
  targetCoordinate: TileCoordinate,
  source: Resource,
  sourceCoordinate: TileCoordinate,
  size: TileRegionSize,
): void {
  checkReserved(recorder, target);
  checkReserved(recorder, source);
  const from = runsOf(source, sourceCoordinate, size),
    total = countOf(from);
  const walk = (runs: Run[], resource: Resource, add: (tiles: Reference, snapshot: Reference) => void): void => {
    let done = 0;
    for (const [first, count] of runs) {
      if (count) add(tilesOf(resource, first, count), tilesOf(NOTHING, done, total));
      done += count;
    }
  };
  walk(from, source, (tiles, snapshot) => recorder.add(Action.SaveTiles, snapshot, tiles));
  walk(runsOf(target, targetCoordinate, size), target, (tiles, snapshot) =>
    recorder.add(Action.RestoreTiles, tiles, snapshot),
  );
}
