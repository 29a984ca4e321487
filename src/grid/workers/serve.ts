// A worker's side of a run: it begins, sweeps for each pass, and ends, and answers each order once.
import { type Device, type Handle, type PagedArray, type SharedDevice, attachDevice } from 'resheap';
import { host } from '#workers';
import { kernelFactoryOf } from '../kernel-factory.js';
import type { KernelSource } from '../kernel-source.js';
import type { Kernel, KernelModule } from '../row-kernel.js';
import { Board } from '../stencil/board.js';
import { type Failure, failureOf } from '../stencil/error.js';
import type { Pass } from '../stencil/problem.js';
import { type Job, Sweeper } from '../stencil/sweeper.js';
import { runTask } from '../task.js';
import type { Tiling } from '../tiling.js';

/** @internal */
export type PostedTiling = Pick<Tiling, 'shape' | 'tile'> & { readonly array: Handle<PagedArray> };

/** @internal */
export interface Beginning {
  readonly shared: SharedDevice;
  readonly job: Job<PostedTiling>;
  /** Left out for a worker that has its own kernel. */
  readonly source: KernelSource | undefined;
  readonly board: ArrayBufferLike;
  readonly thread: number;
}

/** @internal */
export type Order = { begin: Beginning } | { sweep: Pass } | { end: true };

/** @internal */
export interface Answer {
  readonly failure?: Failure;
}

/** @internal */
export function mapGrids<From, To>(job: Job<From>, change: (grid: From) => To): Job<To> {
  const each = (grids: Job<From>['constants']): Job<To>['constants'] =>
    grids.map(([name, grid]) => [name, change(grid)]);
  return { ...job, sides: job.sides.map(each), constants: each(job.constants) };
}

/** @internal */
export function serve(own?: KernelSource): void {
  let device: Device | undefined;
  let sweeper: Sweeper | undefined;

  async function obey(order: Order): Promise<void> {
    if ('sweep' in order) return runTask(device!, sweeper!.sweep(order.sweep));
    if ('end' in order) {
      sweeper?.release();
      await device?.close();
      device = sweeper = undefined;
      return;
    }
    const { shared, job, source, board, thread } = order.begin;
    const attached = (device = await attachDevice(shared));
    const opened = mapGrids(job, (grid) => ({ ...grid, device: attached, array: attached.open(grid.array) }));
    const { factory } = await kernelFactoryOf(source ?? own!);
    sweeper = await Sweeper.create(attached, opened, factory, new Board(board), thread);
  }

  host.serve((order, reply: (answer: Answer) => void) => {
    obey(order as Order).then(
      () => reply({}),
      (error: unknown) => {
        const failure = failureOf(error);
        try {
          reply({ failure });
        } catch {
          reply({ failure: { ...failure, cause: undefined } });
        }
      },
    );
  });
}

/**
 * Makes this worker compute for `runStencil`, whose `worker` option started it. Give it the function, or the module,
 * that is the run's `kernel`. On a main thread it does nothing.
 */
export function serveKernel(kernel: Kernel<never, never, never> | KernelModule): void {
  serve({ kind: 'function', module: typeof kernel === 'function' ? { default: kernel } : kernel });
}
