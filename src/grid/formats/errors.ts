// Below the public calls, an error's message is a clause, to which each layer adds what it was working on.
import { MemoryError } from '../../base/memory-error.js';
import { aborted } from '../task.js';

export const unsupported = (message: string): MemoryError => new MemoryError('E_NOTIMPL', message);

export const messageOf = (error: unknown): string =>
  String((error as Error | undefined)?.message ?? error).replace(/\.$/, '');

/** For a `catch`. It keeps the error's code. */
export const naming =
  (what: string) =>
  (error: unknown): never => {
    const { code } = Object(error) as MemoryError;
    const message = `${what}: ${messageOf(error)}`;
    throw error instanceof MemoryError ? new MemoryError(code, message) : Object.assign(new Error(message), { code });
  };

/** Runs a public call, whose every failure is a `MemoryError`. */
export async function reporting<T>(what: string, signal: AbortSignal | undefined, call: () => Promise<T>): Promise<T> {
  try {
    signal?.throwIfAborted();
    return await call();
  } catch (cause) {
    if (signal?.aborted) throw aborted(signal);
    throw new MemoryError(cause instanceof MemoryError ? cause.code : 'E_FAIL', `${what}: ${messageOf(cause)}.`, {
      cause,
    });
  }
}
