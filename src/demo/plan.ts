// How to cut a terrain into chunks for a budget and a number of threads.
import { PAGE_SIZE } from '../base/units.js';
import { SCRATCH_ROWS } from './band.js';

const MAX_CHUNK_BYTES = 16 * PAGE_SIZE;
/** Room for this many chunks a thread leaves the pager space to read ahead and write behind. */
const CHUNKS_PER_THREAD = 16;

const inPages = (bytes: number): number => Math.ceil(bytes / PAGE_SIZE) * PAGE_SIZE;

/** The least that one band can work in: its scratch rows, and two of the smallest chunks. */
export function bytesPerBand(width: number): number {
  return inPages(SCRATCH_ROWS * width * 4) + 2 * inPages(width * 4);
}

/** A chunk length of whole rows. The budget must be at least `bands * bytesPerBand(width)`. */
export function chunkLengthFor(width: number, budget: number, bands: number): number {
  const bytes = Math.min(MAX_CHUNK_BYTES, inPages(budget / bands / CHUNKS_PER_THREAD));
  return Math.max(1, Math.floor(bytes / (width * 4))) * width;
}
