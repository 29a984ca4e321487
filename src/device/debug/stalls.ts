// Explains a wait for fences that no queue is at work to end.
import { ObjectField } from '../../../assembly/base/abi.js';
import { MANUAL } from '../../../assembly/d3d12/queue/abi.js';
import type { ObservedWait } from '../../runtime/observer.js';
import type { State } from './state.js';
import { Step, WorkLog, isOfFence, valueOf } from './work-log.js';

/** Time enough for a worker to start and attach. */
const PATIENCE_MS = 5000;

export class Stalls {
  /** Since when each wait has had no thread to end it, or Infinity once it has been reported. */
  private readonly aloneSince = new WeakMap<ObservedWait, number>();

  constructor(private readonly state: State) {}

  /** A sentence on the first fence that is short of its value. */
  explain({ fences, values }: ObservedWait): string {
    const { state } = this;
    const { core, results } = state.connection;
    const index = Math.max(
      0,
      fences.findIndex(({ record }, at) => state.valueOfFence(record) < values[at]),
    );
    const [fence, value] = [fences[index], values[index]];
    const signal = state
      .locked(() => new WorkLog(state).read((step) => step === Step.Signal))
      ?.find((entry) => isOfFence(entry, fence) && valueOf(entry) >= value);
    if (!signal)
      return `No queue has been told to signal ${value} on ${fence}, which is at ${state.valueOfFence(fence.record)}.`;
    const isManual = core.identifyObject(signal.queue, signal.queueGeneration) && results[ObjectField.Size] >= MANUAL;
    const why = isManual ? 'is manual: step it' : 'is held by a wait of its own';
    return `The signal is queued on ${state.subjectOf(signal.queue, signal.queueGeneration)}, which ${why}.`;
  }

  /** Another task may still end such a wait, and so may a worker that is yet to attach. Hence only a warning. */
  check(wait: ObservedWait): void {
    const { aloneSince, state } = this;
    const since = aloneSince.get(wait) ?? performance.now();
    if (since === Infinity) return;
    if (state.tables.hasOtherUsers()) return void aloneSince.delete(wait);
    const isDue = performance.now() - since >= PATIENCE_MS;
    aloneSince.set(wait, isDue ? Infinity : since);
    if (!isDue) return;
    const text = `${wait.call} has waited for ${PATIENCE_MS / 1000} s with no queue at work and no other thread attached.`;
    state.reporter.warn('stalled-wait', wait.fences[0], `${text} ${this.explain(wait)}`);
  }
}
