// The platform's own objects fit, wherever a lib declares them.
import { createDevice } from 'resheap';

export async function globalsFit(): Promise<void> {
  const device = await createDevice({ store: { type: 'module', url: new URL('file:///store.js') } });
  await device.trimAsync({ signal: new AbortController().signal });
}
