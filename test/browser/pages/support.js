export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Starts a scenario in a new worker. */
export function start(...call) {
  const worker = new Worker('/worker.js', { type: 'module' });
  const result = new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data.failure ? reject(new Error(data.failure)) : resolve(data.value));
    worker.onerror = (event) => reject(new Error(event.message));
  });
  worker.postMessage(call);
  return { worker, result };
}

export function inWorker(...call) {
  const { worker, result } = start(...call);
  return result.finally(() => worker.terminate());
}

/** The code and message of what `action` throws, or null. */
export async function failureOf(action) {
  try {
    await action();
    return null;
  } catch ({ code, message }) {
    return { code, message };
  }
}

export async function until(condition) {
  while (!condition()) await sleep(5);
}
