// Finds work on two queues that shares bytes, where one writes and neither waits for the other. Needs the lock.
//
// The log is played as the queues would run it, each with a vector clock. Work behind a wait that nothing has yet been
// queued to end is left for later, since the signal that ends it may put it in order. So each pair is judged once, when
// the second of the two is free to run, and the result does not depend on how fast the queues are.
import type { State } from './state.js';
import { type Entry, Step, isOfFence, valueOf } from './work-log.js';

/** For each queue, the position in the log of its last entry that is known to be done. */
type Clock = ReadonlyMap<string, number>;

export type Race = readonly [entry: Entry, rival: Entry];

interface Played {
  readonly entry: Entry;
  readonly queue: string;
  readonly position: number;
  clock?: Clock;
}

/** The signals that come before the end of a wait, or undefined if nothing is yet known to end it. */
function signalsBefore(state: State, { entry: wait, position }: Played, all: Played[]): Played[] | undefined {
  const value = valueOf(wait);
  const signals = all.filter(({ entry }) => isOfFence(entry, wait));
  const passed = signals.filter((signal) => signal.position < position && valueOf(signal.entry) <= value);
  // A higher value ends the wait only if the fence had not got that far without it.
  const ending =
    signals.find(({ entry }) => valueOf(entry) === value) ??
    signals.find(({ entry }) => valueOf(entry) > value && entry.previous < Number(value));
  if (ending) return [...passed, ending];
  return !state.tables.exists(wait.record, wait.generation) || state.valueOfFence(wait.record) >= value
    ? passed
    : undefined;
}

/** Gives a clock to each entry that is free to run. */
function play(state: State, all: Played[]): void {
  const signals = all.filter(({ entry }) => entry.step === Step.Signal);
  const clocks = new Map<string, Clock>();
  for (let left = all, before = Infinity; left.length < before;) {
    const held = new Set<string>();
    before = left.length;
    left = left.filter((played) => {
      const { entry, queue } = played;
      if (held.has(queue)) return true;
      const awaited = entry.step === Step.Wait ? signalsBefore(state, played, signals) : [];
      if (!awaited?.every(({ clock }) => clock)) return held.add(queue);
      if (awaited.length || !clocks.has(queue)) clocks.set(queue, merge(clocks.get(queue), awaited));
      played.clock = clocks.get(queue);
      return false;
    });
  }
}

function merge(own: Clock | undefined, signals: Played[]): Clock {
  const clock = new Map(own);
  // A queue's last signal tells all that its earlier ones do.
  const lasts = new Map(signals.sort((a, b) => a.position - b.position).map((signal) => [signal.queue, signal]));
  for (const signal of lasts.values()) {
    for (const [queue, position] of [...signal.clock!, [signal.queue, signal.position] as const])
      clock.set(queue, Math.max(position, clock.get(queue) ?? -1));
  }
  return clock;
}

const follows = (later: Played, earlier: Played): boolean =>
  (later.clock!.get(earlier.queue) ?? -1) >= earlier.position;

/** Judges the accesses that are free to run and not yet judged, and marks them. One race an object, at most. */
export function findRaces(state: State, entries: readonly Entry[]): Race[] {
  const { tables } = state;
  const all = entries.map((entry, position): Played => ({
    entry,
    position,
    queue: `${entry.queue} ${entry.queueGeneration}`,
  }));
  play(state, all);
  const free = all.filter(
    ({ entry, clock }) => clock && entry.step <= Step.Write && tables.exists(entry.record, entry.generation),
  );
  /** By memory, and then by queue. */
  const judged = new Map<number, Map<string, Played[]>>();
  const races = new Map<number, Race>();
  for (const played of free.sort((a, b) => b.entry.isJudged - a.entry.isJudged)) {
    const { entry, queue } = played;
    const memory = tables.memoryOf(entry.record);
    const byQueue = judged.get(memory) ?? new Map<string, Played[]>();
    const isRival = (other: Played): boolean =>
      (entry.step === Step.Write || other.entry.step === Step.Write) &&
      !follows(played, other) &&
      !follows(other, played) &&
      state.firstShared(entry, other.entry) >= 0;
    for (const [otherQueue, others] of entry.isJudged || races.has(entry.record) ? [] : byQueue) {
      const rival = otherQueue === queue ? undefined : others.findLast(isRival);
      if (rival) races.set(entry.record, [entry, rival.entry]);
    }
    entry.isJudged = 1;
    if (!byQueue.has(queue)) judged.set(memory, byQueue.set(queue, []));
    byQueue.get(queue)!.push(played);
  }
  return [...races.values()];
}
