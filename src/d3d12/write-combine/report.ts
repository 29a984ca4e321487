// Turns an accessor's counts into a time and advice.
import { Count } from '../../../assembly/d3d12/write-combine/abi.js';
import type { WriteCombineProfile } from './profile.js';

/** What one traced mapping has done so far. A line counts once it has left its buffer. */
export interface WriteCombineReport {
  /** False on write-back pages, where accesses go straight through. */
  writeCombined: boolean;
  /** An estimate for `profile`, not a measurement. */
  estimatedNs: number;
  profile: WriteCombineProfile;
  /** Up to 16 bytes are one store, or one read. */
  stores: number;
  fullLines: number;
  partialLines: number;
  /** Lines that were displaced before they were full, and soon written again. */
  reopenedLines: number;
  /** Fences that had stores to wait for. A read is one too. */
  fences: number;
  uncachedReads: number;
  /** The estimate and the counts, in a sentence. */
  summary: string;
  /** What to change and where, the costliest first. Empty if there is nothing worth changing. */
  advice: string[];
}

/** Faults of writing that take less of the time than this get no advice. */
const NOTABLE_SHARE = 0.1;

/** @internal */
export function reportOf(
  counts: number[],
  profile: WriteCombineProfile,
  writeCombined: boolean,
  subject: string,
): WriteCombineReport {
  const [stores, loads, fullLines, bursts, partialLines, partialStores, reopenedLines, fences] = counts;
  const uncachedReads = writeCombined ? loads : 0;
  const partialNs = partialLines * profile.partialLineNs + partialStores * profile.partialStoreNs;
  const reopenedNs = reopenedLines * profile.reopenNs;
  const readNs = uncachedReads * profile.readNs;
  const streamingNs = Math.max(
    (stores + loads - uncachedReads - partialStores) * profile.storeNs,
    bursts * profile.burstNs,
  );
  const estimatedNs = streamingNs + partialNs + reopenedNs + fences * profile.fenceNs + readNs;

  const findings: [ns: number, text: string][] = [];
  const find = (count: number, ns: number, first: Count, what: string, remedy: string): void => {
    if (count > 0 && (first === Count.FirstLoad || ns > estimatedNs * NOTABLE_SHARE)) {
      findings.push([ns, `${what}: ${count}, the first at offset ${counts[first]} of ${subject}. ${remedy}`]);
    }
  };
  find(
    uncachedReads,
    readNs,
    Count.FirstLoad,
    'Uncached reads',
    'Keep a copy in ordinary memory and read that; += and the like read too.',
  );
  // A reopened line accounts for its own piece and the one before. Any run of stores may start and end within a line.
  const isThrashing = reopenedLines * 4 > partialLines;
  find(
    reopenedLines,
    reopenedNs + (isThrashing ? partialNs : 0),
    Count.FirstReopened,
    'Lines displaced while still being written',
    `Interleave at most ${profile.buffers} streams, or finish each 64-byte line before the next.`,
  );
  find(
    !isThrashing && partialLines > 2 * Math.max(fences, 1) ? partialLines : 0,
    partialNs,
    Count.FirstGap,
    'Lines with gaps',
    'Write every byte of each 64-byte line, padding too, in one pass.',
  );
  const ownFences = fences - uncachedReads;
  find(
    ownFences > 1 ? ownFences : 0,
    ownFences * profile.fenceNs,
    Count.FirstFenced,
    'Fences',
    'Fence, submit or unmap once, after the last store.',
  );

  const summary = `An estimated ${Math.round(estimatedNs)} ns on the profile '${profile.name}': ${
    writeCombined
      ? `${fullLines} full lines, ${partialLines} partial lines, ${uncachedReads} uncached reads`
      : `${subject} has write-back pages, so accesses go straight through`
  }.`;
  const advice = findings.sort((a, b) => b[0] - a[0]).map(([, text]) => text);
  return {
    writeCombined,
    estimatedNs,
    profile: { ...profile },
    summary,
    advice,
    stores,
    fullLines,
    partialLines,
    reopenedLines,
    fences,
    uncachedReads,
  };
}
