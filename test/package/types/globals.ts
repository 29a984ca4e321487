// The platform's own objects fit, wherever a lib declares them.
import { type PagedArray, createDevice } from 'resheap';

export async function globalsFit(): Promise<void> {
  const device = await createDevice({ store: { type: 'module', url: new URL('file:///store.js') } });
  await device.trimAsync({ signal: new AbortController().signal });
}

export async function streamsFit(array: PagedArray<Float32Array>): Promise<ReadableStream<Uint8Array>> {
  await new ReadableStream<Uint8Array>().pipeTo(array.writable());
  // @ts-expect-error: it takes bytes.
  await array.writable().getWriter().write('text');
  // @ts-expect-error: it gives bytes.
  (await array.readable().getReader().read()).value satisfies string | undefined;
  return array.readable();
}
