import { expect } from 'vitest';

/** For a result of `runModel`: it found no fault, and did all that could have shown one. */
export function expectSoundRun(result) {
  expect(result.faults).toEqual([]);
  for (const figure of ['hits', 'conflicts', 'bytesPagedOut', 'bytesReadBack', 'bytesMoved', 'evictions']) {
    expect(result[figure], figure).toBeGreaterThan(0);
  }
}
