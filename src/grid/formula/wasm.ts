// As much of WebAssembly's binary format as formulas need. Code is nested arrays of bytes, flattened once at the end.

export type Code = number | readonly Code[];

export const [I32, F64, V128] = [0x7f, 0x7c, 0x7b];
export const [ADD, SUB, SHL, LT, LE, GE, SELECT] = [0x6a, 0x6b, 0x74, 0x48, 0x4c, 0x4e, 0x1b];
export const [F64_ADD, F64_FROM_I32, F32_FROM_F64, I64_LOAD] = [0xa0, 0xb7, 0xb6, 0x29];
const [END, VOID, MAX_PAGES] = [0x0b, 0x40, 65_536];

export const unsigned = (n: number): Code => (n < 0x80 ? n : [(n & 0x7f) | 0x80, unsigned(n >>> 7)]);
const signed = (n: number): Code => (n >= -0x40 && n < 0x40 ? n & 0x7f : [(n & 0x7f) | 0x80, signed(n >> 7)]);

export const simd = (opcode: number): Code => [0xfd, unsigned(opcode)];
export const int = (n: number): Code => [0x41, signed(n | 0)];
export const vector = (lanes: Float32Array | Float64Array): Code => [simd(0x0c), [...new Uint8Array(lanes.buffer)]];
export const get = (local: number): Code => [0x20, unsigned(local)];
export const set = (local: number, ...value: Code[]): Code => [value, 0x21, unsigned(local)];
export const imported = (global: number): Code => [0x23, unsigned(global)];
/** An access at a fixed distance from the address on the stack, with no promise of alignment. */
export const access = (opcode: Code, byteOffset: number): Code => [opcode, 0, unsigned(byteOffset)];
export const when = (condition: Code, yes: Code, no: Code = []): Code => [condition, 0x04, VOID, yes, 0x05, no, END];
const doWhile = (body: Code, condition: Code): Code => [0x03, VOID, body, condition, 0x0d, 0, END];
export const repeat = (condition: Code, body: Code): Code => when(condition, doWhile(body, condition));

function flatten(code: Code, bytes: number[] = []): number[] {
  if (typeof code === 'number') bytes.push(code);
  else for (const part of code) flatten(part, bytes);
  return bytes;
}

const list = (items: readonly Code[]): Code => [unsigned(items.length), items];
const sized = (...code: Code[]): Code => list(flatten(code));
const name = (text: string): Code => list([...new TextEncoder().encode(text)]);
const section = (id: number, ...items: Code[]): Code => [id, sized(list(items))];

/** The locals of a function. Its arguments are declared first. */
export class Locals {
  readonly argumentTypes: number[] = [];
  readonly types: number[] = [];

  argument(type: number): number {
    return this.argumentTypes.push(type) - 1;
  }

  add(type: number): number {
    return this.argumentTypes.length + this.types.push(type) - 1;
  }
}

/** A module that imports `env.memory` and the f64 globals `params[0]` onwards, and exports one function, `run`. */
export function assemble(globalCount: number, locals: Locals, body: Code): Uint8Array<ArrayBuffer> {
  const sharedMemory = [name('env'), name('memory'), 0x02, 0x03, 0, unsigned(MAX_PAGES)];
  const globals = Array.from({ length: globalCount }, (_, index) => [name('params'), name(`${index}`), 0x03, F64, 0]);
  return new Uint8Array(
    flatten([
      [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
      section(1, [0x60, list(locals.argumentTypes), list([])]),
      section(2, sharedMemory, ...globals),
      section(3, 0),
      section(7, [name('run'), 0x00, 0]),
      section(10, sized(list(locals.types.map((type) => [1, type])), body, END)),
    ]),
  );
}
