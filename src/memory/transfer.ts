// `read` and `write`: copies to and from an object of any size, wherever its bytes are, a piece at a time.
import { Access, Goal, Mode, PAGE_BYTES, Status } from '../../assembly/base/abi.js';
import { copyIn, copyOut } from '../runtime/copy.js';
import { type MemoryError, invalidArgument } from '../base/memory-error.js';
import type { WaitOptions } from '../runtime/waiting.js';
import { amended } from './failures.js';
import type { Pageable } from './pageable.js';
import { closeRequest, complete, completeAsync, requestRange, tidy } from './requests.js';

/** Bytes of the caller's, and where in an object they go or come from. */
export type Piece = [object: Pageable, offset: number, bytes: Uint8Array];
/** It is answered with the number of bytes at its start that were copied. */
type Step = [...Piece, access: Access, hasBegun: boolean];
type Order = (pieces: Piece[], reads: boolean) => Iterable<Piece>;

export function detached(call: string): MemoryError {
  return invalidArgument(`The array given to ${call} was detached or resized while the call waited.`);
}

/** Copies between `bytes` and the object's from `offset` on, which a transfer was granted at this signed pointer. */
function copyAt(object: Pageable, offset: number, pointer: number, bytes: Uint8Array, access: Access): void {
  const { connection } = object;
  if (access === Access.Read) return copyOut(connection, bytes, pointer >>> 0);
  connection.observer?.onWrite(object, offset, offset + bytes.length);
  copyIn(connection, pointer >>> 0, bytes);
}

/** Copies as much as the core granted, ends the request, and returns the number of bytes. */
function copyGranted([object, offset, bytes, access]: Step, request: number, member: number): number {
  const { connection } = object;
  const length = connection.core.lengthOfMember(member);
  copyAt(object, offset, connection.core.pointerOfMember(member), bytes.subarray(0, length), access);
  closeRequest(connection, request);
  return length;
}

/** Does the whole transfer if the object is in memory. */
function tryAtOnce(object: Pageable, offset: number, bytes: Uint8Array, access: Access): boolean {
  const { connection } = object;
  try {
    const pointer = connection.core.beginTransferHit(
      object.record,
      object.generation,
      access,
      offset,
      offset + bytes.length,
    );
    if (!pointer) return false;
    copyAt(object, offset, pointer, bytes, access);
    if (connection.core.endTransferHit() === Status.DoneOverBudget) tidy(connection);
    return true;
  } catch (error) {
    connection.core.abandon(0);
    throw error;
  }
}

/**
 * A write reads only the two pages that it covers in part, so those come first: the last is read before any byte
 * changes, and written straight after the first. From then on the core passes the budget rather than fail.
 */
function* stepsOf(pieces: Piece[], access: Access, call: string, order?: Order): Generator<Step, void, number> {
  const [last, lastOffset, lastBytes] = pieces.at(-1)!;
  const { length } = lastBytes;
  const end = lastOffset + length;
  const writes = access === Access.Write;
  const total = pieces.reduce((sum, piece) => sum + piece[2].length, 0);
  // Bytes [0, head) and [tail, tailEnd) are done.
  let head = 0;
  const tail = total - (writes && end < last.size ? Math.min(end % PAGE_BYTES, length) : 0) || total;
  let tailEnd = tail;
  const slice = (bytes: Uint8Array, begin: number, count: number): Uint8Array => {
    if (lastBytes.length !== length) throw detached(call);
    return bytes.subarray(begin, begin + count);
  };
  try {
    if (tail < total) yield [last, end - 1, new Uint8Array(1), Access.Read, false];
    for (const [object, offset, bytes] of order?.(pieces, !writes) ?? pieces) {
      for (const start = head; head < tail && head - start < (bytes.length || Infinity);) {
        const rest = slice(bytes, head - start, (head ? tail : total) - head);
        head += yield [object, offset + head - start, rest, access, writes && head > 0];
        for (tailEnd = Math.max(tailEnd, head); tailEnd < total;) {
          const left = total - tailEnd;
          tailEnd += yield [last, end - left, slice(lastBytes, length - left, left), access, true];
        }
      }
    }
  } catch (error) {
    if (!writes || !head) throw error;
    const more = tailEnd > Math.max(head, tail) ? ` and [${tail}, ${tailEnd})` : '';
    throw amended(error, `Of its source, ${call} has written bytes [0, ${head})${more}, and no others.`);
  }
}

