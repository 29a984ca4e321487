// The service thread's loop: I/O for threads that cannot do their own, queues, prefetching, trimming, and watching for
// deaths.
import { Mode, Status, Word } from '../../../assembly/base/abi.js';
import { Room } from '../../../assembly/pager/abi.js';
import type { Binding } from '../binding.js';
import type { Settings } from '../shared-device.js';
import type { Driver } from '../driver.js';
import { Flights } from './flights.js';
import { SourceServer } from '../sources/server.js';
import { moduleStore } from '../stores/module-store.js';
import { type OpenLocator, openLocalLocator } from '../stores/locator.js';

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
  // A program that shares its thread, and may block it, could wait for ever for an asynchronous call.
  const isFree = mayNap || !binding.canBlock;
  if (isFree) driver.sources ??= new SourceServer(binding, driver);
  const flights = new Flights(binding, driver, isFree);
  let nextTick = 0;
  let busySince = 0;
  // A queue's paging that has failed is tried again once a tick, and more often only by threads that can be told why it
  // fails.
  let mayRetry = false;
  for (;;) {
    let seen = binding.load(Word.Work);
    driver.sources?.tend();
    const status = core.takeBackgroundJob(flights.room);
    flights.dropUnwanted(false);
    if (status === Status.Removed) return flights.end();
    if (status === Status.Run) flights.start();
    // A job and a turn at a queue alternate, so that neither starves the other.
    const isFull = flights.room === Room.None;
    const turn: Status = core.runQueues(isFull ? Mode.Async : Mode.Service, mayRetry);
    // Such a turn calls for the service thread, which must not wake itself: only a sleep lets the store's calls end.
    if (isFull && turn === Status.Poll) seen = binding.load(Word.Work);
    if (turn === Status.Run) flights.start();
    if (turn !== Status.Run && turn !== Status.Again) mayRetry = false;
    if (status === Status.Run || turn === Status.Run || turn === Status.Again || binding.load(Word.Work) !== seen) {
      busySince ||= performance.now();
    } else {
      busySince = 0;
      if (turn === Status.Poll) await binding.changeOf(Word.Work, seen, POLL_MS);
      else if (flights.count || !mayNap || !core.sleep(Word.Work, seen, NAP_MS))
        await binding.changeOf(Word.Work, seen, TICK_MS);
    }
    // However busy it is, the stores' promises and timers get a turn.
    if (busySince && performance.now() - busySince > (flights.count ? POLL_MS : mayNap ? TICK_MS : BUSY_MS)) {
      // Unlike a timer, a wait that is woken at once takes no millisecond.
      const turned = mayNap
        ? binding.changeOf(Word.Work, binding.load(Word.Work), POLL_MS)
        : new Promise((resolve) => setTimeout(resolve));
      core.signal(Word.Work);
      await turned;
      busySince = 0;
    }
    if (performance.now() < nextTick) continue;
    nextTick = performance.now() + TICK_MS;
    mayRetry = true;
    flights.dropUnwanted(true);
    binding.checkThreads();
    void driver.closeDeadBackings();
  }
}
