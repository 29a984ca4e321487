// `read` and `write`: copies to and from an object of any size, wherever its bytes are, a piece at a time.
import { Access, Goal, Mode, Status } from '../../assembly/base/abi.js';
import { copyIn, copyOut } from '../runtime/copy.js';
import { type MemoryError, invalidArgument } from '../base/memory-error.js';
import type { WaitOptions } from '../runtime/waiting.js';
import type { Pageable } from './pageable.js';
import { closeRequest, complete, completeAsync, requestRange, tidy } from './requests.js';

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
function copyPiece(
  object: Pageable,
  offset: number,
  request: number,
  member: number,
  bytes: Uint8Array,
  done: number,
  access: Access,
): number {
  const { connection } = object;
  const length = connection.core.lengthOfMember(member);
  copyAt(object, offset + done, connection.core.pointerOfMember(member), bytes.subarray(done, done + length), access);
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

/** The range must lie within the object. An empty one still fails if the object is gone. */
export function transfer(object: Pageable, offset: number, bytes: Uint8Array, access: Access, call: string): void {
  object.connection.observer?.onTransfer(object, offset, offset + bytes.length, access, call);
  if (!bytes.length) object.checkAlive(call);
  else if (!tryAtOnce(object, offset, bytes, access)) transferInPieces(object, offset, bytes, access, call);
}

/** Alone, it is for the library's own copies, which are no concern of the program's. */
export function transferInPieces(
  object: Pageable,
  offset: number,
  bytes: Uint8Array,
  access: Access,
  call: string,
): void {
  const { connection } = object;
  for (let done = 0; done < bytes.length;) {
    const end = offset + bytes.length;
    const [request, member] = requestRange(object, Goal.Transfer, connection.mode, access, 0, offset + done, end, call);
    done += complete(connection, request, call, [object], undefined, () =>
      copyPiece(object, offset, request, member, bytes, done, access),
    );
  }
}

/** `options.timeout` applies to each wait. */
export async function transferAsync(
  object: Pageable,
  offset: number,
  bytes: Uint8Array,
  access: Access,
  call: string,
  options?: WaitOptions,
): Promise<void> {
  const { connection } = object;
  connection.observer?.onTransfer(object, offset, offset + bytes.length, access, call);
  const { length } = bytes;
  if (!length) return object.checkAlive(call);
  if (tryAtOnce(object, offset, bytes, access)) return;
  for (let done = 0; done < length;) {
    const [request, member] = requestRange(
      object,
      Goal.Transfer,
      Mode.Async,
      access,
      0,
      offset + done,
      offset + length,
      call,
    );
    done += await completeAsync(connection, request, call, [object], options, () => {
      if (bytes.length === length) return copyPiece(object, offset, request, member, bytes, done, access);
      connection.core.abortRequest(request);
      throw detached(call);
    });
  }
}
