import { MiB, createDevice } from 'resheap';

/** The out-of-core example, smaller, in the form that a main thread may use. */
async function sumOf(numbers) {
  let sum = 0;
  for await (const { data } of numbers.chunksAsync({ access: 'read' })) sum = data.reduce((a, b) => a + b, sum);
  return sum;
}

function ask(message) {
  const worker = new Worker('/worker.js', { type: 'module' });
  worker.postMessage(message);
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data.error ? reject(new Error(data.error)) : resolve({ worker, ...data }));
    worker.onerror = worker.onmessageerror = (event) => reject(new Error(event.message ?? event.type));
  });
}

globalThis.smoke = async () => {
  const device = await createDevice({ budget: 4 * MiB });
  const numbers = device.createPagedArray(Float64Array, 2 ** 22);
  for await (const { begin, data } of numbers.chunksAsync({ access: 'write' }))
    data.forEach((_, i) => (data[i] = begin + i));
  const result = { sum: await sumOf(numbers), didPage: device.stats().bytesPagedIn > 0 };
  result.ownSum = (await ask({ task: 'own' })).sum;
  let shared;
  try {
    shared = device.share();
  } catch (error) {
    return { ...result, refusal: error.message };
  }
  await ask({ task: 'double', shared, handle: numbers.handle });
  result.doubledSum = await sumOf(numbers);
  const [held, wanted] = [0, 1].map(() => device.createPagedArray(Uint8Array, 4 * MiB, { chunkLength: 4 * MiB }));
  const { worker } = await ask({ task: 'hold', shared, handle: held.handle });
  const acquire = (timeout) =>
    device.acquireAsync({ write: [wanted.chunk(0)] }, { timeout }).then((lease) => lease.release());
  result.whileHeld = await acquire(400).catch((error) => error.code);
  worker.terminate();
  await acquire(20_000);
  result.heldByte = (await held.readAsync(0, new Uint8Array(1)))[0];
  await device.close();
  return result;
};
