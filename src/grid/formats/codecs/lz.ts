// The three byte-oriented formats that Blosc uses. Each fills `output` exactly, or throws: the builds of them on npm
// return garbage for damaged input.
import { joinBytes } from '../cells.js';

export type Unpack = (input: Uint8Array, output: Uint8Array) => void;

/** Below this, a loop is quicker than a call. */
const MIN_BULK = 48;

function damaged(): never {
  throw new Error('its compressed data is damaged');
}

/** These two return the new end of the output. */
function copyLiteral(input: Uint8Array, from: number, output: Uint8Array, at: number, length: number): number {
  const end = at + length;
  if (!(from + length <= input.length && end <= output.length)) damaged();
  if (length >= MIN_BULK) output.set(input.subarray(from, from + length), at);
  else while (at < end) output[at++] = input[from++];
  return end;
}

function copyMatch(output: Uint8Array, at: number, distance: number, length: number): number {
  const end = at + length;
  let from = at - distance;
  if (!(distance > 0 && from >= 0 && end <= output.length)) damaged();
  if (length < MIN_BULK) while (at < end) output[at++] = output[from++];
  else for (; at < end; at += at - from) output.copyWithin(at, from, Math.min(at, from + end - at));
  return end;
}

export const unpackLz4: Unpack = (input, output) => {
  let [from, at] = [0, 0];
  for (;;) {
    const token = input[from++];
    let length = token >> 4;
    if (length === 15)
      do length += input[from];
      while (input[from++] === 255);
    at = copyLiteral(input, from, output, at, length);
    if ((from += length) === input.length) break;
    const distance = input[from++] + 256 * input[from++];
    length = token & 15;
    if (length === 15)
      do length += input[from];
      while (input[from++] === 255);
    at = copyMatch(output, at, distance, length + 4);
  }
  if (at !== output.length) damaged();
};

/** A valid block that is not compressed: one run of literals. */
export function storeLz4(bytes: Uint8Array): Uint8Array {
  const rest = bytes.length - 15;
  const token = new Uint8Array(rest < 0 ? 1 : 2 + Math.floor(rest / 255)).fill(255).fill(rest % 255, -1);
  token[0] = Math.min(15, bytes.length) << 4;
  return joinBytes([token, bytes]);
}

const BLOSCLZ_NEAR = 8191;

export const unpackBloscLz: Unpack = (input, output) => {
  let [from, at] = [1, 0];
  for (let control = input[0] & 31; from < input.length; control = input[from++]) {
    if (control < 32) {
      at = copyLiteral(input, from, output, at, control + 1);
      from += control + 1;
      continue;
    }
    let length = control >> 5;
    if (length === 7)
      do length += input[from];
      while (input[from++] === 255);
    let distance = (control & 31) * 256 + input[from++];
    if (distance === BLOSCLZ_NEAR) distance += 256 * input[from++] + input[from++];
    at = copyMatch(output, at, distance + 1, length + 2);
  }
  if (at !== output.length) damaged();
};

export const unpackSnappy: Unpack = (input, output) => {
  let [from, at] = [0, 0];
  const number = (bytes: number): number => {
    let value = 0;
    for (let i = 0; i < bytes; i++) value += input[from++] * 256 ** i;
    return value;
  };
  // It starts with its length, which is known.
  while (input[from++] > 127);
  while (from < input.length) {
    const [kind, rest] = [input[from] & 3, input[from++] >> 2];
    if (kind === 1) at = copyMatch(output, at, (rest >> 3) * 256 + number(1), (rest & 7) + 4);
    else if (kind) at = copyMatch(output, at, number(2 * kind - 2), rest + 1);
    else {
      const length = 1 + (rest < 60 ? rest : number(rest - 59));
      at = copyLiteral(input, from, output, at, length);
      from += length;
    }
  }
  if (at !== output.length) damaged();
};
