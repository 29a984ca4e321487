// The jobs whose I/O the service thread has under way, and how many more it may start.
import { Word } from '../../../assembly/base/abi.js';
import { MAX_DEPTH, Room } from '../../../assembly/pager/abi.js';
import type { Binding } from '../binding.js';
import { unwanted, type Driver } from '../driver.js';

/** The window starts here, grows with each call that ends while it is full, and closes again when all is quiet. */
const FIRST_WINDOW = 24;
const MAX_WINDOW = 2 * MAX_DEPTH;
/** Only a job that somebody waits for may pass the window, by so many. */
const RESERVE = 8;

export class Flights {
  private readonly jobs = new Map<AbortController, [job: number, ended: Promise<void>]>();
  private window = FIRST_WINDOW;
  private forsaken = 0;

  /** Unless `mayDefer`, the program may block this thread, so no I/O is made asynchronous by choice. */
  constructor(
    private readonly binding: Binding,
    private readonly driver: Driver,
    private readonly mayDefer: boolean,
  ) {}

  get count(): number {
    return this.jobs.size;
  }

  get room(): Room {
    return this.count < this.window ? Room.Any : this.count < this.window + RESERVE ? Room.Urgent : Room.None;
  }

  /** Runs the job that the core has just handed out. */
  start(): void {
    const { core } = this.binding;
    const job = core.currentJob();
    const cancel = new AbortController();
    const ended = this.driver.run(job, this.mayDefer ? cancel : undefined)?.finally(() => {
      if (this.count >= this.window && !cancel.signal.aborted) this.window = Math.min(MAX_WINDOW, this.window + 4);
      this.jobs.delete(cancel);
      core.signal(Word.Work);
    });
    if (ended) this.jobs.set(cancel, [job, ended]);
  }

  /** Aborts the reads that nobody wants any more. Only a tick finds those of objects that have been destroyed. */
  dropUnwanted(isTick: boolean): void {
    const forsaken = this.binding.load(Word.Forsaken);
    if (isTick && !this.count) this.window = FIRST_WINDOW;
    if (!isTick && forsaken === this.forsaken) return;
    this.forsaken = forsaken;
    for (const [cancel, [job]] of this.jobs) if (!this.binding.core.isJobWanted(job)) cancel.abort(unwanted());
  }

  /** Resolves when nothing touches the frames or the files any more. */
  async end(): Promise<void> {
    for (const cancel of this.jobs.keys()) cancel.abort(unwanted());
    await Promise.allSettled([...this.jobs.values()].map(([, ended]) => ended));
  }
}
