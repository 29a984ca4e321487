// Where only a thread with a running event loop can learn of a death, every other thread may be stuck behind the dead
// one's lock or lease, the service thread included. The watcher thread takes no lock and does nothing but mark the
// dead.
import { Binding, instantiate } from '../binding.js';
import type { SharedDevice } from '../shared-device.js';

const WATCH_MS = 50;

export interface WatcherMessage {
  readonly watched: SharedDevice;
}

/** Returns the watcher's loop, which runs until its thread is stopped. */
export async function prepareWatcher({ memory, module }: SharedDevice): Promise<() => Promise<void>> {
  const binding = new Binding(memory);
  binding.core = await instantiate(module, memory);
  return () => new Promise(() => setInterval(() => binding.checkThreads(), WATCH_MS));
}
