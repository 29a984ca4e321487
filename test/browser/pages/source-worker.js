import { serveSource } from 'resheap';

serveSource((blob) => ({
  async read(offset, target) {
    target.set(new Uint8Array(await blob.slice(offset, offset + target.length).arrayBuffer()));
    return target.length;
  },
}));
