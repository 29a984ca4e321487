// Writes commands in the layout of assembly/d3d12/queue/abi.ts, into this thread's scratch area. The next call into the
// core takes them.
import { type Action, At, ReferenceWord } from '../../../assembly/d3d12/queue/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { checkInteger } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { Trait } from '../../memory/heap-types.js';
import { Result } from '../../../assembly/base/abi.js';

/**
 * The calls that commands come from: a queue's, then a list's. The core only carries a position along, and leaves it 0
 * in the commands that it makes itself.
 */
export const VERBS = [
  'executeCommandLists',
  'signal',
  'wait',
  'updateTileMappings',
  'copyTileMappings',
  'copyBufferRegion',
  'copyTextureRegion',
  'copyResource',
  'copyTiles',
  'writeBufferImmediate',
  'endQuery',
  'resolveQueryData',
  'use',
] as const;
export const FIRST_LIST_VERB = /* @__PURE__ */ VERBS.indexOf('copyBufferRegion');

export type Verb = (typeof VERBS)[number];

/** Any object, or with record 0, none. */
export interface Referent {
  readonly record: number;
  readonly generation: number;
}

/** Bytes of an object. */
export type Reference = readonly [object: Referent, offset: number, size: number];

export const NOTHING: Referent = { record: 0, generation: 0 };
export const NO_BYTES: Reference = [NOTHING, 0, 0];

export function writeReference(words: Int32Array, at: number, reference: Reference): void {
  const index = at >> 2;
  words[index + ReferenceWord.Record] = reference[0].record;
  words[index + ReferenceWord.Generation] = reference[0].generation;
  words[index + ReferenceWord.Offset] = reference[1];
  words[index + ReferenceWord.OffsetHigh] = reference[1] / 2 ** 32;
  words[index + ReferenceWord.Size] = reference[2];
  words[index + ReferenceWord.SizeHigh] = reference[2] / 2 ** 32;
}

export function writeCommand(
  words: Int32Array,
  action: Action,
  verb: Verb,
  target: Reference,
  source: Reference,
  length = At.End,
): void {
  words[0] = (action << (At.Action * 8)) | (VERBS.indexOf(verb) << (At.Verb * 8)) | (length << (At.Length * 8));
  words[At.Number >> 2] = 0;
  writeReference(words, At.Target, target);
  writeReference(words, At.Source, source);
}

/** Checks that a range lies within an object. */
export function rangeOf(object: Referent & { size: number }, offset: number, size: number, what: string): Reference {
  if (checkInteger(what, offset, 0) + checkInteger('size', size, 0) <= object.size) return [object, offset, size];
  throw invalidArgument(`${size} bytes at ${what} ${offset} pass the end of ${object}, which has ${object.size}.`);
}

/** The bytes at a GPU address, as part of the buffer or heap that has them now. If none has, using them faults. */
export function rangeAt({ core, results }: Connection, address: number, size: number, writes: boolean): Reference {
  const record = core.resolveAddress(checkInteger('The GPU address', address, 0), size);
  if (!record) return [NOTHING, address, size];
  if (writes && results[Result.Traits] & Trait.ReadOnly)
    throw invalidArgument(`The GPU address ${address} belongs to a read-only array.`);
  return [{ record, generation: results[Result.Generation] }, results[Result.Offset], size];
}
