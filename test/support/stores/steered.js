// A store in memory that a test watches and steers through a shared Int32Array.
export const Slot = { Reads: 0, Writes: 1, IsHeld: 2, FailsReads: 3, FailsWrites: 4, Closes: 5 };
const PAGE = 65536;

export function steeredStore({ isAsync = true } = {}) {
  const controls = new Int32Array(new SharedArrayBuffer(64));
  return { controls, store: { type: 'module', url: import.meta.url, options: { controls, isAsync } } };
}

export default function open({ controls, isAsync }) {
  const pages = new Map();
  const call = (counter, failure, move) => (offset, bytes) => {
    const finish = () => {
      if (Atomics.load(controls, failure)) throw Object.assign(new Error('the disk is on fire'), { code: 'EIO' });
      for (let at = 0; at < bytes.length; at += PAGE) move(offset + at, bytes.subarray(at, at + PAGE));
      return bytes.length;
    };
    Atomics.add(controls, counter, 1);
    if (!isAsync) return finish();
    return (async () => {
      do await new Promise((resolve) => setImmediate(resolve));
      while (Atomics.load(controls, Slot.IsHeld));
      return finish();
    })();
  };
  return {
    read: call(Slot.Reads, Slot.FailsReads, (offset, page) => page.set(pages.get(offset).subarray(0, page.length))),
    write: call(Slot.Writes, Slot.FailsWrites, (offset, page) => pages.set(offset, page)),
    close: () => void Atomics.add(controls, Slot.Closes, 1),
  };
}
