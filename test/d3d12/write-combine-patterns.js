// The access patterns of the measurements, replayed through a traced mapping.
export const SPAN = 2 * 1024 * 1024;

const PATTERNS = {
  records({ store }, width, a, b) {
    for (let record = 0; record + b <= SPAN; record += b) for (let at = 0; at < a; at += width) store(record + at);
  },
  streams({ store }, width, a) {
    const length = Math.floor(SPAN / a / 64) * 64;
    for (let at = 0; at < length; at += width) for (let stream = 0; stream < a; stream++) store(stream * length + at);
  },
  random({ store }, width, a) {
    for (let i = 0, x = 1; i < 20_000; i++) {
      x = (Math.imul(x, 1664525) + 1013904223) >>> 0;
      for (let at = 0; at < a; at += width) store(((x >>> 8) % (SPAN / a)) * a + at);
    }
  },
  fenced({ store, fence }, width, a) {
    for (let at = 0; at < SPAN / 8; at += width) {
      store(at);
      if ((at + width) % a === 0) fence();
    }
  },
  storesThenRead({ store, load }, width, a) {
    for (let first = 0; first < SPAN / 256; first += a * width) {
      for (let i = 0; i < a; i++) store(first + i * width);
      load(first);
    }
  },
  read({ load }, width) {
    for (let i = 0; i < 2048; i++) load(i * width);
  },
};

/** One pass over `buffer`. Returns the accessor's report. */
export function replay(buffer, { pattern, width, a, b }, profile) {
  const traced = buffer.mapTraced(0, null, { profile });
  const bytes = new Uint8Array(width);
  const cpu = {
    store: (at) => traced.write(at, bytes),
    load: (at) => traced.read(at, bytes),
    fence: () => traced.fence(),
  };
  PATTERNS[pattern](cpu, width, a, b);
  traced.fence();
  buffer.unmap();
  return traced.report();
}
