import { MemoryError, type MemoryErrorCode } from 'resheap';
import type { KernelContext, KernelFactory, PreparedKernel } from '../kernel.js';

/** What a run throws once it has begun: after an abort, or when a kernel, a worker or the store fails. */
export class StencilError extends MemoryError {
  /** The whole step that the fields hold. If it is undefined they hold none, and refuse to be read. */
  readonly step: number | undefined;

  /** @internal */
  constructor(code: MemoryErrorCode, message: string, step: number | undefined, cause: unknown) {
    const state = step === undefined ? 'are between two steps, and cannot be read' : `hold step ${step}`;
    super(code, `${message.replace(/\.?$/, '.')} The fields ${state}.`, { cause });
    this.step = step;
    if (cause instanceof Error && code === 'E_FAIL') this.stack += `\nCaused by: ${cause.stack}`;
  }
}

/** @internal Tells what the user's code threw, which is its cause, from the library's own errors. */
export class KernelFailure extends Error {
  constructor(cause: unknown, where: string) {
    super(`The kernel threw ${where}: ${cause instanceof Error ? cause.message : String(cause)}`, { cause });
  }

  static async prepare(factory: KernelFactory, context: KernelContext): Promise<PreparedKernel> {
    let kernel: PreparedKernel;
    try {
      kernel = await factory(context);
    } catch (error) {
      throw error instanceof MemoryError ? error : new KernelFailure(error, 'in its setup');
    }
    return (box) => {
      try {
        kernel(box);
      } catch (error) {
        throw new KernelFailure(error, `in step ${box.step}`);
      }
    };
  }
}

/** @internal Any failure of a run, as data that survives being posted. */
export interface Failure {
  readonly code: MemoryErrorCode;
  readonly message: string;
  readonly cause: unknown;
}

/** @internal */
export function failureOf(error: unknown): Failure {
  if (error instanceof KernelFailure) return { code: 'E_FAIL', message: error.message, cause: error.cause };
  if (error instanceof MemoryError) return { code: error.code, message: error.message, cause: error.cause ?? error };
  return { code: 'E_FAIL', message: error instanceof Error ? error.message : String(error), cause: error };
}
