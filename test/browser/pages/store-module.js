// A user's own store, which answers late.
export default function () {
  const kept = new Uint8Array(32 * 2 ** 20);
  const later = (count) => new Promise((resolve) => setTimeout(resolve, 0, count));
  return {
    read(offset, target) {
      target.set(kept.subarray(offset, offset + target.length));
      return later(target.length);
    },
    write(offset, source) {
      kept.set(source, offset);
      return later(source.length);
    },
  };
}
