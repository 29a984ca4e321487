import { createDevice } from 'resheap';

async function readByte(): Promise<number> {
  const device = await createDevice();
  const worker = (): Worker => new Worker(new URL('./source.ts', import.meta.url), { type: 'module' });
  const array = device.createPagedArray(Uint8Array, 10, { source: { worker, options: { byte: 42 } } });
  return (await array.readAsync(5, new Uint8Array(1)))[0];
}

Object.assign(globalThis, { result: readByte() });
