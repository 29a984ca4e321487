// The service thread's loop: I/O for threads that cannot do their own, prefetching, trimming, and watching for deaths.
import { Status, Word } from '../../assembly/abi.js';
import type { Binding } from '../core/binding.js';
import type { Settings } from '../core/shared-device.js';
import type { Driver } from '../paging/driver.js';
import { moduleStore } from '../stores/module-store.js';
import { type OpenTicket, openLocalTicket } from '../stores/ticket.js';

/** Calls to an asynchronous store that may be in flight at once. */
const MAX_IN_FLIGHT = 8;
const TICK_MS = 250;
/** Waking from a blocking sleep is several times quicker than from an asynchronous one, so it naps first. */
const NAP_MS = 5;

export function openAnyTicket({ storeTimeout }: Settings): OpenTicket {
  return (ticket, isDeviceStore) => (ticket.type === 'module' ? moduleStore(ticket, isDeviceStore, storeTimeout) : openLocalTicket(ticket, isDeviceStore));
}

/** Returns when the device is closed. */
export async function serve(binding: Binding, driver: Driver, mayNap: boolean): Promise<void> {
  const { core } = binding;
  let inFlight = 0;
  let nextTick = 0;
  for (;;) {
    const seen = binding.load(Word.Work);
    const status = inFlight < MAX_IN_FLIGHT || binding.load(Word.Removal) ? core.takeBackgroundJob() : Status.Wait;
    if (status === Status.Removed) return;
    if (status === Status.Run) {
      const pending = driver.run(core.currentJob());
      if (pending) inFlight++;
      void pending?.then(() => {
        inFlight--;
        core.signal(Word.Work);
      });
    } else if (inFlight || !mayNap || !core.sleep(Word.Work, seen, NAP_MS)) {
      await binding.changeOf(Word.Work, seen, TICK_MS);
    }
    if (performance.now() < nextTick) continue;
    // However busy it is, the stores' promises and timers get a turn.
    if (nextTick && status === Status.Run) await new Promise((resolve) => setTimeout(resolve));
    nextTick = performance.now() + TICK_MS;
    binding.checkThreads();
    driver.closeDeadBackings();
  }
}