function requestStep([object, offset, bytes, access, hasBegun]: Step, mode: Mode, call: string): [number, number] {
  return requestRange(object, Goal.Transfer, mode, access, +hasBegun, offset, offset + bytes.length, call);
}

function announce(pieces: Piece[], access: Access, call: string): void {
  for (const [object, offset, { length }] of pieces)
    object.connection.observer?.onTransfer(object, offset, offset + length, access, call);
}

/** The range must lie within the object. An empty one still fails if the object is gone. */
export function transfer(object: Pageable, offset: number, bytes: Uint8Array, access: Access, call: string): void {
  object.connection.observer?.onTransfer(object, offset, offset + bytes.length, access, call);
  if (!bytes.length) object.checkAlive(call);
  else if (!tryAtOnce(object, offset, bytes, access)) transferInSteps([[object, offset, bytes]], access, call);
}

/** The pieces are consecutive parts of one array, and none is empty. */
export function transferPieces(pieces: Piece[], access: Access, call: string, order: Order): void {
  if (pieces.length === 1) return transfer(pieces[0][0], pieces[0][1], pieces[0][2], access, call);
  announce(pieces, access, call);
  if (pieces.length) transferInSteps(pieces, access, call, order);
}

/** Alone, it is for the library's own copies, which are no concern of the program's. */
export function transferInSteps(pieces: Piece[], access: Access, call: string, order?: Order): void {
  const steps = stepsOf(pieces, access, call, order);
  for (let next = steps.next(); !next.done;) {
    const step = next.value;
    const [object, offset, bytes, access] = step;
    const { connection } = object;
    let { length } = bytes;
    try {
      if (!tryAtOnce(object, offset, bytes, access)) {
        const [request, member] = requestStep(step, connection.mode, call);
        length = complete(connection, request, call, [object], undefined, () => copyGranted(step, request, member));
      }
    } catch (error) {
      steps.throw(error);
    }
    next = steps.next(length);
  }
}

export async function transferAsync(
  object: Pageable,
  offset: number,
  bytes: Uint8Array,
  access: Access,
  call: string,
  options?: WaitOptions,
): Promise<void> {
  object.connection.observer?.onTransfer(object, offset, offset + bytes.length, access, call);
  if (!bytes.length) object.checkAlive(call);
  else if (!tryAtOnce(object, offset, bytes, access))
    await transferInStepsAsync([[object, offset, bytes]], access, call, options);
}

/** As `transferPieces`. */
export function transferPiecesAsync(
  pieces: Piece[],
  access: Access,
  call: string,
  options: WaitOptions | undefined,
  order: Order,
): Promise<void> | undefined {
  if (pieces.length === 1) return transferAsync(...pieces[0], access, call, options);
  announce(pieces, access, call);
  return pieces.length ? transferInStepsAsync(pieces, access, call, options, order) : undefined;
}

/** `options.timeout` applies to each wait. */
async function transferInStepsAsync(
  pieces: Piece[],
  access: Access,
  call: string,
  options: WaitOptions | undefined,
  order?: Order,
): Promise<void> {
  const steps = stepsOf(pieces, access, call, order);
  for (let next = steps.next(); !next.done;) {
    const step = next.value;
    const [object, offset, bytes, access] = step;
    const { connection } = object;
    let { length } = bytes;
    try {
      if (!tryAtOnce(object, offset, bytes, access)) {
        const [request, member] = requestStep(step, Mode.Async, call);
        length = await completeAsync(connection, request, call, [object], options, () => {
          if (bytes.length === length) return copyGranted(step, request, member);
          connection.core.abortRequest(request);
          throw detached(call);
        });
      }
    } catch (error) {
      steps.throw(error);
    }
    next = steps.next(length);
  }
}
