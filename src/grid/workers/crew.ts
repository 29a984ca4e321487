// A run's workers, from the calling thread.
import type { Device } from 'resheap';
import { host } from '#workers';
import { invalidArgument } from '../../base/memory-error.js';
import type { KernelSource } from '../kernel-source.js';
import type { Board } from '../stencil/board.js';
import type { Crew } from '../stencil/crew.js';
import { type Failure, failureOf } from '../stencil/error.js';
import type { Pass } from '../stencil/problem.js';
import type { Job } from '../stencil/sweeper.js';
import type { Thread } from './host.js';
import { type Answer, type Order, mapGrids } from './serve.js';

/** The library's own workers wait this long for another run, and keep no program alive meanwhile. */
const IDLE_MS = 2000;
/** A worker that has not stopped after this long is stuck in its kernel. */
const STOP_MS = 2000;

/** 0 if the device cannot have workers, as in a page without isolation. */
export function usableCores(): number {
  return globalThis.crossOriginIsolated === false ? 0 : host.cores();
}

const idle = new Map<Hand, ReturnType<typeof setTimeout>>();

/** A worker that is given one order at a time. */
class Hand {
  #settle: ((failure: Failure | undefined) => void) | undefined;
  #death: Failure | undefined;

  constructor(readonly thread: Thread) {
    thread.onMessage = (answer) => this.#answer((answer as Answer).failure);
    void thread.ended.then((cause) => {
      this.#death = { code: 'E_FAIL', message: `A worker died: ${failureOf(cause).message}`, cause };
      idle.delete(this);
      this.#answer(this.#death);
    });
  }

  get isBusy(): boolean {
    return this.#settle !== undefined;
  }

  async ask(order: Order): Promise<Failure | undefined> {
    if (this.#death) return this.#death;
    this.thread.post(order);
    return new Promise((resolve) => (this.#settle = resolve));
  }

  rest(): void {
    const timer = setTimeout(() => {
      idle.delete(this);
      this.thread.terminate();
    }, IDLE_MS);
    timer.unref?.();
    this.thread.hold(false);
    idle.set(this, timer);
  }

  static async hire(spawn: (() => object) | undefined): Promise<Hand> {
    if (spawn) return new Hand(host.adopt(spawn()));
    for (const [hand, timer] of idle) {
      clearTimeout(timer);
      idle.delete(hand);
      hand.thread.hold(true);
      return hand;
    }
    return new Hand(host.adopt(host.spawn((await import('#stencil-worker')).default)));
  }

  #answer(failure: Failure | undefined): void {
    this.#settle?.(failure);
    this.#settle = undefined;
  }
}

export class WorkerCrew implements Crew {
  readonly #hands: Hand[] = [];
  #deadline: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly device: Device,
    private readonly job: Job,
    private readonly source: KernelSource,
    private readonly spawn: (() => object) | undefined,
    private readonly board: Board,
  ) {
    try {
      structuredClone(job.params);
    } catch (cause) {
      throw invalidArgument(`params cannot be sent to workers: ${(cause as Error).message}`, { cause });
    }
  }

  async begin(): Promise<Failure | undefined> {
    try {
      const shared = this.device.share();
      while (this.#hands.length < this.job.plan.threads) this.#hands.push(await Hand.hire(this.spawn));
      const job = mapGrids(this.job, ({ array, shape, tile }) => ({ array: array.handle, shape, tile }));
      const source = this.spawn ? undefined : this.source;
      return await this.#askAll((thread) => ({ begin: { shared, job, source, board: this.board.buffer, thread } }));
    } catch (error) {
      return failureOf(error);
    }
  }

  sweep(pass: Pass): Promise<Failure | undefined> {
    return this.#askAll(() => ({ sweep: pass }));
  }

  stop(): void {
    this.board.stop();
    this.#deadline ??= setTimeout(() => {
      for (const { isBusy, thread } of this.#hands) if (isBusy) thread.terminate();
    }, STOP_MS);
  }

  async end(): Promise<void> {
    const ends = this.#hands.map(async (hand) => {
      if ((await hand.ask({ end: true })) || this.spawn || this.board.isStopped) hand.thread.terminate();
      else hand.rest();
    });
    await Promise.all(ends);
    clearTimeout(this.#deadline);
  }

  async #askAll(orderFor: (thread: number) => Order): Promise<Failure | undefined> {
    let first: Failure | undefined;
    const answers = this.#hands.map(async (hand, thread) => {
      const failure = await hand.ask(orderFor(thread)).catch(failureOf);
      first ??= failure;
      if (failure) this.stop();
    });
    await Promise.all(answers);
    return first;
  }
}
