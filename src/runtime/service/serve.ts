// The service thread's loop: I/O for threads that cannot do their own, queues, prefetching, trimming, and watching for
// deaths.
import { Mode, Status, Word } from '../../../assembly/base/abi.js';
import type { Binding } from '../binding.js';
import type { Settings } from '../shared-device.js';
import type { Driver } from '../driver.js';
import { SourceServer } from '../sources/server.js';
import { moduleStore } from '../stores/module-store.js';
import { type OpenLocator, openLocalLocator } from '../stores/locator.js';

/** Calls to an asynchronous store that may be in flight at once. */
const MAX_IN_FLIGHT = 8;
const TICK_MS = 250;
/** Waking from a blocking sleep is several times quicker than from an asynchronous one, so it naps first. */
const NAP_MS = 5;
/** A program that shares its thread gets a turn this often. */
const BUSY_MS = 10;
const POLL_MS = 1;

export function openAnyLocator({ storeTimeout }: Settings): OpenLocator {
  return (locator) => (locator.type === 'module' ? moduleStore(locator, storeTimeout) : openLocalLocator(locator));
}

/** Returns when the device is closed. */
export async function serve(binding: Binding, driver: Driver, mayNap: boolean): Promise<void> {
  const { core } = binding;
  // A program that shares its thread must not block on a source's calls.
  if (mayNap || !binding.canBlock) driver.sources ??= new SourceServer(binding, driver);
  let inFlight = 0;
  let nextTick = 0;
  let busySince = 0;
  // A queue's paging that has failed is tried again once a tick, and more often only by threads that can be told why it
  // fails.
  let mayRetry = false;
  const runJob = (): void => {
    const pending = driver.run(core.currentJob());
    if (pending) inFlight++;
    void pending?.then(() => {
      inFlight--;
      core.signal(Word.Work);
    });
  };
  for (;;) {
    let seen = binding.load(Word.Work);
    driver.sources?.tend();
    const status = inFlight < MAX_IN_FLIGHT || binding.load(Word.Removal) ? core.takeBackgroundJob() : Status.Wait;
    if (status === Status.Removed) return;
    if (status === Status.Run) runJob();
    // A job and a turn at a queue alternate, so that neither starves the other.
    const isFull = inFlight >= MAX_IN_FLIGHT;
    const turn: Status = core.runQueues(isFull ? Mode.Async : Mode.Service, mayRetry);
    // Such a turn calls for the service thread, which must not wake itself: only a sleep lets the store's calls end.
    if (isFull && turn === Status.Poll) seen = binding.load(Word.Work);
    if (turn === Status.Run) runJob();
    if (turn !== Status.Run && turn !== Status.Again) mayRetry = false;
    if (status === Status.Run || turn === Status.Run || turn === Status.Again || binding.load(Word.Work) !== seen) {
      busySince ||= performance.now();
    } else {
      busySince = 0;
      if (turn === Status.Poll) await binding.changeOf(Word.Work, seen, POLL_MS);
      else if (inFlight || !mayNap || !core.sleep(Word.Work, seen, NAP_MS))
        await binding.changeOf(Word.Work, seen, TICK_MS);
    }
    // However busy it is, the stores' promises and timers get a turn.
    if (busySince && performance.now() - busySince > (mayNap ? TICK_MS : BUSY_MS)) {
      await new Promise((resolve) => setTimeout(resolve));
      busySince = 0;
    }
    if (performance.now() < nextTick) continue;
    nextTick = performance.now() + TICK_MS;
    mayRetry = true;
    binding.checkThreads();
    void driver.closeDeadBackings();
  }
}
