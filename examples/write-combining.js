// Fills a vertex buffer in three ways, and prints what each would cost on write-combined memory.
import { createDevice } from 'resheap';

const VERTICES = 10_000;
/** A position and its padding. */
const FLOATS = 4;

const fills = {
  'scaling in place'(floats) {
    for (let i = 0; i < floats.length; i++) floats[i] = i;
    for (let i = 0; i < floats.length; i++) floats[i] *= 2;
  },
  'skipping the padding'(floats) {
    for (let i = 0; i < floats.length; i++) if (i % FLOATS < 3) floats[i] = i * 2;
  },
  'every byte once, in order'(floats) {
    for (let i = 0; i < floats.length; i++) floats[i] = i * 2;
  },
};

const device = await createDevice();
const vertices = device.createCommittedResource({ heapType: 'upload', size: VERTICES * FLOATS * 4, name: 'vertices' });

for (const [name, fill] of Object.entries(fills)) {
  const traced = vertices.mapTraced(0, { begin: 0, end: 0 });
  fill(traced.view(Float32Array));
  vertices.unmap();
  const { summary, advice } = traced.report();
  console.log([`${name}:`, summary, ...advice].join('\n  '));
}

vertices.destroy();
await device.close();
