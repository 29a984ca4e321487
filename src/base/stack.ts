/** As arguments, these take 64 KiB of stack on a 64-bit machine. To compile a function, V8 asks for 40. */
const FILLER: number[] = /* @__PURE__ */ Array<number>(8192).fill(0);

/** Overflows the stack now if it is nearly full, rather than where that would be mistaken for something else. */
export function needStack(): void {
  Reflect.apply(Number, undefined, FILLER);
}
