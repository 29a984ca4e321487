// `read` and `write`: copies to and from an object of any size, wherever its bytes are, a piece at a time.
import { Access, Goal, PAGE_BYTES, Status } from '../../assembly/base/abi.js';
import { copyIn, copyOut } from '../runtime/copy.js';
import { type MemoryError, invalidArgument } from '../base/memory-error.js';
import type { WaitOptions } from '../runtime/waiting.js';
import { amended } from './failures.js';
import type { Pageable } from './pageable.js';
import { closeRequest, complete, completeAsync, tidy } from './requests.js';
import { type Steps, runAsync, runBlocking } from './steps.js';

/** Bytes of the caller's, and where in an object they go or come from. */
export type Piece = [object: Pageable, offset: number, bytes: Uint8Array];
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
 * Copies the start of a piece, as far as the core grants it, and returns the number of bytes. `hasBegun` says that it
 * goes on with a write that has changed bytes.
 */
function copySome(
  [object, offset, bytes]: Piece,
  access: Access,
  hasBegun: boolean,
  call: string,
  asyncOptions?: WaitOptions,
): number | Promise<number> {
  const { connection } = object;
  const { length } = bytes;
  if (tryAtOnce(object, offset, bytes, access)) return length;
  const part = [access, +hasBegun, offset, offset + length] as const;
  const ask = { connection, goal: Goal.Transfer, objects: [object], call, options: asyncOptions, part };
  const finish = (request: number, member: number): number => {
    const { core } = connection;
    if (bytes.length !== length) {
      core.abortRequest(request);
      throw detached(call);
    }
    const granted = core.lengthOfMember(member);
    copyAt(object, offset, core.pointerOfMember(member), bytes.subarray(0, granted), access);
    closeRequest(connection, request);
    return granted;
  };
  return asyncOptions ? Promise.resolve(completeAsync(ask, finish)) : complete(ask, finish);
}

/**
 * An async call has `asyncOptions`, whose `timeout` applies to each wait.
 *
 * A write reads only the two pages that it covers in part, so those come first: the last is read before any byte
 * changes, and written straight after the first. From then on the core passes the budget rather than fail.
 */
function* stepsOf(
  pieces: Piece[],
  access: Access,
  call: string,
  order?: Order,
  asyncOptions?: WaitOptions,
): Steps<void, number> {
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
    if (tail < total) yield copySome([last, end - 1, new Uint8Array(1)], Access.Read, false, call, asyncOptions);
    for (const [object, offset, bytes] of order?.(pieces, !writes) ?? pieces) {
      for (const start = head; head < tail && head - start < (bytes.length || Infinity);) {
        const rest = slice(bytes, head - start, (head ? tail : total) - head);
        head += yield copySome([object, offset + head - start, rest], access, writes && head > 0, call, asyncOptions);
        for (tailEnd = Math.max(tailEnd, head); tailEnd < total;) {
          const left = total - tailEnd;
          const piece: Piece = [last, end - left, slice(lastBytes, length - left, left)];
          tailEnd += yield copySome(piece, access, true, call, asyncOptions);
        }
      }
    }
  } catch (error) {
    if (!writes || !head) throw error;
    const more = tailEnd > Math.max(head, tail) ? ` and [${tail}, ${tailEnd})` : '';
    throw amended(error, `Of its source, ${call} has written bytes [0, ${head})${more}, and no others.`);
  }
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

export async function transferAsync(
  object: Pageable,
  offset: number,
  bytes: Uint8Array,
  access: Access,
  call: string,
  options: WaitOptions = {},
): Promise<void> {
  object.connection.observer?.onTransfer(object, offset, offset + bytes.length, access, call);
  if (!bytes.length) object.checkAlive(call);
  else if (!tryAtOnce(object, offset, bytes, access))
    await runAsync(stepsOf([[object, offset, bytes]], access, call, undefined, options));
}

/** The pieces are consecutive parts of one array, and none is empty. */
export function transferPieces(pieces: Piece[], access: Access, call: string, order: Order): void {
  if (pieces.length === 1) return transfer(pieces[0][0], pieces[0][1], pieces[0][2], access, call);
  announce(pieces, access, call);
  if (pieces.length) transferInSteps(pieces, access, call, order);
}

export function transferPiecesAsync(
  pieces: Piece[],
  access: Access,
  call: string,
  order: Order,
  options: WaitOptions = {},
): Promise<void> | undefined {
  if (pieces.length === 1) return transferAsync(...pieces[0], access, call, options);
  announce(pieces, access, call);
  return pieces.length ? runAsync(stepsOf(pieces, access, call, order, options)) : undefined;
}

/** Alone, it is for the library's own copies, which are no concern of the program's. */
export function transferInSteps(pieces: Piece[], access: Access, call: string, order?: Order): void {
  runBlocking(stepsOf(pieces, access, call, order));
}
