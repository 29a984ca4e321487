// A store in memory whose call number `controls[Slot.FaultAt]` goes wrong in the way that `controls[Slot.Fault]` picks.
export const Slot = { Calls: 0, FaultAt: 1, Fault: 2, Injected: 3 };
const PAGE = 65536;

/** Each is given the call's byte count and a function that carries the call out. */
export const FAULTS = {
  'a full disk': () => {
    throw Object.assign(new Error('no space left'), { code: 'ENOSPC' });
  },
  'a thrown string': () => {
    throw 'cable unplugged';
  },
  'a rejected promise': () => Promise.reject(new Error('connection reset')),
  'a short count': (length) => length >> 1,
  'a nonsense count': () => 2 ** 32 - 8,
  'no count': () => undefined,
  'a promise that never settles': () => new Promise(() => {}),
  'a call that lands long after it was given up': (length, carryOut, late) =>
    new Promise((resolve) => late.push(() => resolve(carryOut()))),
};

export function faultyStore() {
  const controls = new Int32Array(new SharedArrayBuffer(16));
  return { controls, store: { type: 'module', url: import.meta.url, options: controls } };
}

/** Lets a varying number of turns of the event loop pass first, so that later calls overtake earlier ones. */
async function outOfOrder(number, carryOut) {
  for (let turns = (number * 7) % 5; turns > 0; turns--) await new Promise(setImmediate);
  return carryOut();
}

export default function open(controls) {
  const pages = new Map();
  const late = [];
  const call = (move) => (offset, bytes) => {
    const carryOut = (data = bytes) => {
      for (let at = 0; at < data.length; at += PAGE) move(offset + at, data.subarray(at, at + PAGE));
      return data.length;
    };
    const number = Atomics.add(controls, Slot.Calls, 1) + 1;
    const faultAt = Atomics.load(controls, Slot.FaultAt);
    // A late call lands when it would do the most harm: after newer bytes have been written.
    if (!faultAt && number % 16 === 0) for (const land of late.splice(0)) land();
    if (number !== faultAt) return outOfOrder(number, carryOut);
    Atomics.add(controls, Slot.Injected, 1);
    // A failed call leaves rubbish behind, in the store or in its target.
    if (move === write) carryOut(new Uint8Array(bytes.length).fill(0xee));
    else bytes.fill(0xee);
    return Object.values(FAULTS)[Atomics.load(controls, Slot.Fault)](bytes.length, carryOut, late);
  };
  const write = (offset, page) => pages.set(offset, page);
  return {
    read: call((offset, page) => page.set(pages.get(offset)?.subarray(0, page.length) ?? [])),
    write: call(write),
  };
}
