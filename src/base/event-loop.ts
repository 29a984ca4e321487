/** The longest delay that a timer takes. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * Keeps the event loop from running empty until `work` settles, for work that Node does not count: a wait on an atomic,
 * an unreferenced thread, or compiling Wasm. With an empty loop Node ends the thread, or first blocks it until V8's
 * background jobs are done. One of those may be waiting for that thread to collect garbage (nodejs/node#54918).
 */
export async function keepingAlive<T>(work: T | PromiseLike<T>): Promise<T> {
  const timer = setInterval(() => {}, MAX_TIMER_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
  }
}

export const delay = (ms = 0): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));
