// A store in memory whose calls stay pending until the test picks one to complete.
const Slot = { Pending: 0, Pick: 1, Turn: 2, Done: 3 };
const PAGE = 65536;
const ALL = -1;

export function orderedStore() {
  const controls = new Int32Array(new SharedArrayBuffer(16));
  const order = (pick) => {
    Atomics.store(controls, Slot.Pick, pick);
    const turn = Atomics.add(controls, Slot.Turn, 1);
    Atomics.notify(controls, Slot.Turn);
    Atomics.wait(controls, Slot.Done, turn);
  };
  return {
    store: { type: 'module', url: import.meta.url, options: controls },
    pending: () => Atomics.load(controls, Slot.Pending),
    /** Completes the pending call at this position, and holds later ones. */
    complete: order,
    /** Completes every call, until `complete` is used again. */
    flow: () => order(ALL),
  };
}

export default function open(controls) {
  const pages = new Map();
  const pending = [];
  const publish = () => Atomics.store(controls, Slot.Pending, pending.length);
  void (async () => {
    for (let turn = 0; ; turn++) {
      await Atomics.waitAsync(controls, Slot.Turn, turn).value;
      const pick = Atomics.load(controls, Slot.Pick);
      for (const finish of pick === ALL ? pending.splice(0) : pending.splice(pick, 1)) finish();
      publish();
      Atomics.add(controls, Slot.Done, 1);
      Atomics.notify(controls, Slot.Done);
    }
  })();
  const call = (move) => async (offset, bytes) => {
    if (Atomics.load(controls, Slot.Pick) !== ALL) await new Promise((resolve) => (pending.push(resolve), publish()));
    for (let at = 0; at < bytes.length; at += PAGE) move(offset + at, bytes.subarray(at, at + PAGE));
    return bytes.length;
  };
  return {
    read: call((offset, page) => page.set(pages.get(offset).subarray(0, page.length))),
    write: call((offset, page) => pages.set(offset, page)),
  };
}
