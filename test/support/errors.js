import { expect } from 'vitest';

/** Matches a MemoryError with this code, and with a message that fits the pattern. */
export const coded = (code, message = /./) =>
  expect.objectContaining({ name: 'MemoryError', code, message: expect.stringMatching(message) });
