// Reaching a file that another thread has open. Some runtimes let a thread use only the descriptors that it opened.
import fs from 'node:fs';
import { attempt, codeOf } from './attempt.js';

export const identityOf = ({ dev, ino }: fs.BigIntStats): string => `${dev}:${ino}`;
export const statOf = (descriptor: number): fs.BigIntStats => fs.fstatSync(descriptor, { bigint: true });

/** The names that systems give to a descriptor, whichever thread opened it. */
export const namesOf = (descriptor: number): string[] => [`/proc/self/fd/${descriptor}`, `/dev/fd/${descriptor}`];

/** Describes any thread's descriptor. Returns undefined if it is closed, or out of this thread's sight. */
export function peek(descriptor: number): fs.BigIntStats | undefined {
  try {
    return statOf(descriptor);
  } catch (error) {
    if (codeOf(error) !== 'EBADF') throw error;
    return attempt(() => fs.statSync(`/dev/fd/${descriptor}`, { bigint: true }));
  }
}

/** Opens `name`, and keeps the descriptor only if it passes `isRight`. */
export function openChecked(name: string, flags: number, isRight: (descriptor: number) => boolean): number | undefined {
  // The name may have come to stand for a pipe, which would block.
  const descriptor = fs.openSync(name, flags | fs.constants.O_NONBLOCK);
  if (attempt(() => isRight(descriptor))) return descriptor;
  fs.closeSync(descriptor);
}
