import { MAX_BUFFERS } from '../../../assembly/d3d12/write-combine/abi.js';
import { checkChoice, checkInteger, checkObject, show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';

/** The machine that a traced mapping's time is an estimate for. Times are in nanoseconds. */
export interface WriteCombineProfile {
  name: string;
  /** How many lines a thread can have partly written, from 1 to 32. */
  buffers: number;
  /** To issue one store of up to 16 bytes. */
  storeNs: number;
  /** To send an aligned pair of full lines, or a lone one. It overlaps with issuing stores. */
  burstNs: number;
  /** To send a line that is not full. */
  partialLineNs: number;
  /** Added for each store in such a line, up to 16. */
  partialStoreNs: number;
  /** To wait for a displaced line to leave, before it can be written again. */
  reopenNs: number;
  /** To wait until all earlier stores have arrived. */
  fenceNs: number;
  /** One uncached load of up to 16 bytes. */
  readNs: number;
}

const MEASURED: WriteCombineProfile = {
  name: 'Xeon to H100 over PCIe 5',
  buffers: 8,
  storeNs: 0.6,
  burstNs: 7.6,
  partialLineNs: 15,
  partialStoreNs: 1.1,
  reopenNs: 16,
  fenceNs: 150,
  readNs: 1030,
};

/** @internal Whatever is left out keeps its measured value. */
export function resolveProfile(given: Partial<WriteCombineProfile> | undefined): WriteCombineProfile {
  if (given === undefined) return MEASURED;
  const profile: Record<string, unknown> = { ...MEASURED, name: 'custom' };
  for (const [key, value] of Object.entries(checkObject('profile', given))) {
    checkChoice('A key of the profile', key, Object.keys(MEASURED));
    if (value === undefined) continue;
    if (key === 'buffers') checkInteger('profile.buffers', value, 1, MAX_BUFFERS);
    if (key === 'name' ? typeof value !== 'string' : !(Number.isFinite(value) && (value as number) >= 0)) {
      throw invalidArgument(
        `profile.${key} must be ${key === 'name' ? 'a string' : 'a finite number from 0 up'}, not ${show(value)}.`,
      );
    }
    profile[key] = value;
  }
  return profile as unknown as WriteCombineProfile;
}
