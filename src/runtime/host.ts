/** What a module that runs on a device's memory imports. See assembly/tables/host.ts. */
export function importsFor(memory: WebAssembly.Memory, stalled: (rounds: number) => void): WebAssembly.Imports {
  const words = new Int32Array(memory.buffer);
  const host = {
    stalled,
    now: (): number => performance.timeOrigin + performance.now(),
    wait: (word: number, expected: number, ms: number): boolean =>
      Atomics.wait(words, word >>> 2, expected, ms) !== 'timed-out',
  };
  return { env: { memory }, host };
}
